"""Writing graded answers as they arrive."""

import csv
import sys
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import TextIO

from coevo.cli.terminal import line
from coevo.domain.errors import InputError
from coevo.domain.events import Listener
from coevo.domain.text import brief
from coevo.operations.grade import Graded, Tally, grade
from coevo.operations.setup import Setup
from coevo.services.data import spreadsheet_safe
from coevo.services.store.database import as_json_text
from coevo.services.store.tables import to_json

Writer = Callable[[Graded], object]

_CSV_COLUMNS = ["score", "criteria", "problem"]


async def grade_to(
    output: Path | None, as_json: bool, setup: Setup, answers: Path, store: Path, listener: Listener
) -> Tally:
    tally = Tally()
    if output and output.resolve() == answers.resolve():
        raise InputError("--output would overwrite the answers. Name another file.")
    with _file(output) as write:
        show = _json_lines(sys.stdout) if as_json else None if output else _show
        async with aclosing(grade(setup, answers, store, listener)) as rows:
            async for graded in rows:
                tally.add(graded)
                for writer in filter(None, (write, show)):
                    writer(graded)
    return tally


@contextmanager
def _file(output: Path | None) -> Iterator[Writer | None]:
    """It gets its name only once it is whole."""
    if output is None:
        yield None
        return
    if output.suffix.lower() not in (".csv", ".jsonl") or output.is_dir():
        raise InputError("--output must name a .csv or a .jsonl file.")
    partial, is_csv = output.with_name(f"{output.name}.partial"), output.suffix.lower() == ".csv"
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("w", encoding="utf-8-sig" if is_csv else "utf-8", newline="")
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error
    try:
        with file:
            yield _csv(file) if is_csv else _json_lines(file)
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


def _json_lines(file: TextIO) -> Writer:
    return lambda graded: file.write(f"{as_json_text(to_json(graded))}\n")


def _csv(file: TextIO) -> Writer:
    table = csv.writer(file)
    columns: list[str] = []

    def write(graded: Graded) -> None:
        if not columns:
            columns.extend(graded.cells)
            taken = {name.lower() for name in columns}
            table.writerow(
                [*map(spreadsheet_safe, columns), *(f"coevo_{n}" if n in taken else n for n in _CSV_COLUMNS)]
            )
        cells = (_cell(graded.cells.get(name)) for name in columns)
        criteria = "\n".join(f"[{g.value:.2g}] {g.criterion.text} Evidence: {g.evidence}" for g in graded.grades)
        score = "" if graded.score is None else round(graded.score, 4)
        table.writerow([*cells, score, *map(spreadsheet_safe, (criteria, graded.problem))])

    return write


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    return spreadsheet_safe(value if isinstance(value, str) else as_json_text(value))


def _show(graded: Graded) -> None:
    score = f"unscored: {graded.problem}" if graded.score is None else f"{graded.score:.2f}"
    line(f"Row {graded.row}: {score}  {brief(graded.question)}", "bold")
    for found in graded.grades:
        line(f"  {found.value:<4.2g} {found.criterion.text}  [{found.evidence}]", "" if found.missed else "dim")
