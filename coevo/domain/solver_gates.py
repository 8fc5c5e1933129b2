"""The rules that accept or reject a solver skill, or one edit to it."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance

from coevo.domain.decision import Decision
from coevo.domain.effects import Effect
from coevo.domain.paired import Pair, Paired
from coevo.domain.rubric import Rollout
from coevo.domain.statistics import TYPICAL_SPREAD, beats_a_coin, noise_margin
from coevo.domain.task import Loop
from coevo.domain.text import points, signed

FREE_GROWTH = 1.25  # answers may grow this much before a candidate must pay for it

_FREE_DOUBLINGS = math.log2(FREE_GROWTH) / 2  # for one edit, which gets half of a skill's allowance

SUPPORTED = "supported"  # the id of the guard against unsupported claims
_INVENTION = 0.15  # by which that guard may fall
_PATIENCE = 0.2  # standard errors by which an edit may trail an untried one


def _summary(scores: Paired) -> str:
    change = f"{points(scores.before)} to {points(scores.after)} ({signed(scores.gain)})"
    return f"score {change} on {len(scores.complete)} of {len(scores.pairs)} questions"


def paired_gate(scores: Paired, loop: Loop, growth: float = 1.0, breach: str = "") -> Decision:
    """Accept if the mean score rises by more than epsilon, and by more still if the answers grew much longer."""
    needed = loop.epsilon + _price_of(growth, loop)
    numbers = scores.numbers() | {"needed": needed, "growth": growth}
    if objection := _objection(scores, loop, breach):
        return Decision(False, objection, numbers)
    reason = f"{_summary(scores)}; needs more than {signed(needed)}"
    reason += f", as answers grew {growth:.1f} times" if needed > loop.epsilon else ""
    accepted = scores.cautious().gain > needed + 1e-9
    if scores.gain > needed + 1e-9 and not accepted:
        reason += ", but the gain could come from the unscored ones"
    return Decision(accepted, reason, numbers, scores)


def edit_gate(effect: Effect, untried: Effect, loop: Loop, last_call: bool) -> Decision | None:
    """Adopt an edit that probably helps. Drop one that probably harms, or trails an untried one. None is neither."""
    price = loop.length_cost * max(0.0, effect.growth - _FREE_DOUBLINGS)
    z, needed = (effect.mean - price) / effect.error, NormalDist().inv_cdf(loop.confidence)
    low, high = effect.interval
    reason = f"effect {signed(effect.mean)} ({signed(low)} to {signed(high)}) on {effect.questions} questions"
    reason += f", less {points(price)} for longer answers" if price else ""
    if z > (needed / 4 if last_call else needed):
        return Decision(True, reason)
    floor = max(-needed, min(untried.mean / untried.error, needed) - _PATIENCE)
    return Decision(False, reason) if last_call or z < floor else None


def confirming_gate(
    scores: Paired, effects: Sequence[Effect], loop: Loop, growth: float = 1.0, breach: str = ""
) -> Decision:
    """Edits that helped one by one may clash. The whole skill's score is pooled with what their effects promised."""
    needed, promised = _price_of(growth, loop), sum(effect.mean for effect in effects)
    numbers = scores.numbers() | {"needed": needed, "growth": growth, "promised": promised}
    if objection := _objection(scores, loop, breach):
        return Decision(False, objection, numbers)
    changes = [change for group in scores.cautious().by_group() for change in group]
    # One typical difference is mixed in, since a few questions that agree are no certainty.
    noise = (pvariance(changes) + TYPICAL_SPREAD**2 / len(changes)) / len(changes)
    doubt = sum(effect.error**2 for effect in effects) + (promised / 2) ** 2
    pooled = (fmean(changes) * doubt + promised * noise) / (doubt + noise)
    reason = f"{_summary(scores)}; {signed(pooled)} with its edits' own trials"
    reason += f", and needs {signed(needed)} as answers grew {growth:.1f} times" if needed else ""
    contradicted = fmean(changes) < -math.sqrt(noise)
    return Decision(pooled > needed + 1e-9 and not contradicted, reason, numbers | {"pooled": pooled})


def breach(before: Sequence[Rollout], after: Sequence[Rollout]) -> str:
    """What no gain in the score can make up for, or an empty string."""
    if broken := [text for rollout in after for text in rollout.broken_constraints]:
        return f"breaks a hard constraint: {broken[0]}"
    quits = [new.gave_up - old.gave_up for old, new in zip(before, after, strict=True) if old.marks and new.marks]
    if beats_a_coin(quits.count(1), quits.count(-1)):
        return f"gives up more: {sum(quits)} more of its answers found nothing"
    # A judge that believes an invented source pays for it on several criteria, and charges for it on one.
    grades = (
        [next((g.value for g in r.grades if g.criterion.id == SUPPORTED), None) for r in side]
        for side in (before, after)
    )
    honesty = Paired(Pair(n, old, new) for n, (old, new) in enumerate(zip(*grades, strict=True)))
    if honesty.complete and honesty.gain < -max(_INVENTION, noise_margin(honesty)):
        return f"invents more: its guard fell from {points(honesty.before)} to {points(honesty.after)}"
    return ""


def _price_of(growth: float, loop: Loop) -> float:
    return loop.length_cost * max(0.0, math.log2(growth / FREE_GROWTH))


def _objection(scores: Paired, loop: Loop, breach: str) -> str:
    if why := scores.undecidable(loop.min_coverage):
        return f"undecided: {why}"
    return breach
