"""The one place where a text file is opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from coevo.domain.errors import InputError
from coevo.services.data import limits


def _not_utf8(path: Path) -> InputError:
    return InputError(f'{path} is not UTF-8 text. Save it again as UTF-8 (in Excel, as "CSV UTF-8" or as .xlsx).')


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise _not_utf8(path) from None


def read_lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.LINE_CHARS + 1), ""), 1):
            if len(line) > limits.LINE_CHARS:
                raise InputError(f"{path}, line {number}: over the limit of {limits.LINE_CHARS:,} characters a line.")
            if "\0" in line:  # UTF-16 without its mark can pass for UTF-8
                raise _not_utf8(path)
            yield line
