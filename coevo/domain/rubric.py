"""Rubrics, grades, and the score that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from coevo.domain.question import Message, Question

MET = 0.9  # a probability or a panel's mean rarely reaches 1, so nearly met counts as met


@dataclass(frozen=True)
class Criterion:
    id: str
    text: str
    weight: float = 1.0
    aspect: str = "other"
    hard: bool = False  # a constraint: a skill that misses it cannot be accepted
    vital: bool = False  # an answer with a zero here has given up, which no gain elsewhere pays for
    pass_mark: float = MET


Rubric = tuple[Criterion, ...]


@dataclass(frozen=True)
class Grade:
    criterion: Criterion
    value: float
    evidence: str = ""

    @property
    def missed(self) -> bool:
        return self.value < self.criterion.pass_mark

    @property
    def breaks_a_constraint(self) -> bool:
        return self.criterion.hard and self.value < 1


def score(grades: Sequence[Grade]) -> float:
    return sum(g.criterion.weight * g.value for g in grades) / sum(g.criterion.weight for g in grades)


def smallest_step(rubric: Sequence[Criterion]) -> float:
    """The least by which a score can move: half a grade on the lightest criterion."""
    return 0.5 * min(c.weight for c in rubric) / sum(c.weight for c in rubric)


@dataclass(frozen=True)
class Case:
    """What a judge sees. There is no field for the skill."""

    asked: Question
    answer: str
    rubric: Rubric = ()
    reference: str = ""

    @property
    def question(self) -> str:
        return self.asked.text

    @property
    def messages(self) -> tuple[Message, ...]:
        return self.asked.messages

    @property
    def context(self) -> str:
        return self.asked.context

    @property
    def columns(self) -> Mapping[str, Any]:
        return self.asked.columns


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: int = 0
    usd: float | None = None
    first: "Answer | None" = None  # the attempt that this one revised

    def having_paid_for(self, others: Sequence["Answer"]) -> "Answer":
        prices = [answer.usd for answer in (self, *others)]
        usd = None if None in prices else sum(filter(None, prices))
        return replace(self, tokens=self.tokens + sum(answer.tokens for answer in others), usd=usd)


@dataclass(frozen=True)
class Marks:
    """A graded answer's score, and the grades behind it."""

    score: float
    grades: tuple[Grade, ...]

    @classmethod
    def of(cls, grades: Sequence[Grade]) -> "Marks":
        return cls(score(grades), tuple(grades))


@dataclass(frozen=True)
class Rollout:
    """One answer and its marks. Either may be missing, and then `problem` says why."""

    question: Question
    reply: Answer | None = None
    marks: Marks | None = None
    problem: str = ""
    calls: tuple[str, ...] = ()  # their keys in the journal
    first: "Rollout | None" = None  # the attempt that this answer revised
    better: str = ""  # the best answer of its train group, where this is the worst

    @property
    def answer(self) -> str:
        return self.reply.text if self.reply else ""

    @property
    def score(self) -> float | None:
        return self.marks.score if self.marks else None

    @property
    def grades(self) -> tuple[Grade, ...]:
        return self.marks.grades if self.marks else ()

    @property
    def misses(self) -> list[Grade]:
        """Worst first."""
        return sorted((g for g in self.grades if g.missed), key=lambda g: g.criterion.weight * (g.value - 1))

    @property
    def spoiled(self) -> list[Grade]:
        """Where the first attempt had done better."""
        earlier = self.first.grades if self.first else ()
        return [new for new, old in zip(self.grades, earlier, strict=False) if new.value < old.value]

    @property
    def broken_constraints(self) -> list[str]:
        return [g.criterion.text for g in self.grades if g.breaks_a_constraint]

    @property
    def gave_up(self) -> bool:
        return any(g.criterion.vital and not g.value for g in self.grades)
