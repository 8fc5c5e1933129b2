"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from coevo.domain.columns import Columns
from coevo.services.data import limits
from coevo.services.data.lines import read_lines
from coevo.services.data.row import Place, Row
from coevo.services.data.table import HEAD, filled_lines, find_header, table_rows, width


def delimited_rows(path: Path, columns: Columns) -> Iterator[Row]:
    # The limit belongs to the whole process, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARS))
    lines = read_lines(path)
    sample = list(islice(lines, 200))
    if sample and (declared := re.fullmatch(r'"?sep=([,;|\t])"?\s*', sample[0], re.IGNORECASE)):
        separator, sample = declared[1], sample[1:]
    else:
        separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
        separator = max(separators, key=lambda separator: _fit(sample, separator, columns))
    place = Place(str(path), "row")
    return table_rows(filled_lines(_grid(chain(sample, lines), separator, place)), place, columns, padded=True)


def _fit(sample: list[str], separator: str, columns: Columns) -> tuple[bool, int]:
    """Judged by the header where there is one, because questions are full of commas."""
    try:
        head = list(islice(filled_lines(csv.reader(sample, delimiter=separator, skipinitialspace=True)), HEAD))
    except csv.Error:
        return False, 0
    index = find_header(head, columns)
    if index is not None:
        return True, width(head[index])
    return False, sorted(map(width, head))[len(head) // 4] if head else 0


def _grid(lines: Iterable[str], separator: str, place: Place) -> Iterator[list[str]]:
    done = 0
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            done += 1
            yield cells
    except csv.Error as error:
        problem = f"a quote is not closed where its cell ends ({error})."
        raise place.error(done + 1, f'{problem} Close it, and write a quote inside a cell as "".') from None
