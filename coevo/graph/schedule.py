"""What comes next. It depends on the progress and on the usage of finished steps, and on nothing else."""

from dataclasses import dataclass
from typing import Literal

from coevo.graph.forecast import Calls, Forecast
from coevo.graph.run import Run
from coevo.services.store.calls import total

Next = Literal["draw_aspects", "grade_batch", "confirm", "audit", "regrade", "verdict"]


@dataclass(frozen=True)
class Schedule:
    run: Run
    forecast: Forecast

    def next(self) -> Next:
        progress = self.run.progress
        if not progress.commits:
            return "draw_aspects"
        stopping = self.stop_reason()
        if progress.unconfirmed and (stopping or self.forecast.confirmation_due(progress)):
            return "confirm"
        due = self.forecast.audits and progress.audit_due(self.run.loop)
        if due and not self._cap_in_the_way(self.forecast.audit_round()):
            return "audit"
        if stopping:
            return "verdict"
        return "regrade" if progress.scores_are_void else "grade_batch"

    def stop_reason(self) -> str:
        """Why no further inner step starts, or an empty string."""
        progress = self.run.progress
        if progress.step >= self.forecast.task.budget.steps:
            return "all steps done"
        if progress.idle >= self.run.loop.patience:
            return f"saturated: nothing to try for {progress.idle} steps"
        cap = self._cap_in_the_way(self.forecast.step(progress))
        return cap and f"the {cap} budget had only enough left for the verdict"

    def _cap_in_the_way(self, calls: Calls) -> str:
        usage = self.run.journal.log.finished_usage(self.run.progress.commits)
        return self.forecast.measured(usage).cap_in_the_way(total(usage), calls)
