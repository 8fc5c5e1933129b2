"""What the question, gold and split cells may hold."""

import re
from typing import Any, Literal

from coevo.domain.gold import Gold, GoldItem
from coevo.domain.question import Label, Message
from coevo.domain.text import name_key
from coevo.services.data import limits
from coevo.services.data.row import BadValue
from coevo.services.data.values import number_of, parse_list, shown, text_of

# Narrow on purpose: "[urgent] my order" and "[1, 2] sorted?" are ordinary text.
_CHAT = re.compile(r"""\s*\[\s*\{\s*["'](role|content)["']""", re.IGNORECASE)
_LIST = re.compile(r"""\s*\[\s*(["'{]|\]\s*$)""")
_BULLET = re.compile(r"^\s*([-*•]|\d+[.)])(\s+|$)")
_ROLES: dict[str, Literal["system", "user", "assistant"]] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_SPLITS: dict[str, Label | None] = {
    "": None,
    "train": "train",
    "training": "train",
    "dev": "validation",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "solvervalidation": "solver_validation",
    "generatorvalidation": "generator_validation",
    "test": "test",
}


def messages_of(value: Any) -> tuple[Message, ...]:
    if isinstance(value, str) and _CHAT.match(value):
        value = parse_list(value.strip())
    if isinstance(value, dict):
        raise BadValue(f"a question is text or a list of chat messages, not the object {shown(value)}.")
    messages = tuple(map(_message, value)) if isinstance(value, list) else (Message("user", text_of(value)),)
    if messages and messages[-1].role != "user":
        raise BadValue(f"the chat ends with a turn by the {messages[-1].role}. It must end with the user's.")
    if not messages or not messages[-1].content:
        raise BadValue("the question is blank. Fill it in, or remove it.")
    if sum(len(message.content) for message in messages) > limits.QUESTION_CHARS:
        raise BadValue(f"the question is over the limit of {limits.QUESTION_CHARS:,} characters. Shorten it.")
    return messages


def _fields(record: Any) -> dict[str, Any]:
    return {name_key(name): value for name, value in record.items()} if isinstance(record, dict) else {}


def _message(record: Any) -> Message:
    match _fields(record):
        case {"role": str(role)} if name_key(role) not in _ROLES:
            raise BadValue(f"a chat message has the role {shown(role)}. Use system, user or assistant.")
        case {"role": str(role), "content": str(content)}:
            return Message(_ROLES[name_key(role)], content.strip())
        case {"role": str(role), "content": list(parts)} if all("text" in _fields(part) for part in parts):
            return Message(_ROLES[name_key(role)], text_of([_fields(part)["text"] for part in parts]))
    raise BadValue(f'a chat message needs a "role", and text alone as its "content", but one is {shown(record)}.')


def checklist_of(value: Any) -> Gold | None:
    if isinstance(value, str) and _LIST.match(value):
        value = parse_list(value.strip())
    elif isinstance(value, str):
        value = [_BULLET.sub("", line) for line in value.split("\n")]
    if value is None:
        return None
    items = tuple(item for item in map(_item, value if isinstance(value, list) else [value]) if item.text)
    if items and all(item.points <= 0 for item in items):
        raise BadValue("no criterion of the gold rubric has positive points, so it can give no score. Add one.")
    return Gold("checklist", items) if items else None


def _item(entry: Any) -> GoldItem:
    if isinstance(entry, str):
        return GoldItem(entry.strip())
    fields = _fields(entry)
    if not isinstance(fields.get("criterion"), str):
        raise BadValue(f'a gold criterion is text or {{"criterion": ..., "points": ...}}, not {shown(entry)}.')
    return GoldItem(fields["criterion"].strip(), number_of(fields.get("points", fields.get("weight", 1)), "points"))


def split_of(value: Any) -> Label | None:
    try:
        return _SPLITS[name_key(text_of(value))]
    except KeyError:
        known = "train, validation, solver_validation, generator_validation or test"
        raise BadValue(f"{shown(value)} is not a split. Use {known}, or leave it blank.") from None
