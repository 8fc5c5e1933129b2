"""The labelled events of an extraction task, checked against its schema before anything is spent."""

from dataclasses import replace

from coevo.domain.errors import InputError
from coevo.domain.question import Example
from coevo.domain.text import brief
from coevo.extraction.events import read_labels
from coevo.extraction.schema import Schema
from coevo.services.data.row import BadValue
from coevo.services.data.values import parse_list, written_out


def with_checked_labels(examples: list[Example], schema: Schema) -> list[Example]:
    if not any(example.reference for example in examples):
        raise InputError('No row has labelled events. Name their column with reference = "NAME" under [columns].')
    return [checked_labels(example, schema) for example in examples]


def checked_labels(example: Example, schema: Schema) -> Example:
    labels = example.reference
    try:
        if labels.startswith("["):
            labels = written_out(parse_list(labels))  # as JSON, however the cell spells it
        read_labels(labels, schema)
    except (ValueError, BadValue) as problem:
        cause = str(problem).removesuffix(".")
        raise InputError(f"The text {brief(example.question.text)!r}: {cause}{'.' * (cause[-1] != '?')}") from None
    return replace(example, reference=labels)
