"""How pages are drawn, framed and linked to each other."""

import json
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from coevo.domain.report import MEASURES
from coevo.domain.text import brief, dollars, points
from coevo.operations.browse.record import NotFound, Record, Row
from coevo.operations.results import run_status
from coevo.viewer import charts
from coevo.viewer.pages import PAGES, Query

_FOLDER = Path(__file__).parent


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
            values = PAGES[name](self.record, query, *arguments)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise NotFound from error
        template = templates().get_template(f"{values.pop('template', name)}.html")
        page = template.make_module({"site": self, "link": self.link, "record": self.record, "query": query, **values})
        return {"title": getattr(page, "title", name), "tab": getattr(page, "tab", name), "content": Markup(page)}

    def framed(self, pages: list[Row]) -> str:
        status = run_status(self.record.store, self.record.row)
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
        interval_axis=charts.interval_axis,
    )
    jinja.filters.update(
        brief=brief,
        points=lambda value, sign="": points(value, sign).replace("-", "−"),
        count=lambda value: f"{value:,.0f}",
        usd=dollars,
        pretty=lambda value: json.dumps(value, ensure_ascii=False, indent=2),
        label=lambda name: name.replace("_", " ").replace("-", " "),
    )
    return jinja
