"""The rules that accept or reject a candidate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from coevo.domain.paired import Paired
from coevo.domain.statistics import noise_margin
from coevo.domain.task import Loop

FREE_GROWTH = 1.25  # answers may grow this much before a candidate must pay for it

# The audit objectives that are available, by name. One that could not be measured is absent, not zero.
Objectives = Mapping[str, Paired]


@dataclass(frozen=True)
class Decision:
    accepted: bool
    reason: str
    numbers: dict[str, Any] = field(default_factory=dict)


def paired_gate(scores: Paired, loop: Loop, growth: float = 1.0, broken: Sequence[str] = ()) -> Decision:
    """Accept if J rises by more than epsilon, and by more still if the answers grew much longer."""
    needed = loop.epsilon + loop.length_cost * max(0.0, math.log2(growth / FREE_GROWTH))
    numbers = scores.numbers() | {"needed": needed, "growth": growth}
    if why := scores.undecidable(loop.min_coverage):
        return Decision(False, f"undecided: {why}", numbers)
    if broken:
        return Decision(False, f"breaks a hard constraint: {broken[0]}", numbers)
    reason = f"score {scores.before:.3f} to {scores.after:.3f} ({scores.gain:+.3f}, needs more than {needed:+.3f}"
    reason += f" as answers grew {growth:.1f} times)" if needed > loop.epsilon else ")"
    reason += f" on {len(scores.complete)} of {len(scores.pairs)} questions"
    accepted = scores.cautious().gain > needed + 1e-9
    if scores.gain > needed + 1e-9 and not accepted:
        reason += ", but the gain could come from the unscored ones"
    return Decision(accepted, reason, numbers)


def pareto_gate(objectives: Objectives, loop: Loop) -> Decision:
    """Accept if one objective gains delta and none loses more than eta. The solver's score is no input."""
    return _pareto(objectives, dict.fromkeys(objectives, loop.delta), loop)


def noise_scaled_pareto_gate(objectives: Objectives, loop: Loop) -> Decision:
    """The same, with delta raised to what noise alone reaches one time in twenty."""
    return _pareto(objectives, {name: max(loop.delta, noise_margin(o)) for name, o in objectives.items()}, loop)


def weighted_sum_gate(objectives: Objectives, loop: Loop) -> Decision:
    """An ablation: a gain in one objective can buy a loss in the other."""
    if undecided := _undecided(objectives, loop):
        return undecided
    gain = sum(o.cautious().gain for o in objectives.values()) / len(objectives)
    return Decision(gain >= loop.delta, f"mean gain {gain:+.3f} (needs {loop.delta:+.3f})", _numbers(objectives))


def _pareto(objectives: Objectives, deltas: Mapping[str, float], loop: Loop) -> Decision:
    if undecided := _undecided(objectives, loop):
        return undecided
    gains = [name for name, o in objectives.items() if o.cautious().gain >= deltas[name] - 1e-9]
    losses = [name for name, o in objectives.items() if o.gain < -loop.eta - 1e-9]
    outcome = (
        f"{losses[0]} loses more than {loop.eta:g}" if losses
        else f"{' and '.join(gains)} gained, and nothing lost" if gains
        else "no objective gained enough"
    )  # fmt: skip
    needs = {name: min(delta, 2.0) for name, delta in deltas.items()}  # no objective can move by more
    detail = ", ".join(f"{name} {o.gain:+.3f} (needs {needs[name]:+.3f})" for name, o in objectives.items())
    numbers = {name: found | {"delta": needs[name], "eta": loop.eta} for name, found in _numbers(objectives).items()}
    return Decision(bool(gains) and not losses, f"{outcome}: {detail}", numbers)


def _undecided(objectives: Objectives, loop: Loop) -> Decision | None:
    if not objectives:
        return Decision(False, "undecided: no audit objective was available")
    for name, objective in objectives.items():
        if why := objective.undecidable(loop.min_coverage):
            return Decision(False, f"undecided: of the {name} audits, {why}", _numbers(objectives))
    return None


def _numbers(objectives: Objectives) -> dict[str, Any]:
    return {name: objective.numbers() for name, objective in objectives.items()}
