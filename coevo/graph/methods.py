"""A method is a set of stages. A control or an ablation swaps one."""

from dataclasses import dataclass, replace

from coevo.domain.generator_gates import pareto_gate, weighted_sum_gate
from coevo.domain.task import MethodName
from coevo.graph.audits import Audit, Contrastive, Structural, sighted_case
from coevo.graph.inner import InnerLoop
from coevo.graph.outer import GeneratorGate, by_audits, by_audits_in_turn, by_solver_score
from coevo.graph.shared_trial import SharedTrial


@dataclass(frozen=True)
class Method:
    inner: type[InnerLoop]
    audits: tuple[Audit, ...]  # with none, there is no outer loop
    generator_gate: GeneratorGate


_DECOEVO = Method(InnerLoop, (Structural(), Contrastive()), by_audits(pareto_gate))
_THRIFTY_AUDITS = Structural(most=12), Contrastive(most=6)

METHODS: dict[MethodName, Method] = {
    "coevo": Method(SharedTrial, _THRIFTY_AUDITS, by_audits_in_turn),
    "decoevo": _DECOEVO,
    "solver-only": replace(_DECOEVO, audits=()),
    "score-coupled": replace(_DECOEVO, generator_gate=by_solver_score),
    "no-structural": replace(_DECOEVO, audits=(Contrastive(),)),
    "no-contrastive": replace(_DECOEVO, audits=(Structural(),)),
    "sighted-auditor": replace(_DECOEVO, audits=(Structural(), Contrastive(case=sighted_case))),
    "weighted-sum": replace(_DECOEVO, generator_gate=by_audits(weighted_sum_gate)),
}
