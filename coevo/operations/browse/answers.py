"""Questions, their answers across versions, and the aspects in which those differ."""

import re
from collections import Counter, defaultdict
from statistics import fmean

from coevo.operations.browse.changes import by_question
from coevo.operations.browse.record import NotFound, Page, Record, Row

FILTERS = ("better", "worse", "unscored")
_NAMELESS = re.compile(r"[uk]\d+|whole")  # the ids of a user's criteria and functions, which say nothing
_HEAT_VERSIONS = 4
_SIDE_BY_SIDE = 6


def questions(record: Record, only: str, search: str, page: int) -> Page:
    """A test question's scores are the verdict's; a validation question's, those of the last accepted version."""
    scores: dict[str, Row] = {}
    for accepted in _accepted(record)[-1:]:
        scores |= by_question(
            record.rollouts("solver_validation", accepted["step"]), accepted["parent"], accepted["version"]
        )
    if test := record.test_rollouts:
        scores |= by_question(test, 0, test[-1]["solver_version"])
    sql = "SELECT DISTINCT question_id FROM rollouts INDEXED BY unscored_rollouts WHERE run_id = ? AND score IS NULL"
    unscored = {row["question_id"] for row in record.select(sql)}
    blank = {"before": None, "after": None, "change": None}
    rows: list[Row] = [q | scores.get(id, blank) | {"unscored": id in unscored} for id, q in record.questions.items()]
    tests = {
        "better": lambda row: (row["change"] or 0) > 1e-9,
        "worse": lambda row: (row["change"] or 0) < -1e-9,
        "unscored": lambda row: row["unscored"],
    }
    rows = [row for row in filter(tests.get(only), rows) if search.casefold() in row["text"].casefold()]
    return Page.of(sorted(rows, key=lambda row: (row["split"] != "test", row["change"] is None, row["change"])), page)


def question(record: Record, id: str, page: int) -> Row:
    if id not in record.questions:
        raise NotFound
    sql = (
        "SELECT * FROM rollouts WHERE id IN (SELECT min(id) FROM rollouts WHERE run_id = ? AND question_id = ? "
        "GROUP BY solver_version, generator_version, calls) ORDER BY id"
    )
    return record.questions[id] | {"answers": record.page(sql, page, id, size=_SIDE_BY_SIDE)}


def ties(record: Record, page: int) -> Page:
    sql = "SELECT * FROM near_ties WHERE run_id = ? ORDER BY step DESC, usable DESC, margin_after IS NULL"
    return record.page(sql, page, size=20)


def heat_map(record: Record) -> Row:
    """Columns are solver versions, each under one generator. Rows are aspects."""
    rollouts = [r for d in _accepted(record)[-_HEAT_VERSIONS:] for r in record.rollouts("solver_validation", d["step"])]
    report = record.result.report
    rollouts += record.test_rollouts if report and report.measure in ("rubrics", "rewards") else []
    kept = {0, *(d["version"] for d in _accepted(record))}
    columns: dict[tuple[str, int, int], Row] = {}
    names = {}
    for r in (r for r in rollouts if r["solver_version"] in kept):
        key = r["split"], r["generator_version"], r["solver_version"]
        column = columns.setdefault(key, r | {"values": defaultdict(list)})
        for grade in r["grades"] if r["step"] == column["step"] else ():
            criterion = grade["criterion"]
            column["values"][criterion["aspect"]].append(grade["value"])
            names[criterion["aspect"]] = criterion["text"] if criterion["id"] == criterion["aspect"] else "Other"
    aspects = record.aspects | {
        id: {"name": name, "since": 0} for id, name in names.items() if id not in record.aspects
    }
    rows = [
        aspect
        | {
            "id": id,
            "nameless": bool(_NAMELESS.fullmatch(id)),
            "cells": [_cell(column["values"].get(id)) for column in columns.values()],
        }
        for id, aspect in aspects.items()
        if id in names or aspect["since"]
    ]
    groups = list(Counter(key[:2] for key in columns).items())
    return {"groups": groups, "columns": list(columns.values()), "rows": rows if columns else []}


def grades(record: Record, aspect: str, split: str, step: int, solver: int, generator: int) -> list[Row]:
    """What one cell of the heat map is the mean of."""
    rollouts = (
        r for r in record.rollouts(split, step) if (r["solver_version"], r["generator_version"]) == (solver, generator)
    )
    found = (g | {"rollout": r} for r in rollouts for g in r["grades"] if g["criterion"]["aspect"] == aspect)
    return sorted(found, key=lambda grade: grade["value"])


def _cell(values: list[float] | None) -> Row | None:
    return {"mean": fmean(values), "count": len(values)} if values else None


def _accepted(record: Record) -> list[Row]:
    accepted = [d for d in record.decisions if d["kind"] == "solver" and d["accepted"]]
    parents = [0, *(d["version"] for d in accepted)]
    return [d | {"parent": parent} for d, parent in zip(accepted, parents, strict=False)]
