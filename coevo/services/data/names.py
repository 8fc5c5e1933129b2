"""Finding which column holds what."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from coevo.domain.columns import Columns
from coevo.domain.text import name_key
from coevo.services.data.row import BadValue
from coevo.services.data.values import shown

USUAL = {
    "question": "question questions prompt prompts query queries input instruction problem messages conversation "
    "user_question user_query user_input user_message customer_question customer_message question_text",
    "context": "context contexts",
    "reference": "reference reference_answer",
    "gold": "gold gold_rubric rubric rubrics checklist",
    "split": "split",
    "group": "group group_id conversation_id dialogue_id thread_id",
    "answer": "answer response reply output completion",
    "first answer": "output_1 answer_1 response_1 output_a answer_a response_a",
    "second answer": "output_2 answer_2 response_2 output_b answer_b response_b",
    "label": "label score",
}
_VAGUE = ("text", "message")  # the question only where no column has a plainer name


_KEYS = {role: {name_key(name) for name in names.split()} for role, names in USUAL.items()}


def names_question(name: str, columns: Columns) -> bool:
    if columns.question:
        return name_key(name) == name_key(columns.question)
    return name_key(name) in _KEYS["question"] or name_key(name) in _VAGUE


def listing(names: Iterable[str]) -> str:
    quoted = [shown(name) for name in names]
    return ", ".join(quoted[:30]) + (", ..." if len(quoted) > 30 else "")


def _how_to_name(role: str) -> str:
    if role not in Columns.model_fields:
        return "Rename the others."
    flag = f"--{role}-column NAME, or " if role in ("question", "answer") else ""
    return f'Name the right one with {flag}{role} = "NAME" under [columns].'


def not_found(role: str, names: Iterable[str], columns: Columns) -> BadValue:
    if wanted := getattr(columns, role):
        return BadValue(f"there is no column {wanted!r}, only {listing(names)}. {_how_to_name(role)}")
    return BadValue(f"cannot tell which column holds the {role}, among {listing(names)}. {_how_to_name(role)}")


@lru_cache(maxsize=256)  # asked for every row, since JSON records need not share their keys
def find(names: tuple[str, ...], roles: tuple[str, ...], columns: Columns) -> Mapping[str, str]:
    """The column of each role that has one."""
    chosen = columns.model_dump(exclude_none=True)
    taken = {name_key(name) for name in chosen.values()}
    free = [name for name in names if name_key(name) not in taken]
    found = {}
    for role in roles:
        matches = _called(chosen[role], names) if role in chosen else _usual(role, free)
        if len(matches) > 1:
            raise BadValue(f"more than one column could hold the {role}: {listing(matches)}. {_how_to_name(role)}")
        if matches:
            found[role] = matches[0]
    return found


def _called(wanted: str, names: Sequence[str]) -> list[str]:
    return [wanted] if wanted in names else [name for name in names if name_key(name) == name_key(wanted)]


def _usual(role: str, names: Sequence[str]) -> list[str]:
    matches = [name for name in names if name_key(name) in _KEYS[role]]
    if role == "question" and not matches:
        return [name for name in names if name_key(name) in _VAGUE]
    return matches
