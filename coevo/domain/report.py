"""The evidence that a run ends with, and the rule that turns it into a verdict."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from coevo.domain.paired import mean_lengths
from coevo.domain.rubric import Answer, Rollout
from coevo.domain.statistics import MISSING, SURVIVORS, TYPICAL_SPREAD, Comparison, Verdict, questions_needed

MeasureName = Literal["gold", "function", "rewards", "rubrics"]
MARKED_GROWTH = 1.05  # past this, a model judge's gain must also beat a control of equal length

MEASURES: dict[MeasureName, str] = {
    "gold": "the gold rubrics",
    "function": "the task's own function",
    "rewards": "the six rewards",
    "rubrics": "the final generator's rubrics, checked by a rubric-blind preference",
}


@dataclass(frozen=True)
class Change:
    name: str
    before: float
    after: float
    count: int = 1


@dataclass(frozen=True)
class Preferences:
    """The rubric-blind preferences, each asked in both orders."""

    before: int
    after: int
    neither: int
    unanswered: int


@dataclass(frozen=True)
class Collapse:
    """Train groups in which no sample stood out."""

    collapsed: int
    groups: int


@dataclass(frozen=True)
class Attempts:
    """What a skill's second attempts did to its first. The shares are of criteria, by weight."""

    comparison: Comparison  # the first attempts against the second
    wrong_to_right: float
    right_to_wrong: float
    changed: float  # the share of answers
    copying: bool


@dataclass(frozen=True)
class Correction:
    before: Attempts | None  # None for a rival with one attempt
    after: Attempts
    control: Comparison  # a vote among first attempts, against the second attempt
    tokens: Change | None  # for one answer: the vote's, and the two attempts'
    only_longer: bool  # the second attempt's lead did not survive the length control


@dataclass(frozen=True)
class Objection:
    """Why a gain in the measure is still no win."""

    reason: str
    advice: str


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    reason: str
    measure: MeasureName
    comparison: Comparison
    preference: Preferences | None = None
    length_control: Comparison | None = None
    official: Change | None = None  # a benchmark's own headline number
    words: Change | None = None
    tokens_per_answer: Change | None = None
    usd_per_answer: Change | None = None
    aspects: tuple[Change, ...] = ()
    worse_questions: tuple[Change, ...] = ()
    f1: tuple[Change, ...] = ()  # of an extraction
    collapse: Collapse | None = None
    correction: Correction | None = None
    warnings: tuple[str, ...] = ()
    advice: str = ""  # what would settle a `no-evidence`

    def unless(self, objection: Objection | None) -> "Report":
        if objection is None or self.verdict != "improved":
            return self
        return replace(self, verdict="no-evidence", reason=objection.reason, advice=objection.advice)


_MEND_FAILURES = "Mend what made calls fail (the journal table of the store says why), then run coevo eval."
ONLY_LONGER = Objection(
    "the score rose, but not clearly above that of the old skill at the same length",
    "If longer answers are what you want, set wants_length = true. If not, add a length check.",
)


def advice(found: Comparison) -> str:
    if found.verdict != "no-evidence":
        return ""
    if found.gain is None or found.reason.startswith((MISSING, SURVIVORS)):
        return _MEND_FAILURES
    if found.gain < 0.01:
        doubt = f", though {100 * found.high:.0f} points are not ruled out" if found.high and found.high > 0.02 else ""
        return f"No gain is in sight{doubt}. Try more steps, a stronger rewriter or a more demanding description."
    needed = questions_needed(found.gain, found.spread or TYPICAL_SPREAD, 1 - found.confidence)
    needed = max(needed, 2 * found.paired)  # this many have just failed to show it
    return f"If the gain is real, about {needed:,} new test questions would show it: coevo eval --data FILE."


def veto(after: Sequence[Rollout], preference: Preferences | None, min_coverage: float) -> Objection | None:
    if broken := [text for rollout in after for text in rollout.broken_constraints]:
        return Objection(
            f"the score rose, but the new skill breaks a hard constraint on test questions: {broken[0].rstrip('.')}",
            "State the rule in the seed prompt, or raise solver_validation under [splits] to catch rarer breaks.",
        )
    if preference and preference.unanswered > (1 - min_coverage) * len(after):
        return Objection(
            "the score rose, but the rubric-blind preference could not be asked on enough questions", _MEND_FAILURES
        )
    if preference and preference.before > preference.after:
        return Objection(
            "the score rose, but the rubric-blind preference favours the old skill",
            "The rubrics may miss what you care about. Gold rubrics or an evaluator of your own would settle it.",
        )
    return None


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
