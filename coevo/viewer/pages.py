"""Each page: its template, and what it is given."""

from collections.abc import Callable, Mapping
from typing import Any

from coevo.operations.blame import blame_of, life_of
from coevo.operations.browse import answers, calls, changes
from coevo.operations.browse.record import Record, Row
from coevo.operations.export import CHAINING
from coevo.viewer import charts

_STEPS_OFFERED = 12
Query = Mapping[str, str]


def _page(query: Query) -> int:
    return max(1, int(query.get("page", 1)))


def _overview(record: Record, query: Query) -> Row:
    result = record.result
    return {
        "result": result,
        "skill": record.skill("solver", result.solver_version),
        "chaining": CHAINING,
        "timeline": charts.timeline(record.decisions, changes.edits_by_step(record), result.steps),
        "plane": charts.plane(record.decisions),
        "heat": answers.heat_map(record),
        "roles": calls.by_role(record),
    }


def _changes(record: Record, query: Query, kind: Any = None, version: str = "") -> Row:
    if kind:
        return {"template": "candidate", "candidate": changes.candidate(record, kind, int(version))}
    return {"decisions": changes.decisions(record, _page(query))}


def _edits(record: Record, query: Query, number: str = "") -> Row:
    if number:
        return {"template": "edit", "entry": changes.edit(record, int(number))}
    return {"edits": changes.edits(record, query.get("only", ""), _page(query))}


def _principles(record: Record, query: Query, kind: Any = "solver", id: str = "") -> Row:
    if id:
        return {"template": "principle", "life": life_of(record.store, record.row, kind, id)}
    found = blame_of(record.store, record.row, kind, int(query["at"]) if query.get("at") else None)
    versions = [d["step"] for d in record.decisions if d["kind"] == kind and d["accepted"]][-_STEPS_OFFERED:]
    last = record.row.progress["step"]
    steps = range(last + 1) if last <= _STEPS_OFFERED else sorted({0, *versions, found.step, last})
    return {"blame": found, "steps": steps, "kinds": ["solver", "generator"] if record.aspects else ["solver"]}


def _questions(record: Record, query: Query, id: str = "") -> Row:
    if id:
        return {"template": "question", "question": answers.question(record, id, _page(query))}
    found = answers.questions(record, query.get("only", ""), query.get("search", ""), _page(query))
    return {"questions": found, "filters": answers.FILTERS}


def _grades(record: Record, query: Query, aspect: str, split: str, step: str, solver: str, generator: str) -> Row:
    return {
        "aspect": aspect,
        "solver": solver,
        "grades": answers.grades(record, aspect, split, int(step), int(solver), int(generator)),
    }


def _calls(record: Record, query: Query, id: str = "", source_id: str = "") -> Row:
    if id:
        found = calls.behind(record, id, int(source_id)) if source_id else [calls.call(record, int(id))]
        return {"template": "call", "calls": found}
    step = int(query["step"]) if query.get("step") else None
    found_page = calls.listing(record, query.get("role", ""), step, bool(query.get("failed")), _page(query))
    return {"calls": found_page, "roles": calls.by_role(record)}


PAGES: dict[str, Callable[..., Row]] = {
    "overview": _overview,
    "changes": _changes,
    "edits": _edits,
    "principles": _principles,
    "questions": _questions,
    "grades": _grades,
    "ties": lambda record, query: {"ties": answers.ties(record, _page(query))},
    "calls": _calls,
}
