"""A few graded answers, and an estimate made from them, before paying for a run."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from coevo.domain.errors import CoevoError
from coevo.domain.events import Listener
from coevo.domain.report import cannot_learn
from coevo.domain.rubric import Rollout
from coevo.domain.task import Role
from coevo.operations.plan import Estimate, Plan
from coevo.services.store.calls import Spend
from coevo.work.flow import together

_PREVIEWED = 5


@dataclass(frozen=True)
class Preview:
    rollouts: list[Rollout]
    headroom: float
    warnings: list[str]
    estimate: Estimate
    spent: Spend


async def preview(plan: Plan, store: Path, listener: Listener) -> Preview:
    setup, forecast = plan.setup, plan.forecast
    train = [placed.example for placed in plan.placed if placed.split == "train"]
    questions, seed = [example.question for example in train], setup.materials.solver_seed
    roles: list[Role] = ["solver", "generator", "judge"]
    async with setup.job(store, setup.job_id("preview"), listener, roles, train) as crew:
        crew = await crew.acquainted(seed, train)
        generator = await crew.with_aspects(setup.generator, questions)
        rollouts = await together(crew.rollout(seed, generator, q, each_attempt=False) for q in questions[:_PREVIEWED])
        if not (scores := [rollout.score for rollout in rollouts if rollout.score is not None]):
            crew.journal.log.forget_failures_since(0)
            raise CoevoError(f"No answer could be scored. The first problem: {rollouts[0].problem}")
        forecast = replace(forecast, rubricless=crew.rubricless).measured(crew.journal.log.usage())
        return Preview(
            rollouts, 1 - fmean(scores), cannot_learn(scores), plan.estimate(forecast), crew.journal.meter.spent
        )
