"""The rules that accept or reject a generator skill. They are given audits, and never the solver's score."""

import math
from collections.abc import Mapping
from typing import Any

from coevo.domain.decision import Decision
from coevo.domain.paired import Paired
from coevo.domain.statistics import noise_margin
from coevo.domain.task import Loop
from coevo.domain.text import points, signed

_NO_LIMIT = 2.0  # no objective can move by more

# The audit objectives that are available, by name. One that could not be measured is absent, not zero.
Objectives = Mapping[str, Paired]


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
