"""Looking before paying for a run: the doctor, and the preview."""

import secrets
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from coevo.domain.errors import CoevoError, Stopped
from coevo.domain.events import Listener
from coevo.domain.report import cannot_learn
from coevo.domain.rubric import Rollout
from coevo.domain.task import ROLES, Role
from coevo.operations.plan import Estimate, Plan
from coevo.operations.setup import Setup
from coevo.services.models.journal import Journal
from coevo.services.models.prices import price_of
from coevo.services.models.roster import check_models, open_roster
from coevo.services.store.calls import Spend
from coevo.services.store.database import Store
from coevo.work.flow import together
from coevo.work.preflight import try_endpoint

_PREVIEWED = 5
_DOCTORS_PATIENCE = 5  # seconds


@dataclass(frozen=True)
class Checkup:
    role: Role
    model: str
    ok: bool
    finding: str


@dataclass(frozen=True)
class Preview:
    rollouts: list[Rollout]
    headroom: float
    warnings: list[str]
    estimate: Estimate
    spent: Spend


async def doctor(setup: Setup, store: Path, listener: Listener) -> list[Checkup]:
    """Unlike a run's own check, it goes on past a role that fails."""
    roles = setup.modelled(ROLES)
    check_models(setup.task, roles)
    checkups = [Checkup(role, function.name, True, "loads") for role, function in setup.functions.roles.items()]
    with Store(store, create=True) as opened:
        journal = Journal(opened, f"doctor-{secrets.token_hex(4)}", setup.task, listener)
        tried = set()
        async with open_roster(roles, journal) as roster:
            for endpoint in (endpoint for seats in roster.values() for endpoint in seats):
                silent = endpoint.server in tried and not endpoint.server.answered_at  # so wait for it only once
                endpoint.outage = 0 if silent else min(endpoint.outage, _DOCTORS_PATIENCE)
                tried.add(endpoint.server)
                try:
                    call = await try_endpoint(endpoint, setup.task)
                    price = "price known" if price_of(endpoint.model) else "price unknown"
                    checkups.append(Checkup(endpoint.role, call.model, True, f"{call.seconds:.2f} s, {price}"))
                except Stopped as error:
                    checkups.append(Checkup(endpoint.role, endpoint.model.name, False, str(error)))
                    journal.carry_on()
    return checkups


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
