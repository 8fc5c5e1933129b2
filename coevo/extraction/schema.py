"""Event types with their roles, and the head of a skill that shows them to the solver."""

import random
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from coevo.domain.errors import InputError
from coevo.domain.text import name_key

# The paragraph that lists the types. It ends a skill's head, which no edit touches. The head is not marked
# <!-- fixed -->, since a small model that reads a comment first answers in HTML.
_LISTING = re.compile(r"^Event types and their roles:\r?\n((?:\S.*: (?:.* )?Roles: .*\n)*)", re.MULTILINE)
_RESERVED = ("type", "eventtype", "trigger", "arguments")


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    description: str = ""
    roles: dict[str, str] | list[str] = []


@dataclass(frozen=True)
class EventType:
    name: str
    description: str
    roles: dict[str, str]  # each with its description, if any

    @cached_property
    def role_names(self) -> dict[str, str]:
        return {name_key(role): role for role in self.roles}

    @property
    def line(self) -> str:
        roles = ", ".join(f"{role} ({meaning})" if meaning else role for role, meaning in self.roles.items())
        return " ".join(f"{self.name}: {self.description} Roles: {roles or 'none'}.".split())


@dataclass(frozen=True)
class Schema:
    types: dict[str, EventType]  # by the key of the name

    @classmethod
    def of(cls, document: Any) -> "Schema":
        try:
            entries = TypeAdapter(dict[str, _Entry | list[str]]).validate_python(document)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(str(part) for part in problem["loc"] if part != "_Entry" and "[" not in str(part))
            raise InputError(
                f"The event schema needs a table for each event type, with a description and roles. "
                f"At {place or 'the top'}: {problem['msg']}."
            ) from None
        if not entries:
            raise InputError("The event schema has no event type.")
        _require_distinct(entries, "event types")
        return cls({name_key(name): _event_type(name, entry) for name, entry in entries.items()})

    def head(self, skill: str) -> int:
        """Where a framed skill's guidelines begin."""
        return next(_LISTING.finditer(skill)).end()

    def framed(self, skill: str, lender: str) -> str:
        """The skill with every type listed. If it has no place for them, it borrows the lender's head."""
        borrowed = "" if _LISTING.search(skill) else f"{lender[: self.head(lender)]}\n"
        return _listing(borrowed + skill, self.types.values())

    def drawn(self, skill: str, present: Collection[str], negatives: int, seed: str) -> str:
        """The skill with only the types in the text and a draw of the others, shuffled so that no place is a hint."""
        rng = random.Random(seed)
        shown = [kind for kind in self.types.values() if kind.name in present]
        others = [kind for kind in self.types.values() if kind.name not in present]
        # Where all the others would fit, every sample would get the same, so their number is drawn too.
        count = negatives if negatives < len(others) else rng.randint(0, len(others))
        shown += rng.sample(others, max(count, not shown))
        return _listing(skill, rng.sample(shown, len(shown)))


def _listing(skill: str, types: Iterable[EventType]) -> str:
    start, end = next(_LISTING.finditer(skill)).span(1)
    return skill[:start] + "".join(f"{kind.line}\n" for kind in types) + skill[end:]


def _event_type(name: str, entry: _Entry | list[str]) -> EventType:
    entry = entry if isinstance(entry, _Entry) else _Entry(roles=entry)
    _require_distinct(entry.roles, f"roles of {name}")
    for role in (role for role in entry.roles if name_key(role) in _RESERVED):
        raise InputError(
            f"In the event schema, {name} has a role named '{role}', which an event itself uses. Rename it."
        )
    roles = entry.roles if isinstance(entry.roles, dict) else dict.fromkeys(entry.roles, "")
    kind = EventType(name, entry.description, roles)
    if "<!--" in kind.line or "{{" in kind.line:
        raise InputError(f"In the event schema, {name} holds <!-- or {{{{, which a skill takes for a mark.")
    return kind


def _require_distinct(names: Iterable[str], what: str) -> None:
    seen = {""}
    for name in names:
        if name_key(name) in seen:
            raise InputError(f"In the event schema, the {what} need distinct names, and '{name}' is blank or repeated.")
        seen.add(name_key(name))
