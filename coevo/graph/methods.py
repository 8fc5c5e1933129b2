"""A method is a set of stages. A control or an ablation swaps one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from coevo.domain.gates import noise_scaled_pareto_gate, pareto_gate, weighted_sum_gate
from coevo.domain.task import MethodName
from coevo.graph.audits import Audit, Contrastive, Structural, sighted_case
from coevo.graph.inner import paired_trial
from coevo.graph.outer import GeneratorGate, by_audits, by_solver_score
from coevo.graph.run import Run
from coevo.graph.state import Proposal


@dataclass(frozen=True)
class Method:
    solver_trial: Callable[[Run, Proposal], Awaitable[None]]
    audits: tuple[Audit, ...]  # with none, there is no outer loop
    generator_gate: GeneratorGate


_DECOEVO = Method(paired_trial, (Structural(), Contrastive()), by_audits(pareto_gate))

METHODS: dict[MethodName, Method] = {
    "coevo": replace(_DECOEVO, generator_gate=by_audits(noise_scaled_pareto_gate)),
    "decoevo": _DECOEVO,
    "solver-only": replace(_DECOEVO, audits=()),
    "score-coupled": replace(_DECOEVO, generator_gate=by_solver_score),
    "no-structural": replace(_DECOEVO, audits=(Contrastive(),)),
    "no-contrastive": replace(_DECOEVO, audits=(Structural(),)),
    "sighted-auditor": replace(_DECOEVO, audits=(Structural(), Contrastive(sighted_case))),
    "weighted-sum": replace(_DECOEVO, generator_gate=by_audits(weighted_sum_gate)),
}
