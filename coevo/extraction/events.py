"""Reading events from labels and from a model's reply. Both are parsed as JSON, and never executed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from coevo.domain.errors import nearest
from coevo.domain.text import brief, name_key
from coevo.extraction.schema import Schema

_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Event:
    type: str
    trigger: str
    arguments: tuple[tuple[str, str], ...] = ()  # each a role and a span

    @property
    def spans(self) -> list[tuple[str, str]]:
        return [("trigger", self.trigger), *self.arguments]


@dataclass(frozen=True)
class Reading:
    events: tuple[Event, ...] | None  # None where nothing could be read
    faults: tuple[str, ...] = ()


def read_labels(text: str, schema: Schema) -> tuple[Event, ...]:
    """Raises ValueError, with the cause."""
    if not text:
        raise ValueError("it has no labels. Write [] for a text without events")
    try:
        reading = _read_events(_DECODER.decode(text), schema)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its labels are not JSON ({error})") from None
    if reading.faults:
        raise ValueError(reading.faults[0])
    return reading.events or ()


def read_reply(reply: str, schema: Schema) -> Reading:
    """What can be read is graded, even where the format is at fault."""
    reply = reply.strip()
    for start in islice(re.finditer(r'\[\s*[{\]]|\{\s*"', reply), 50):
        try:
            value, end = _DECODER.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            continue
        reading = _read_events(value, schema)
        if not start.start() and end == len(reply) and isinstance(value, list):
            return reading
        # An empty list beside a brace is as likely a role of an event whose JSON is broken.
        if reading.events or (reading.events == () and "{" not in reply[: start.start()] + reply[end:]):
            return Reading(reading.events, ("the reply is not one JSON list with nothing around it", *reading.faults))
    return Reading(None, ("the reply holds no JSON list of events",))


def _read_events(value: Any, schema: Schema) -> Reading:
    if isinstance(value, dict):
        value = value["events"] if value.keys() == {"events"} else [value]
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return Reading(None, ("the events are not a list of objects",))
    faults: list[str] = []
    return Reading(tuple(_read_event(item, schema, faults) for item in value), tuple(dict.fromkeys(faults)))


def _read_event(item: dict[str, Any], schema: Schema, faults: list[str]) -> Event:
    name, triggers, arguments = "", [], []
    for key, value in _fields(item):
        spans = [span for span in (value if isinstance(value, list) else [value]) if span is not None]
        if any(isinstance(span, dict | list | bool) for span in spans):
            faults.append(f"'{brief(key)}' holds something other than spans of text")
        texts = [text for span in spans if not isinstance(span, dict | list | bool) and (text := str(span).strip())]
        if name_key(key) in ("type", "eventtype"):
            name = " ".join(texts)
        elif name_key(key) == "trigger":
            triggers = texts
        else:
            arguments += [(key, text) for text in texts]
    if len(triggers) != 1:
        faults.append("an event needs exactly one trigger")
    if (kind := schema.types.get(name_key(name))) is None:
        faults.append(f"'{brief(name)}' is no event type. {nearest(name, (t.name for t in schema.types.values()))}")
        return Event(name, " ".join(triggers), tuple(arguments))
    for role in (role for role, _ in arguments if name_key(role) not in kind.role_names):
        faults.append(f"'{brief(role)}' is no role of {kind.name}. {nearest(role, kind.roles)}")
    named = tuple((kind.role_names.get(name_key(role), role), span) for role, span in arguments)
    return Event(kind.name, " ".join(triggers), named)


def _fields(item: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Roles may also stand under "arguments": by name, or as a list of {"role": ..., "text": ...}."""
    for key, value in item.items():
        match name_key(key), value:
            case "arguments", dict():
                yield from value.items()
            case "arguments", list() if all(isinstance(a, dict) and {"role", "text"} <= a.keys() for a in value):
                yield from ((str(argument["role"]), argument["text"]) for argument in value)
            case "trigger", {"text": text}:
                yield key, text
            case _:
                yield key, value
