"""From rows to examples, with everything gold kept out of the question."""

from typing import Any

from coevo.domain.columns import Columns
from coevo.domain.question import Example, Question
from coevo.services.data import phee
from coevo.services.data.benchmark_records import take_gold
from coevo.services.data.fields import checklist_of, messages_of, split_of
from coevo.services.data.names import find, not_found
from coevo.services.data.row import BadValue, Row
from coevo.services.data.sources import Source, read_rows
from coevo.services.data.values import text_of, written_out

_ROLES = ("question", "context", "reference", "gold", "split", "group")
_STAY_IN_COLUMNS = ("split", "group")


def read_examples(source: Source, columns: Columns) -> list[Example]:
    """Every row of a file, or of a list passed in Python."""
    return [parse_row(row, columns)[0] for row in read_rows(source, columns)]


def parse_row(row: Row, columns: Columns, extra_roles: tuple[str, ...] = ()) -> tuple[Example, dict[str, Any]]:
    """The row's example, and the value of each role that has a column. Extra roles stay out of the question too."""
    try:
        cells, gold = take_gold(phee.as_labelled_text(row.cells))
        found = find(tuple(cells), _ROLES + extra_roles, columns)
        if "question" not in found:
            raise not_found("question", cells, columns)
        values = {role: cells[name] for role, name in found.items()}
        used = [name for role, name in found.items() if role not in _STAY_IN_COLUMNS]
        question = Question(
            messages_of(values["question"]),
            text_of(values.get("context")),
            {name: value for name, value in cells.items() if name not in used},
            row.earlier_turns,
        )
        gold = row.gold or gold or checklist_of(values.get("gold"))
        reference, group = written_out(values.get("reference")), text_of(values.get("group"))
        return Example(question, reference, gold, split_of(values.get("split")), group), values
    except BadValue as problem:
        raise row.error(problem) from None
