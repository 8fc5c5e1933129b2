"""What comes next. It depends on the progress and on the usage of finished steps, and on nothing else."""

from dataclasses import dataclass
from typing import Literal

from coevo.domain.events import Event
from coevo.graph.forecast import Calls, Forecast
from coevo.graph.run import Run
from coevo.services.store.calls import total

_VERDICT_IN_STEPS = 2  # about how long it takes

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
        confirming = self.forecast.confirmation_due(progress) and self._affords(self.forecast.confirmation())
        if progress.unconfirmed and (stopping or confirming):
            return "confirm"
        if self.forecast.audits and progress.audit_due(self.run.loop) and self._affords(self.forecast.audit_round()):
            return "audit"
        if stopping:
            return "verdict"
        return "regrade" if progress.scores_are_void else "grade_batch"

    def progress(self) -> Event:
        budget, spent = self.forecast.task.budget, self.run.journal.meter.spent
        shares = {
            f"of {budget.tokens or 0:,} tokens": budget.tokens and spent.tokens / budget.tokens,
            f"of ${budget.usd or 0:g}": budget.usd and (spent.usd or 0.0) / budget.usd,
        }
        used = {cap: share for cap, share in shares.items() if share is not None}
        steps = self.run.progress.step / (budget.steps + _VERDICT_IN_STEPS)
        return Event(
            "progress", ", ".join(f"{share:.0%} {cap}" for cap, share in used.items()), max([steps, *used.values()])
        )

    def stop_reason(self) -> str:
        """Why no further inner step starts, or an empty string."""
        progress = self.run.progress
        if progress.step >= self.forecast.task.budget.steps:
            return "all steps done"
        if progress.idle >= self.run.loop.patience:
            return f"saturated: nothing to try for {progress.idle} steps"
        cap = self._cap_in_the_way(self.forecast.step(progress))
        return cap and f"the {cap} budget had only enough left for the verdict"

    def _affords(self, calls: Calls) -> bool:
        return not self._cap_in_the_way(calls + self.forecast.payback(self.run.progress))

    def _cap_in_the_way(self, calls: Calls) -> str:
        if not self.forecast.task.budget.capped:
            return ""
        log, commits = self.run.journal.log, self.run.progress.commits
        usage = log.finished_usage(commits)
        # Skills and answers grow, so the mean of the whole run is too small.
        return self.forecast.measured([*usage, *log.usage_of(commits - 1)]).cap_in_the_way(total(usage), calls)
