"""A principle's status, after the Concept Lifecycle Model. A rule computes it; no model is asked."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import Literal, NamedTuple

from coevo.domain.paired import Paired
from coevo.domain.rubric import Grade
from coevo.domain.statistics import beats_a_coin
from coevo.domain.text import likeness, words

Status = Literal["seed", "hypothesised", "validated", "promoted", "invalidated"]
Origin = Literal["seed", "description", "generator", "rewriter"]

INDEPENDENT = 2  # questions that must bear a principle out
_NEAR_COPY = 0.8  # the share of words from which two questions count as one


@dataclass(frozen=True)
class Miss:
    """A fault that a rewriter was shown."""

    question_id: str
    aspect: str
    criterion: str
    value: float
    evidence: str

    @classmethod
    def of(cls, question_id: str, grade: Grade) -> "Miss":
        return cls(question_id, grade.criterion.aspect, grade.criterion.text, grade.value, grade.evidence)


class Source(NamedTuple):
    text: str
    group: Hashable


@dataclass(frozen=True)
class Evidence:
    """What a principle's trial found. Related questions are counted once."""

    effect: float | None = None
    low: float | None = None
    high: float | None = None
    shared_by: int = 1  # how many edits that effect is the sum of
    better: tuple[str, ...] = ()  # the ids of the questions that scored higher with it
    worse: int = 0


def status_of(evidence: Evidence, held_up: bool) -> tuple[Status, str]:
    """Of a principle that its gate kept, and why. `held_up` says that its skill then gained on validation questions."""
    better, worse = len(evidence.better), evidence.worse
    counts = f"better on {better} and worse on {worse} independent questions"
    # Among many questions some always favour it, so the lead must pass one standard error of a fair coin's.
    if better < INDEPENDENT or not beats_a_coin(better, worse):
        return "hypothesised", f"kept by its gate, but only {counts}"
    if held_up and evidence.shared_by == 1 and evidence.low is not None and evidence.low > 0:
        return "promoted", f"{counts}; its own effect is above zero, and its skill gained on held-out questions"
    return "validated", counts


def tally(scores: Paired, sources: Mapping[str, Source]) -> tuple[tuple[str, ...], int]:
    """The questions that gained, and how many lost. The first of several related ones stands for them all."""
    families: dict[str, list[float]] = defaultdict(list)
    firsts: dict[str, str] = {}
    for group, before, after in scores.complete:
        if (id := str(group)) not in firsts:
            firsts[id] = next((first for first in families if _related(sources[id], sources[first])), id)
        families[firsts[id]].append(after - before)
    changes = {id: round(fmean(found), 9) for id, found in families.items()}
    return tuple(id for id, change in changes.items() if change > 0), sum(change < 0 for change in changes.values())


def aimed_at(misses: Iterable[Miss], aspects: Collection[str]) -> list[Miss]:
    """Each question's worst miss on these aspects, the worst first. If none is on them, any miss counts."""
    ranked = sorted(misses, key=lambda miss: miss.value)
    worst: dict[str, Miss] = {}
    for miss in [miss for miss in ranked if miss.aspect in aspects] or ranked:
        worst.setdefault(miss.question_id, miss)
    return list(worst.values())


@lru_cache(8192)
def _related(one: Source, other: Source) -> bool:
    return one.group == other.group or likeness(_words(one.text), _words(other.text)) >= _NEAR_COPY


@lru_cache(256)
def _words(text: str) -> Counter[str]:
    return Counter(words(text))
