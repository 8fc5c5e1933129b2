"""Gold rubrics: written by a data set's makers, and seen by the evaluator alone."""

from dataclasses import dataclass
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
