"""Opening a data file as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from coevo.domain.errors import InputError
from coevo.services.data import limits

_SAVE_AGAIN = 'Save it again as UTF-8 (in Excel, as "CSV UTF-8" or as .xlsx).'


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. {_SAVE_AGAIN}") from None


def read_lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_CHARS + 1), ""), 1):
            if len(line) > limits.LINE_CHARS:
                raise InputError(f"{path}, line {number}: over the limit of {limits.LINE_CHARS:,} characters a line.")
            if "\0" in line:  # UTF-16 without its mark can pass for UTF-8
                raise InputError(f"{path}, line {number}: a NUL character, which is not text. {_SAVE_AGAIN}")
            yield line


def estimate_rows(path: Path, *, quoted: bool) -> int:
    """The filled lines, less the line breaks inside quoted cells: far quicker than reading the rows."""
    count, inside = 0, False
    with path.open("rb") as file:
        for line in file:
            inside ^= quoted and line.count(b'"') % 2 == 1
            count += not inside and bool(line.strip(b" ,;\t\r\n"))
    return count
