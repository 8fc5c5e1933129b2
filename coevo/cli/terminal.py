"""Writing to a terminal. Users' and models' text stays text: no markup, no escape codes."""

import re
import sys
from collections.abc import Iterable, Sequence

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

out = Console(highlight=False)
err = Console(highlight=False, stderr=True)
if not out.is_terminal:
    out.width = 140


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROLS.sub("", str(text)), style)


def line(text: object = "", style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)


def say(text: object, style: str = "") -> None:
    err.print(plain(text, style), soft_wrap=True)


def prompt(text: str) -> None:
    """Into a file or a pipe, byte for byte."""
    line(text) if sys.stdout.isatty() else click.echo(text.encode(), nl=False)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with > is aligned to the right."""
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        drawn.add_column(plain(heading.lstrip(">")), justify="right" if heading[:1] == ">" else "left", overflow="fold")
    for row in rows:
        drawn.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    out.print(drawn)
    out.print()


def diff(lines: Iterable[str]) -> None:
    for text in lines:
        line(text, {"+": "green", "-": "red", "@": "cyan"}.get(text[:1], ""))
