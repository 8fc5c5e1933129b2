"""Methods side by side, on matched seeds, splits and budgets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import get_args

from coevo.domain.errors import InputError, nearest
from coevo.domain.events import Event, Listener
from coevo.domain.report import MeasureName
from coevo.domain.statistics import Mean, holm, mean_of
from coevo.domain.task import MAIN_METHODS, MethodName
from coevo.domain.text import fingerprint
from coevo.operations.agreement import Agreement, agreement
from coevo.operations.plan import Plan
from coevo.operations.results import Result, show
from coevo.operations.resume import resume
from coevo.operations.run import start
from coevo.operations.setup import Setup, stored_settings
from coevo.services.store.calls import Spend
from coevo.services.store.database import Store
from coevo.services.store.tables import to_json
from coevo.services.task_file import FUNCTION_LISTS, FUNCTIONS

METHODS: tuple[MethodName, ...] = get_args(MethodName)
ABLATIONS = ("decoevo", *(method for method in METHODS if method not in MAIN_METHODS))


@dataclass(frozen=True)
class Standing:
    method: str
    run_ids: list[str]
    score: float | None  # of the final skill, where all methods share one measure
    gain: Mean  # over the seed, on the test split
    versus_first: Mean | None  # this method's gain less the first method's, seed by seed
    adjusted_p: float | None  # Holm
    improved: int
    tokens: int  # for one run, on average
    agreement_before: Agreement | None
    agreement_after: Agreement | None


@dataclass(frozen=True)
class Compared:
    measure: MeasureName
    seeds: int
    standings: list[Standing]


def plan_runs(setup: Setup, methods: Sequence[str], seeds: int) -> dict[str, list[Plan]]:
    for method in (method for method in methods if method not in METHODS):
        raise InputError(f"Unknown method '{method}'. {nearest(method, METHODS)}")
    if not methods or seeds < 1:
        raise InputError("Name at least one method and one seed.")
    plans: dict[str, list[Plan]] = {method: [] for method in methods}
    for seed in range(setup.task.seed, setup.task.seed + seeds):
        plan = Plan.of(setup.with_task(seed=seed))
        for method, runs in plans.items():
            runs.append(replace(plan, setup=plan.setup.with_task(loop=setup.task.loop.with_method(method))))
            runs[-1].require_affordable()
    return plans


async def compare(plans: dict[str, list[Plan]], store: Path, listener: Listener) -> Compared:
    """Each run's id follows from its inputs, so the same command goes on where it stopped."""
    results: dict[str, list[Result]] = {method: [] for method in plans}
    for of_one_seed in zip(*plans.values(), strict=True):
        for method, plan in zip(plans, of_one_seed, strict=True):
            listener(Event("notice", f"{method}, seed {plan.setup.task.seed}"))
            results[method].append(await _finish(plan, store, listener))
    gains = {method: [_gain(result) for result in runs] for method, runs in results.items()}
    first, *others = plans
    versus = {m: mean_of([own - base for own, base in zip(gains[m], gains[first], strict=True)]) for m in others}
    adjusted = dict(zip(others, holm([1.0 if v.p_value is None else v.p_value for v in versus.values()]), strict=True))
    standings = []
    for method, runs in results.items():
        before, after = await agreement(plans[method], runs, store, listener)
        standings.append(
            Standing(
                method, [run.run_id for run in runs], _score(runs), mean_of(gains[method]), versus.get(method),
                adjusted[method] if method in versus and versus[method].p_value is not None else None,
                sum(run.verdict == "improved" for run in runs), round(fmean(run.tokens for run in runs)), before, after,
            )
        )  # fmt: skip
    report = results[first][0].report
    return Compared(report.measure if report else "rubrics", len(gains[first]), standings)


def estimate(plans: dict[str, list[Plan]]) -> Spend:
    estimates = (plan.estimate() for runs in plans.values() for plan in runs)
    return sum((Spend(e.calls, e.tokens, e.usd) for e in estimates), Spend())


async def _finish(plan: Plan, store: Path, listener: Listener) -> Result:
    task, settings = plan.setup.task, stored_settings(plan.setup.task)
    sampling = [model.identity for model in (task.model, *task.roles.values())]
    reaching = {key: settings.pop(key, None) for key in ("model", "roles", "concurrency", "default_base_url")}
    inputs = [settings, sampling, to_json(plan.setup.materials), to_json(plan.placed), plan.setup.functions.sources]
    run_id = f"{fingerprint(inputs)[:6]}-{task.loop.method}-{task.seed}"
    with Store(store, create=True) as opened:
        earlier = [row.status for row in opened.runs(run_id) if row.run_id == run_id]
    if not earlier:
        return await start(plan, store, listener, run_id)
    functions = {name: getattr(task, name) for name in (*FUNCTIONS, *FUNCTION_LISTS)}
    return (
        show(store, run_id) if earlier == ["finished"] else await resume(store, run_id, reaching | functions, listener)
    )


def _score(runs: Sequence[Result]) -> float | None:
    reports = [run.report for run in runs if run.report and run.report.measure != "rubrics"]
    return fmean(report.comparison.after or 0.0 for report in reports) if reports else None


def _gain(result: Result) -> float:
    """Each method ends with rubrics of its own, so without a fixed measure only the blind preference compares."""
    assert result.report
    if (tally := result.report.preference) is None:
        return result.report.comparison.gain or 0.0
    return (tally.after - tally.before) / max(1, tally.after + tally.before + tally.neither)
