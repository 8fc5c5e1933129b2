"""Each page: its template, and what it is given."""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from coevo.domain.report import MEASURES
from coevo.domain.rubric import MET
from coevo.domain.text import brief, points
from coevo.operations.blame import blame_of, life_of
from coevo.operations.browse import answers, calls, changes
from coevo.operations.browse.record import NotFound, Record, Row
from coevo.operations.export import CHAINING
from coevo.operations.results import status_of
from coevo.viewer import charts

_FOLDER = Path(__file__).parent
_STEPS_OFFERED = 12
Query = Mapping[str, str]


@dataclass(frozen=True)
class Site:
    """How the pages of one run link to each other."""

    record: Record
    examples: bool = True  # whether questions, answers and text that may quote them are shown
    served: bool = True

    def link(self, *path: object, **query: object) -> str | None:
        """None where this site has no such page."""
        return "/".join(["/runs", self.record.row.run_id, *address(path, query)])

    def render(self, path: list[str], query: Query) -> Row:
        name, *arguments = path or ["overview"]
        try:
            values = _PAGES[name](self.record, query, *arguments)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise NotFound from error
        template = templates().get_template(f"{values.pop('template', name)}.html")
        page = template.make_module({"site": self, "link": self.link, "record": self.record, "query": query, **values})
        return {"title": getattr(page, "title", name), "tab": getattr(page, "tab", name), "content": Markup(page)}

    def framed(self, pages: list[Row]) -> str:
        status = status_of(self.record.store, self.record.row)
        return frame(pages, site=self, link=self.link, record=self.record, status=status)


def address(path: tuple[object, ...], query: Mapping[str, object]) -> list[str]:
    parts = [quote(str(part), safe="") for part in path]
    given = {key: value for key, value in query.items() if value not in (None, "") and (key, value) != ("page", 1)}
    return [*parts[:-1], f"{parts[-1]}?{urlencode(given)}"] if given else parts


def frame(pages: list[Row], **values: Any) -> str:
    return templates().get_template("frame.html").render({"site": None, "pages": pages} | values)


@cache
def templates() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    style, script = ((_FOLDER / name).read_text("utf-8") for name in ("style.css", "script.js"))
    style_hash, script_hash = (b64encode(sha256(text.encode()).digest()).decode() for text in (style, script))
    jinja.globals.update(
        style=Markup(style),
        script=Markup(script),
        # Even if some text did get through unescaped, it could neither run nor load anything.
        policy=f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'",
        measures=MEASURES,
        met=MET,
        interval_axis=charts.interval_axis,
    )
    jinja.filters.update(
        brief=brief,
        points=lambda value, sign="": points(value, sign).replace("-", "−"),
        count=lambda value: f"{value:,.0f}",
        usd=lambda value: "unknown" if value is None else f"${value:,.{2 if value >= 0.1 or not value else 4}f}",
        pretty=lambda value: json.dumps(value, ensure_ascii=False, indent=2),
        label=lambda name: name.replace("_", " ").replace("-", " "),
    )
    return jinja


def _page(query: Query) -> int:
    return max(1, int(query.get("page", 1)))


def _overview(record: Record, query: Query) -> Row:
    result = record.result
    edits = record.select(
        "SELECT decided_step AS step, sum(status IN ('adopted', 'confirmed', 'undone')) AS kept, "
        "sum(status = 'dropped') AS dropped FROM edits WHERE run_id = ? AND decided_step GROUP BY decided_step"
    )
    return {
        "result": result,
        "skill": record.skill("solver", result.solver_version),
        "chaining": CHAINING,
        "timeline": charts.timeline(record.decisions, edits, result.steps),
        "plane": charts.plane(record.decisions),
        "heat": answers.heat_map(record),
        "roles": calls.by_role(record),
    }


def _changes(record: Record, query: Query, kind: Any = None, version: str = "") -> Row:
    if kind:
        return {"template": "candidate", "candidate": changes.candidate(record, kind, int(version))}
    return {"decisions": record.page("SELECT * FROM decisions WHERE run_id = ? ORDER BY id", _page(query))}


def _edits(record: Record, query: Query, number: str = "") -> Row:
    if number:
        return {"template": "edit", "entry": changes.edit(record, int(number))}
    return {"edits": changes.edits(record, query.get("only", ""), _page(query))}


def _principles(record: Record, query: Query, kind: Any = "solver", id: str = "") -> Row:
    if id:
        return {"template": "principle", "life": life_of(record.store, record.row, kind, id)}
    found = blame_of(record.store, record.row, kind, int(query["at"]) if query.get("at") else None)
    changes = [d["step"] for d in record.decisions if d["kind"] == kind and d["accepted"]][-_STEPS_OFFERED:]
    last = record.row.progress["step"]
    steps = range(last + 1) if last <= _STEPS_OFFERED else sorted({0, *changes, found.step, last})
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


_PAGES: dict[str, Callable[..., Row]] = {
    "overview": _overview,
    "changes": _changes,
    "edits": _edits,
    "principles": _principles,
    "questions": _questions,
    "grades": _grades,
    "ties": lambda record, query: {"ties": answers.ties(record, _page(query))},
    "calls": _calls,
}
