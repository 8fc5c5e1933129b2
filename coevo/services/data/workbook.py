"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from coevo.domain.columns import Columns
from coevo.domain.errors import InputError
from coevo.services.data import limits
from coevo.services.data.names import listing
from coevo.services.data.row import Place, Row
from coevo.services.data.table import HEAD, Line, filled_lines, find_header, table_rows
from coevo.services.data.values import plain


def workbook_rows(path: Path, columns: Columns) -> Iterator[Row]:
    try:
        with closing(_open(path)) as book:
            yield from _rows(book, path, columns)
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        cure = "Save it again as .xlsx, without a password."
        raise InputError(f"{path} cannot be read as a workbook ({error}). {cure}") from error


def _open(path: Path) -> Any:
    import openpyxl  # slow to import, and most runs do without

    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over the limit of {limits.UNPACKED_BYTES:,} bytes. Save it as CSV.")
    with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        return openpyxl.load_workbook(path, read_only=True, data_only=True)


def _rows(book: Any, path: Path, columns: Columns) -> Iterator[Row]:
    sheets = {sheet.title: _lines(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    heads = {title: head for title, lines in sheets.items() if (head := list(islice(lines, HEAD)))}
    titles = [title for title, head in heads.items() if find_header(head, columns) is not None]
    if len(titles) > 1:
        raise InputError(f"{path} has questions on the sheets {listing(titles)}. Join them, or hide all but one.")
    for title in (titles or list(heads))[:1]:
        place = Place(f"{path}, sheet {title!r}", "row")
        yield from table_rows(chain(heads[title], sheets[title]), place, columns, padded=False)


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    return filled_lines(map(_text, row) for row in sheet.iter_rows(values_only=True))


def _text(value: object) -> str:
    """A cell as the sheet's CSV would have it."""
    match value:
        case str() if "_x" in value or "\r" in value:
            from openpyxl.utils.escape import unescape

            return str(plain(unescape(value))).replace("\r\n", "\n")
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"  # the digits that a spreadsheet keeps
        case datetime() if value.time() == time():
            return str(value.date())
        case _:
            return str(value)
