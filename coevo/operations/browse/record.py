"""One stored run, and the queries that all pages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from coevo.domain.skill import Kind, Skill
from coevo.operations.results import Result, result_of
from coevo.services.store.database import Store
from coevo.services.store.tables import RunRow, from_json

Row = dict[str, Any]

PAGE = 50


class NotFound(Exception):
    pass


@dataclass(frozen=True)
class Page:
    rows: Sequence[Row]
    number: int
    more: bool

    @classmethod
    def of(cls, rows: Sequence[Row], number: int) -> "Page":
        return cls(rows[(number - 1) * PAGE : number * PAGE], number, len(rows) > number * PAGE)


@dataclass(frozen=True)
class Record:
    store: Store
    row: RunRow

    def select(self, sql: str, *values: Any) -> list[Row]:
        """The first placeholder is the run's id."""
        return self.store.select(sql, (self.row.run_id, *values))

    def one(self, sql: str, *values: Any) -> Row:
        if not (rows := self.select(sql, *values)):
            raise NotFound
        return rows[0]

    def page(self, sql: str, number: int, *values: Any, size: int = PAGE) -> Page:
        rows = self.select(f"{sql} LIMIT ? OFFSET ?", *values, size + 1, (number - 1) * size)
        return Page(rows[:size], number, len(rows) > size)

    @cached_property
    def result(self) -> Result:
        return result_of(self.store, self.row)

    @cached_property
    def decisions(self) -> list[Row]:
        """Each with the generator that was in force."""
        rows = self.select(
            "SELECT id, step, kind, version, accepted, reason, numbers FROM decisions WHERE run_id = ? ORDER BY id"
        )
        generator = 0
        for row in rows:
            row["generator"] = generator
            generator = row["version"] if row["kind"] == "generator" and row["accepted"] else generator
        return rows

    @cached_property
    def shares_trials(self) -> bool:
        return bool(self.select("SELECT 1 FROM edits WHERE run_id = ? LIMIT 1"))

    @cached_property
    def questions(self) -> dict[str, Row]:
        rows = self.select("SELECT question_id, split, text FROM questions WHERE run_id = ? ORDER BY position")
        return {row["question_id"]: row for row in rows}

    def skill(self, kind: Kind, version: int) -> Skill:
        row = self.one("SELECT skill FROM skill_versions WHERE run_id = ? AND kind = ? AND version = ?", kind, version)
        return from_json(Skill, row["skill"])

    def rollouts(self, split: str, step: int) -> list[Row]:
        return self.select(
            "SELECT * FROM rollouts WHERE run_id = ? AND split = ? AND step = ? ORDER BY id", split, step
        )

    @cached_property
    def test_rollouts(self) -> list[Row]:
        """Of the latest verdict."""
        step = self.one("SELECT max(step) AS step FROM rollouts WHERE run_id = ? AND split = 'test'")["step"]
        return self.rollouts("test", step)

    @cached_property
    def aspects(self) -> dict[str, Row]:
        """By id: the name, and the generator version that first asked for it."""
        accepted = [d["version"] for d in self.decisions if d["kind"] == "generator" and d["accepted"]]
        found: dict[str, Row] = {}
        for version in [0, *accepted] if self.row.progress["commits"] else []:
            for aspect in self.skill("generator", version).aspects:
                found.setdefault(aspect.id, {"name": aspect.body, "since": version})
        return found
