"""What the two auditors see and find. Each is blind by type: its case has no field for what it may not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from coevo.domain.question import Question
from coevo.domain.rubric import Rollout, Rubric, smallest_step


@dataclass(frozen=True)
class RubricCase:
    """For the structural auditor: never an answer or a score."""

    asked: Question
    description: str
    rubric: Rubric

    @property
    def question(self) -> str:
        return self.asked.text


@dataclass(frozen=True)
class PairCase:
    """For the contrastive auditor: never a rubric or a score."""

    asked: Question
    description: str
    first: str
    second: str

    @property
    def question(self) -> str:
        return self.asked.text


@dataclass(frozen=True)
class Adequacy:
    question: Question
    rubric: Rubric
    adequacy: float
    rationale: str = ""
    bad_answer: str = ""
    repair: str = ""


@dataclass(frozen=True)
class Preference:
    """Frozen before any margin is computed."""

    question: Question
    better: str
    worse: str
    reason: str = ""


@dataclass(frozen=True)
class NearTie:
    question: Question
    answers: tuple[str, str]
    preference: Preference | None  # None where the two orders disagreed, or neither was better
    calls: tuple[str, ...] = ()  # their keys in the journal


@dataclass(frozen=True)
class Findings:
    """All that the generator's rewriter is shown. The solver's score is not here."""

    audits: tuple[Adequacy, ...] = ()
    pairs: tuple[Preference, ...] = ()

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(self.audits + other.audits, self.pairs + other.pairs)

    def __bool__(self) -> bool:
        return bool(self.audits or self.pairs)


def near_ties(rollouts: Sequence[Rollout], tau: float, most: int) -> list[tuple[str, str]]:
    """The closest pairs of different answers to one question."""
    marked = {r.answer.strip(): r.marks for r in rollouts if r.marks}
    if not marked:
        return []
    width = max(tau, smallest_step([g.criterion for g in next(iter(marked.values())).grades]))
    gaps = {(a, b): abs(marked[a].score - marked[b].score) for a, b in combinations(marked, 2)}
    return [pair for pair in sorted(gaps, key=gaps.__getitem__) if gaps[pair] <= width + 1e-9][:most]


def resolution(margin: float, tau: float) -> float:
    """One pair's share of the contrastive objective: symmetric about zero, or a rubric of pure noise would gain."""
    return max(-1.0, min(1.0, margin / (2 * tau)))
