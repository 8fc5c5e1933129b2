"""Files that hold answers: to be graded, or already judged by someone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from coevo.domain.columns import Columns
from coevo.domain.question import Example, Question
from coevo.domain.text import name_key
from coevo.services.data.examples import parse_row
from coevo.services.data.names import find, not_found
from coevo.services.data.row import BadValue, Row
from coevo.services.data.sources import Source, read_rows
from coevo.services.data.values import number_of, shown, text_of, written_out

_PAIR = ("first answer", "second answer")
_PREFERENCES = {"1": 1.0, "1.0": 1.0, "a": 1.0, "2": 2.0, "2.0": 2.0, "b": 2.0, "tie": 0.0}


@dataclass(frozen=True, slots=True)
class Answered:
    row: int  # the number that an error about this row would give
    example: Example
    answer: str
    cells: Mapping[str, Any]  # the whole original row


@dataclass(frozen=True, slots=True)
class Labelled:
    question: Question
    answers: tuple[str, ...]  # none, one or two
    label: float | None  # one answer's score; for two, the better one (1.0 or 2.0), or 0.0 for a tie
    reference: str = ""


def stream_answers(source: Source, columns: Columns) -> Iterator[Answered]:
    """One row at a time, so a bad row raises only when it is reached."""
    for row in read_rows(source, columns, streamed=True):
        example, values = parse_row(row, columns, ("answer",))
        if "answer" not in values:
            raise row.error(not_found("answer", row.cells, columns))
        yield Answered(row.number, example, written_out(values["answer"]), row.cells)


def read_labelled(source: Source, columns: Columns) -> list[Labelled]:
    """Pairs with a preference, single answers with a score, or bare questions."""
    labelled = []
    for row in read_rows(source, columns):
        try:
            labelled.append(_labelled(row, columns))
        except BadValue as problem:
            raise row.error(problem) from None
    return labelled


def _labelled(row: Row, columns: Columns) -> Labelled:
    roles = _answer_roles(row.cells, columns)
    example, values = parse_row(row, columns, (*roles, "label") if roles else ())
    answers, label = tuple(written_out(values[role]) for role in roles), text_of(values.get("label"))
    if not label:
        return Labelled(example.question, answers, None, example.reference)
    if roles != _PAIR:
        return Labelled(example.question, answers, number_of(label, "a score"), example.reference)
    if name_key(label) not in _PREFERENCES:  # 0 is not taken for a tie: some files count their answers from 0
        raise BadValue(f"the label {shown(label)} does not say which answer is better. Use 1, 2, A, B or tie.")
    return Labelled(example.question, answers, _PREFERENCES[name_key(label)], example.reference)


def _answer_roles(cells: Mapping[str, Any], columns: Columns) -> tuple[str, ...]:
    names = tuple(cells)
    pair = {} if columns.answer else find(names, _PAIR, columns)
    if len(pair) == 1:
        raise BadValue(f"the column {shown(*pair.values())} has no partner. Name a pair answer_1 and answer_2.")
    if pair:
        return _PAIR
    if find(names, ("answer",), columns):
        return ("answer",)
    # A label such as "billing" can describe a bare question. A number means answers under a name not known here.
    scored = any(text_of(cells[name])[:1].isdigit() for name in find(names, ("label",), columns).values())
    if columns.answer or scored:
        raise not_found("answer", names, columns)
    return ()
