"""Going on with a stopped or finished run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coevo.domain.events import Event, Listener
from coevo.operations.plan import Plan
from coevo.operations.reconcile import reconciled
from coevo.operations.results import Result, placed_questions
from coevo.operations.run import go_on
from coevo.operations.setup import stored_settings
from coevo.services import task_file
from coevo.services.models.prices import spent_so_far
from coevo.services.models.roster import check_models
from coevo.services.store.calls import CallLog
from coevo.services.store.database import Store
from coevo.services.store.tables import to_json


async def resume(store: Path, run: str | None, flags: Mapping[str, Any], listener: Listener) -> Result:
    with Store(store) as opened:
        run_id = opened.run(run).run_id
        with opened.driving(run_id):
            row = opened.run(run_id)  # again, now that no other process can move it
            plan = Plan(reconciled(opened, row, flags, listener), placed_questions(opened, run_id))
            check_models(plan.setup.task, plan.forecast.roles())
            spent_so_far(CallLog(opened, run_id), plan.setup.task)  # it may refuse, so before the run is touched
            if plan.setup.task.budget != task_file.build_task(row.task).budget and row.status == "finished":
                row.progress = row.progress | {"idle": 0}
            row.status, row.stop_reason = "running", ""
            row.task, row.origin = stored_settings(plan.setup.task), to_json(plan.setup.origin)
            opened.save([row])
            listener(Event("notice", f"Run {run_id} goes on after step {row.progress['step']}."))
            return await go_on(opened, row, plan, listener)
