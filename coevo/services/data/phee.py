"""PHEE's records as published, turned into a text and its labelled events."""

from collections.abc import Iterator, Mapping
from typing import Any

from coevo.services.data.benchmark_records import listed, not_as_published

_MARKS = {"context", "annotations", "is_mult_event"}
_ROLES = ("Subject", "Treatment", "Effect")  # Negated, Speculated and Severity describe an event, and are left out


def as_labelled_text(cells: Mapping[str, Any]) -> Mapping[str, Any]:
    """Any other record comes back whole."""
    if not cells.keys() >= _MARKS:
        return cells
    try:
        events = [_event(event) for annotation in listed(cells["annotations"]) for event in annotation["events"]]
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise not_as_published("PHEE", error) from None
    # Sentences of one case report share the start of their ids, and so belong in one split.
    report = {"group": str(cells["id"]).partition("_")[0]} if cells.get("id") else {}
    rest = {name: value for name, value in cells.items() if name not in _MARKS}
    return {**report, **rest, "question": cells["context"], "reference": events}


def _event(event: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {"type": event["event_type"], "trigger": event["Trigger"]["text"][0][0]}
    for role, span in _arguments(event):
        # Each piece of a discontinuous mention is a span, since only the pieces stand in the text.
        found.setdefault(role, []).extend(piece for mention in span["text"] for piece in mention)
    return found


def _arguments(event: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for role in (role for role in _ROLES if role in event):
        yield role, event[role]
        yield from ((f"{role}_{name}", span) for name, span in event[role].items() if isinstance(span, dict))
        yield from (("Combination_Drug", part["Drug"]) for part in event[role].get("Combination", ()) if "Drug" in part)
