"""The evidence that a run ends with, and the rule that turns it into a verdict."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from coevo.domain.paired import mean_lengths
from coevo.domain.rubric import Answer, Rollout
from coevo.domain.statistics import Comparison, Verdict, questions_needed

MeasureName = Literal["gold", "function", "rubrics"]
MARKED_GROWTH = 1.1  # past this, a model judge's gain must also beat a control of equal length

MEASURES: dict[MeasureName, str] = {
    "gold": "the gold rubrics",
    "function": "your own function",
    "rubrics": "the final generator's rubrics, checked by a rubric-blind preference",
}


@dataclass(frozen=True)
class Change:
    name: str
    before: float
    after: float
    count: int = 1


@dataclass(frozen=True)
class Tally:
    """The rubric-blind preferences, each asked in both orders."""

    before: int
    after: int
    neither: int
    unanswered: int


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    reason: str
    measure: MeasureName
    comparison: Comparison
    preference: Tally | None = None
    length_control: Comparison | None = None
    official: Change | None = None  # a benchmark's own headline number
    words: Change | None = None
    tokens_per_answer: Change | None = None
    usd_per_answer: Change | None = None
    aspects: tuple[Change, ...] = ()
    worse_questions: tuple[Change, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def advice(self) -> str:
        """What would settle a `no-evidence`."""
        found = self.comparison
        if self.verdict != "no-evidence" or found.verdict != "no-evidence" or not found.spread or found.gain is None:
            return ""
        if found.gain < 0.01:
            return "No gain is in sight, so more test questions will not help. Try more steps or a stronger rewriter."
        needed = max(questions_needed(found.gain, found.spread), found.paired + 1)
        return f"If the gain is real, about {needed} new test questions would show it: run coevo eval on them."


def veto(after: Sequence[Rollout], preference: Tally | None, min_coverage: float) -> str:
    """Why a gain in the measure is still no win, or an empty string."""
    if broken := [text for rollout in after for text in rollout.broken_constraints]:
        return f"the score rose, but the new skill breaks a hard constraint on test questions: {broken[0]}"
    if preference and preference.unanswered > (1 - min_coverage) * len(after):
        return "the score rose, but the rubric-blind preference could not be asked on enough questions"
    if preference and preference.before > preference.after:
        return "the score rose, but the rubric-blind preference favours the old skill"
    return ""


def aspect_changes(before: Sequence[Rollout], after: Sequence[Rollout], names: Mapping[str, str]) -> tuple[Change, ...]:
    values = defaultdict(list)
    for old, new in zip(before, after, strict=True):
        later = {g.criterion.id: g.value for g in new.grades}
        for grade in old.grades:
            if grade.criterion.id in later:
                values[grade.criterion.aspect].append((grade.value, later[grade.criterion.id]))
    changes = [
        Change(names.get(aspect, aspect), fmean(a for a, _ in pairs), fmean(b for _, b in pairs), len(pairs))
        for aspect, pairs in values.items()
    ]
    return tuple(sorted(changes, key=lambda c: c.before - c.after))


def worse_questions(before: Sequence[Rollout], after: Sequence[Rollout]) -> tuple[Change, ...]:
    changes = [
        Change(old.question.text, old.score, new.score)
        for old, new in zip(before, after, strict=True)
        if old.score is not None and new.score is not None and new.score < old.score - 1e-9
    ]
    return tuple(sorted(changes, key=lambda c: c.after - c.before))


def word_change(before: Sequence[Rollout], after: Sequence[Rollout]) -> Change:
    return Change("words", *mean_lengths(before, after))


def cost_change(
    name: str, before: Sequence[Rollout], after: Sequence[Rollout], cost: Callable[[Answer], float | None]
) -> Change | None:
    pairs = [
        (cost(old.reply), cost(new.reply)) for old, new in zip(before, after, strict=True) if old.reply and new.reply
    ]
    known = [(old, new) for old, new in pairs if old and new]
    return Change(name, fmean(a for a, _ in known), fmean(b for _, b in known), len(known)) if known else None


def cannot_learn(scores: Sequence[float]) -> list[str]:
    """Signs, in the scores that the loops saw, that there was nothing to learn from."""
    if len(scores) < 2:
        return []
    if min(scores) > 0.95:
        return ["Every answer passed its rubric, so there was nothing to learn. Ask for more in the description."]
    if max(scores) < 0.05:
        return ["Every answer failed its rubric whole, so no edit could show a gain. Check the description and judge."]
    if max(scores) - min(scores) < 0.01:
        return ["The judge gave all answers one score, so it cannot tell skills apart. Try coevo calibrate."]
    return []
