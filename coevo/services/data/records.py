"""JSON, JSON Lines, plain lines and Python lists: the sources that have no header."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from coevo.domain.columns import Columns
from coevo.domain.errors import InputError
from coevo.services.data import benchmark_files
from coevo.services.data.lines import open_text, read_lines
from coevo.services.data.names import listing, names_question
from coevo.services.data.row import BadValue, Place, Row
from coevo.services.data.values import parse_json, plain


def item_rows(items: Iterable[object], place: Place, columns: Columns) -> Iterator[Row]:
    return (_row(item, place, number, columns) for number, item in enumerate(items, 1))


def text_rows(path: Path, columns: Columns) -> Iterator[Row]:
    place = Place(str(path), "line")
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not (number == 1 and names_question(line, columns)):
            yield _row(line.strip(), place, number, columns)


def jsonl_rows(path: Path, columns: Columns) -> Iterator[Row]:
    place = Place(str(path), "line")
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            try:
                item = parse_json(line)
            except json.JSONDecodeError as error:
                problem = f"not valid JSON at column {error.pos + 1} ({error.msg}). Each line must be one whole record."
                raise place.error(number, problem) from None
            except BadValue as problem:
                raise place.error(number, problem) from None
            yield _row(item, place, number, columns)


def json_rows(path: Path, columns: Columns) -> Iterator[Row]:
    try:
        with open_text(path) as file:
            document = parse_json(file.read())
        if isinstance(document, dict):
            return _object_rows(plain(document), path, columns)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" or not error.doc.strip():  # JSON Lines is often published as .json
            return jsonl_rows(path, columns)
        raise InputError(
            f"{path}, line {error.lineno}: not valid JSON at column {error.colno} ({error.msg})."
        ) from None
    except BadValue as problem:
        raise InputError(f"{path}: {problem}") from None
    return item_rows(document if isinstance(document, list) else [document], Place(str(path), "record"), columns)


def _object_rows(document: dict[str, Any], path: Path, columns: Columns) -> Iterator[Row]:
    if benchmark_files.is_llmeval_med(document):
        return benchmark_files.llmeval_med_rows(document, path)
    if benchmark_files.is_creative_writing(document):
        return benchmark_files.creative_writing_rows(document, path)
    place = Place(str(path), "record")
    if any(names_question(name, columns) and isinstance(value, str) for name, value in document.items()):
        return item_rows([document], place, columns)
    lists = [value for value in document.values() if isinstance(value, list)]
    if len(lists) != 1:
        raise BadValue(f"expected one list of records, but found an object with the keys {listing(document)}.")
    return item_rows(lists[0], place, columns)


def _row(item: object, place: Place, number: int, columns: Columns) -> Row:
    try:
        record = plain(item)
    except BadValue as problem:
        raise place.error(number, problem) from None
    if not isinstance(record, dict):
        return Row(place, number, {columns.question or "question": record})
    cells = {name.strip(): value for name, value in record.items()}
    if len(cells) < len(record):
        raise place.error(number, "two keys differ only in the spaces around them. Rename or remove one.")
    return Row(place, number, cells)
