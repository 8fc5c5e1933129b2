"""Gold rubrics: written by a data set's makers, and seen by the evaluator alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

Protocol = Literal["checklist", "healthbench", "llmeval-med", "writingbench", "creative-writing", "researchqa"]


@dataclass(frozen=True, slots=True)
class GoldItem:
    text: str
    points: float = 1.0  # negative for something that should not happen, or where lower is better
    tags: tuple[str, ...] = ()
    bands: str = ""  # what each range of scores looks like, one range a line


@dataclass(frozen=True, slots=True)
class Gold:
    protocol: Protocol
    items: tuple[GoldItem, ...] = ()
    category: str = ""  # the theme, domain or category that the benchmark reports by
    judged_question: str = ""  # where the protocol shows its judge other words than the solver got


def gold_score(gold: Gold, values: Sequence[float]) -> float:
    """One answer's official score, where 1 is best. `values` are the judge's, for each item, scaled to 0..1."""
    graded = list(zip(gold.items, values, strict=True))
    if gold.protocol in ("healthbench", "checklist"):  # not clipped: penalties can take it below zero
        return sum(item.points * value for item, value in graded) / sum(i.points for i in gold.items if i.points > 0)
    return fmean(value if item.points > 0 else 1 - value for item, value in graded)


def usable(ratings: Sequence[int]) -> bool:
    """LLMEval-Med's rule, on the valid ratings (1 to 5) of a question's three answers."""
    return bool(ratings) and fmean(ratings) >= 4


def headline(protocol: Protocol, scores: Sequence[float | None]) -> float:
    """The benchmark's own number for a set of answers, on its own scale."""
    if protocol == "llmeval-med":  # officially, a question with no valid rating counts as unusable
        return 100 * fmean(score or 0.0 for score in scores)
    mean = fmean(score for score in scores if score is not None)
    return 100 * mean if protocol in ("writingbench", "creative-writing") else max(0.0, min(1.0, mean))
