"""Questions, and the answer keys that are kept apart from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from coevo.domain.gold import Gold
from coevo.domain.text import fingerprint

# "validation" is a file's own label; the run divides it between the two loops.
Label = Literal["train", "validation", "solver_validation", "generator_validation", "test"]


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Question:
    """All that the loops may know of a row: there is no field for a gold rubric."""

    messages: tuple[Message, ...]
    context: str = ""
    columns: Mapping[str, Any] = field(default_factory=dict, hash=False)
    earlier_turns: tuple[str, ...] = ()  # user turns that the solver answers first, to build its own history

    @classmethod
    def of(cls, text: str) -> "Question":
        return cls((Message("user", text),))

    @property
    def id(self) -> str:
        """Made from the content, so that two files that both count from 0 never collide."""
        return fingerprint([self.text, self.context, dict(self.columns)])[:16]

    @property
    def text(self) -> str:
        """The question as typed, or a transcript if it is a dialogue."""
        turns = [*(Message("user", turn) for turn in self.earlier_turns), *self.messages]
        if len(turns) == 1:
            return turns[0].content
        return "\n\n".join(f"{turn.role}: {turn.content}" for turn in turns)

    def continued(self, answer: str, reply: str) -> "Question":
        return replace(self, messages=(*self.messages, Message("assistant", answer), Message("user", reply)))


@dataclass(frozen=True, slots=True)
class Example:
    """One row of a data file."""

    question: Question
    reference: str = ""
    gold: Gold | None = None
    split: Label | None = None
    group: str = ""
