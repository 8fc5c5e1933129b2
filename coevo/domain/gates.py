"""The rules that accept or reject a candidate. Their reasons speak in points out of 100."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist, fmean, pvariance
from typing import Any

from coevo.domain.effects import Effect
from coevo.domain.paired import Pair, Paired
from coevo.domain.rubric import Rollout
from coevo.domain.statistics import TYPICAL_SPREAD, noise_margin
from coevo.domain.task import Loop

FREE_GROWTH = 1.25  # answers may grow this much before a candidate must pay for it

SUPPORTED = "supported"  # the id of the guard against unsupported claims
_INVENTION = 0.15  # by which that guard may fall
_NO_LIMIT = 2.0  # no objective can move by more
_PATIENCE = 0.2  # standard errors by which an edit may trail an untried one

# The audit objectives that are available, by name. One that could not be measured is absent, not zero.
Objectives = Mapping[str, Paired]


@dataclass(frozen=True)
class Decision:
    accepted: bool
    reason: str
    numbers: dict[str, Any] = field(default_factory=dict)
    scores: Paired | None = None  # what a whole candidate was judged by


def points(value: float) -> str:
    return f"{100 * value:.1f}"


def signed(value: float) -> str:
    return f"{100 * value:+.1f}"


def _summary(scores: Paired) -> str:
    change = f"{points(scores.before)} to {points(scores.after)} ({signed(scores.gain)})"
    return f"score {change} on {len(scores.complete)} of {len(scores.pairs)} questions"


def paired_gate(scores: Paired, loop: Loop, growth: float = 1.0, breach: str = "") -> Decision:
    """Accept if J rises by more than epsilon, and by more still if the answers grew much longer."""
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
    price = loop.length_cost * max(0.0, effect.growth - math.log2(FREE_GROWTH) / 2)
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
    if sum(quits) > math.sqrt(sum(map(abs, quits))):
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


def pareto_gate(objectives: Objectives, loop: Loop) -> Decision:
    """Accept if one objective gains delta and none loses more than eta. The solver's score is no input."""
    return _pareto(objectives, dict.fromkeys(objectives, (loop.delta, loop.eta)), loop)


def noise_scaled_pareto_gate(objectives: Objectives, loop: Loop) -> Decision:
    """The same, where a gain must exceed what noise reaches one time in twenty, and a loss half of that."""
    return _pareto(objectives, {name: _scaled_limits(o, loop) for name, o in objectives.items()}, loop)


def clearly_lost(objective: Paired, loop: Loop) -> bool:
    """Whether the noise-scaled gate rejects on this objective, whatever the other shows."""
    return bool(objective.complete) and objective.gain < -_scaled_limits(objective, loop)[1] - 1e-9


def _scaled_limits(objective: Paired, loop: Loop) -> tuple[float, float]:
    # Two questions often agree by chance, which would pass for no noise at all.
    noise = noise_margin(objective) if len(objective.by_group()) > 2 else math.inf
    return min(_NO_LIMIT, max(loop.delta, noise)), min(_NO_LIMIT, max(loop.eta, noise / 2))


def weighted_sum_gate(objectives: Objectives, loop: Loop) -> Decision:
    """An ablation: a gain in one objective can buy a loss in the other."""
    if undecided := _undecided(objectives, loop):
        return undecided
    gain = sum(o.cautious().gain for o in objectives.values()) / len(objectives)
    reason = f"mean gain {signed(gain)} (needs {signed(loop.delta)})"
    return Decision(gain >= loop.delta, reason, _numbers(objectives), max(objectives.values(), key=lambda o: o.gain))


def _pareto(objectives: Objectives, limits: Mapping[str, tuple[float, float]], loop: Loop) -> Decision:
    """`limits` are each objective's delta and eta."""
    if undecided := _undecided(objectives, loop):
        return undecided
    gains = [name for name, o in objectives.items() if o.cautious().gain >= limits[name][0] - 1e-9]
    losses = [name for name, o in objectives.items() if o.gain < -limits[name][1] - 1e-9]
    outcome = (
        f"{losses[0]} lost more than {points(limits[losses[0]][1])}" if losses
        else f"{' and '.join(gains)} gained, and nothing lost" if gains
        else "no objective gained enough"
    )  # fmt: skip
    needs = {
        name: f"needs {signed(delta)}" if delta < _NO_LIMIT else "too few to tell"
        for name, (delta, _) in limits.items()
    }
    detail = ", ".join(f"{name} {signed(o.gain)} ({needs[name]})" for name, o in objectives.items())
    deciding = objectives[next(iter([*losses, *gains, *objectives]))]
    numbers = {name: o.numbers() | {"delta": limits[name][0], "eta": limits[name][1]} for name, o in objectives.items()}
    return Decision(bool(gains) and not losses, f"{outcome}: {detail}", numbers, deciding)


def _undecided(objectives: Objectives, loop: Loop) -> Decision | None:
    if not objectives:
        return Decision(False, "undecided: no audit objective was available")
    for name, objective in objectives.items():
        if why := objective.undecidable(loop.min_coverage):
            return Decision(False, f"undecided: of the {name} audits, {why}", _numbers(objectives))
    return None


def _numbers(objectives: Objectives) -> dict[str, Any]:
    return {name: objective.numbers() for name, objective in objectives.items()}
