"""From a grid of text to named rows: what CSV files and workbooks share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from coevo.domain.columns import Columns
from coevo.services.data.names import names_question, not_found
from coevo.services.data.row import Place, Row
from coevo.services.data.values import shown

Line = tuple[int, list[str]]  # a row's number in the spreadsheet, and its cells
HEAD = 20  # the header is among this many filled rows
_TOTALS = {"total", "total:", "totals", "grand total", "subtotal", "sum"}
_SENTENCE_ENDS = tuple("?.!？。！؟")


def filled_lines(grid: Iterable[Iterable[str]]) -> Iterator[Line]:
    for number, raw in enumerate(grid, 1):
        cells = [cell.strip() for cell in raw]
        if any(cells):
            yield number, cells


def width(line: Line) -> int:
    return len(line[1]) - line[1].count("")


def _asks(line: Line) -> bool:
    return width(line) == 1 and "".join(line[1]).endswith(("?", "？"))


def find_header(head: Sequence[Line], columns: Columns) -> int | None:
    """The index of the line that names the question column, if only titles and notes stand above it."""
    found, widest = None, 0
    for index, line in enumerate(head):
        # A line no wider than one above it is data, even if one of its cells says "question".
        possible = width(line) > widest or widest == 1 or (found is None and columns.question)
        if possible and any(names_question(cell, columns) for cell in line[1]):
            if width(line) > 1:
                return index
            # Keep looking: "Questions" may be the title, with the header still to come.
            if (found is None or index == found + 1) and not any(map(_asks, head[:index])):
                found = index
        widest = max(widest, width(line))
    return found


def table_rows(lines: Iterator[Line], place: Place, columns: Columns, *, padded: bool) -> Iterator[Row]:
    """`padded` says that the format writes out empty cells, so that a short row is a broken one."""
    head = list(islice(lines, HEAD))
    if not head:
        return
    header, start = _header(head, place, columns)
    while not header[-1]:
        header = header[:-1]
    size = len(header)
    for number, cells in chain(head[start:], lines):
        if any(cells[size:]) or (padded and len(cells) < size):
            raise place.error(number, _ragged(size, len(cells), padded))
        if cells[0].casefold() in _TOTALS and not any(map(str.isalpha, "".join(cells[1:]))):
            raise place.error(number, "this looks like a row of totals, not a question. Remove it.")
        cells = cells[:size] + [""] * (size - len(cells))
        if cells != header:  # files joined end to end repeat their header
            named = enumerate(zip(header, cells, strict=True), 1)
            yield Row(place, number, {name or f"column {n}": cell for n, (name, cell) in named if name or cell})


def _header(head: Sequence[Line], place: Place, columns: Columns) -> tuple[list[str], int]:
    """The names of the columns, and the index of the first line of data."""
    index = find_header(head, columns)
    if index is None:
        if not columns.question and (_asks(head[0]) or max(map(width, head)) == 1):
            return _missing_header(head[0], place), 0
        number, cells = next((line for line in head if width(line) > 1), head[0])
        raise place.error(number, not_found("question", filter(None, cells), columns))
    number, header = head[index]
    for name, count in Counter(header).items():
        if name and count > 1:
            raise place.error(number, f"the header has {count} columns called {shown(name)}. Rename or remove one.")
    return header, index + 1


def _missing_header(first: Line, place: Place) -> list[str]:
    number, cells = first
    text = "".join(cells)
    if not text.endswith(_SENTENCE_ENDS):
        cure = "Name a header with --question-column NAME, or add a first row that says 'question'."
        raise place.error(number, f"cannot tell whether {shown(text)} is a header or a question. {cure}")
    return ["question" if cell else "" for cell in cells]


def _ragged(expected: int, found: int, padded: bool) -> str:
    if not padded:
        return "a value stands to the right of the last header. Give its column a header, or remove it."
    cure = "Put quotes around text that has a separator or a line break in it"
    other = "or save the file as .txt, one question a line" if expected == 1 else "and give every row all its cells"
    return f"this row has {found} cell(s), but {expected} are expected. {cure}, {other}."
