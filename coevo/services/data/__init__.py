"""Reading questions, answers and labels from users' files."""

from coevo.services.data.answers import Answered, Labelled, read_labelled, stream_answers
from coevo.services.data.examples import read_examples
from coevo.services.data.sources import Source, fitting_columns
from coevo.services.data.values import spreadsheet_safe

__all__ = [
    "Answered",
    "Labelled",
    "Source",
    "fitting_columns",
    "read_examples",
    "read_labelled",
    "spreadsheet_safe",
    "stream_answers",
]
