"""Starting a run, and driving one until it finishes or must stop."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from sqlmodel import SQLModel

from coevo.domain.errors import CoevoError, Stopped
from coevo.domain.events import Event, Listener
from coevo.domain.progress import Progress
from coevo.graph.history import History
from coevo.graph.ledger import Ledger
from coevo.graph.methods import METHODS
from coevo.graph.run import Run
from coevo.graph.schedule import Schedule
from coevo.graph.wiring import drive, wire
from coevo.operations.plan import Plan
from coevo.operations.results import Result, result_of
from coevo.operations.setup import stored_settings
from coevo.services.models.dialect import REASONING_CAP
from coevo.services.models.journal import Journal
from coevo.services.models.roster import fetch_local_models
from coevo.services.store.calls import Spend
from coevo.services.store.database import Store
from coevo.services.store.tables import QuestionRow, RunRow, to_json


async def start(plan: Plan, store: Path, listener: Listener, run_id: str | None = None) -> Result:
    plan.require_affordable()
    fetch_local_models(plan.setup.task, plan.forecast.roles(), listener)
    estimate, run_id = plan.estimate(), run_id or secrets.token_hex(4)
    with Store(store, create=True) as opened, opened.driving(run_id):
        row = _create(opened, run_id, plan)
        splits = ", ".join(f"{count} {split.replace('_', ' ')}" for split, count in estimate.splits.items())
        cost = Spend(estimate.calls, estimate.tokens, estimate.usd)
        listener(Event("notice", f"Run {run_id}: {splits} questions. {estimate.steps} steps should take about {cost}."))
        for note in estimate.notes:
            listener(Event("notice", note))
        return await go_on(opened, row, plan, listener)


async def go_on(store: Store, row: RunRow, plan: Plan, listener: Listener) -> Result:
    """However it ends, the store says how. An error carries the result so far."""
    run_id = row.run_id  # a failed commit leaves the row unreadable
    try:
        await _drive(store, row, plan, listener)
    except BaseException as error:
        interrupted = isinstance(error, asyncio.CancelledError | KeyboardInterrupt)
        status = "stopped" if interrupted or isinstance(error, Stopped) else "failed"
        reason = "Interrupted." if interrupted else str(error) if isinstance(error, CoevoError) else repr(error)
        with suppress(Stopped):  # the disk may be full
            store.execute("UPDATE runs SET status = ?, stop_reason = ? WHERE run_id = ?", (status, reason, run_id))
        if not interrupted and not isinstance(error, CoevoError):
            raise
        ended = Stopped(reason) if status == "stopped" else CoevoError(reason)
        result = result_of(store, store.run(run_id))
        ended.result = replace(result, status="stopped" if status == "stopped" else "failed", stop_reason=reason)
        if interrupted:
            error.__cause__ = ended  # cancellation must stay cancellation
            raise
        raise ended from error
    return result_of(store, row)


async def _drive(store: Store, row: RunRow, plan: Plan, listener: Listener) -> None:
    setup, forecast = plan.setup, plan.forecast
    journal = Journal(store, row.run_id, setup.task, listener)
    journal.commits = row.progress["commits"]
    examples = {split: [p.example for p in plan.placed if p.split == split] for split in ("train", "test")}
    async with setup.crew(journal, forecast.roles(), (p.example for p in plan.placed)) as crew:
        crew = await crew.acquainted(setup.materials.solver_seed, examples["train"])
        if "judge" in crew.rubricless and setup.task.judge:
            message = "Your judge gives one score, so no rubrics are written and the outer loop is skipped."
            listener(Event("notice", message + ("" if setup.task.evaluator else " It gives the verdict too.")))
        forecast = replace(forecast, rubricless=crew.rubricless)
        if any(endpoint.server.dialect.reasons for seats in crew.roster.values() for endpoint in seats):
            forecast = replace(forecast, reply_cap=REASONING_CAP)
        run = Run(row, crew, plan.placed)
        test = [placed for placed in plan.placed if placed.split == "test"]
        await drive(wire(run, METHODS[setup.task.loop.method], Schedule(run, forecast), test))


def _create(store: Store, run_id: str, plan: Plan) -> RunRow:
    setup = plan.setup
    row = RunRow(
        run_id=run_id,
        started_at=datetime.now(UTC).isoformat(),
        task=stored_settings(setup.task),
        materials=to_json(setup.materials),
        origin=to_json(setup.origin),
        progress=to_json(Progress()),
        report=None,
    )
    rows: list[SQLModel] = [
        QuestionRow(
            run_id=run_id, position=n, question_id=p.example.question.id, split=p.split, group_id=p.group,
            text=p.example.question.text, example=to_json(p.example),
        )
        for n, p in enumerate(plan.placed)
    ]  # fmt: skip
    seed, ledger = setup.materials.seed_skill, Ledger(store, run_id)
    ledger.seed("solver", seed, seed)
    store.save([row, *rows, History(store, run_id).add("solver", seed, None, 0, "seed"), *ledger.unsaved()])
    return row
