"""Rows from any source, within the limits."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from coevo.domain.columns import Columns
from coevo.domain.errors import InputError
from coevo.domain.text import name_key
from coevo.services.data import limits
from coevo.services.data.delimited import delimited_rows
from coevo.services.data.lines import estimate_rows
from coevo.services.data.names import not_found
from coevo.services.data.records import item_rows, json_rows, jsonl_rows, text_rows
from coevo.services.data.row import Place, Row
from coevo.services.data.table import HEAD
from coevo.services.data.workbook import workbook_rows

Source = Path | Sequence[str | Mapping[str, Any] | Sequence[Mapping[str, str]]]

_HEAD_RECORDS = 1000  # looked at for column names: more than one, since a JSON record may leave a column out
_READERS = {
    ".csv": delimited_rows,
    ".tsv": delimited_rows,
    ".json": json_rows,
    ".jsonl": jsonl_rows,
    ".ndjson": jsonl_rows,
    ".xlsx": workbook_rows,
    ".txt": text_rows,
}


def read_rows(source: Source, columns: Columns, *, streamed: bool = False) -> Iterator[Row]:
    """The limits on bytes and rows protect memory, so a caller that keeps no rows is free of them."""
    if isinstance(source, str | Path):  # a str is a sequence too, but nobody means its letters
        name, rows = str(source), _file_rows(Path(source), columns, streamed)
    elif isinstance(source, Sequence):
        name, rows = "data", item_rows(source, Place("data", "item"), columns)
    else:
        raise InputError(
            f'data must be a path or a list, not {type(source).__name__}. Try to_dict("records") or list().'
        )
    head = list(islice(rows, _HEAD_RECORDS))
    if not head:
        raise InputError(f"{name} has no questions in it.")
    _check_names(name, head, columns)
    for count, row in enumerate(chain(head, rows), 1):
        if count > limits.ROWS and not streamed:
            raise _too_many(name)
        yield row


def fitting_columns(source: Source, columns: Columns, insisted: Container[str]) -> Columns:
    """Without the names that this source lacks, so that their usual names apply. Insisted ones stay."""
    named = columns.model_dump(exclude_none=True)
    if not named:
        return columns
    for question in (columns.question, None):
        with suppress(InputError):
            head = islice(read_rows(source, Columns(question=question), streamed=True), _HEAD_RECORDS)
            present = {name_key(name) for row in head for name in row.cells}
            return Columns(
                **{role: name for role, name in named.items() if role in insisted or name_key(name) in present}
            )
    return columns  # reading it will name the fault


def _too_many(source: object) -> InputError:
    return InputError(f"{source} is over the limit of {limits.ROWS:,} rows. Use a sample of it.")


def _check_names(source: str, head: list[Row], columns: Columns) -> None:
    names = dict.fromkeys(name for row in head for name in row.cells)
    # The answer column is not checked here: one task file serves files with answers and files without.
    for role, wanted in columns.model_dump(exclude_none=True, exclude={"answer"}).items():
        if name_key(wanted) not in map(name_key, names):
            raise InputError(f"{source}: {not_found(role, names, columns)}")


def _file_rows(path: Path, columns: Columns, streamed: bool) -> Iterator[Row]:
    try:
        size = path.stat().st_size
        reader = _READERS.get(path.suffix.lower())
        if reader is None:
            raise InputError(f"{path} is not a kind of file that coevo reads. Save it as one of {', '.join(_READERS)}.")
        if size > limits.FILE_BYTES and (reader is json_rows or not streamed):
            raise InputError(f"{path} is over the limit of {limits.FILE_BYTES:,} bytes. Use a sample of it.")
        by_line = reader in (delimited_rows, jsonl_rows, text_rows)
        if by_line and not streamed and estimate_rows(path, quoted=reader is delimited_rows) > limits.ROWS + HEAD:
            raise _too_many(path)
        yield from reader(path, columns)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
