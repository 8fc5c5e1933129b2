"""What comes next. It depends on the progress and on the usage of finished steps, and on nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from coevo.domain.attempts import Stages
from coevo.domain.events import Event
from coevo.domain.progress import Progress
from coevo.graph.forecast import Calls, Forecast
from coevo.graph.run import Run
from coevo.services.store.calls import total

_VERDICT_IN_STEPS = 2  # about how long it takes

Next = Literal["draw_aspects", "grade_batch", "confirm", "audit", "regrade", "verdict"]


@dataclass(frozen=True)
class Junction:
    """A point between two commits, of a real run or of its rehearsal."""

    progress: Progress
    forecast: Forecast
    cap_in_the_way: Callable[[Calls], str]

    def next(self) -> Next:
        progress, forecast = self.progress, self.forecast
        if not progress.commits:
            return "draw_aspects"
        stopping = self.stop_reason()
        confirming = progress.confirmation_due(forecast.task.loop) and self._affords(forecast.confirmation())
        if progress.unconfirmed and (stopping or confirming):
            return "confirm"
        if forecast.audits and progress.audit_due(forecast.task.loop) and self._affords(forecast.audit_round()):
            return "audit"
        if stopping:
            return "verdict"
        return "regrade" if progress.scores_are_void else "grade_batch"

    def stop_reason(self) -> str:
        """Why no further inner step starts, or an empty string."""
        progress, task = self.progress, self.forecast.task
        if progress.step >= task.budget.steps:
            return "all steps done"
        thawed = progress.step + 1 - Stages(task.loop, self.forecast.attempts).main_thaws_at  # steps ago
        if min(progress.idle, thawed) >= task.loop.patience:
            return f"saturated: nothing to try for {progress.idle} steps"
        cap = self.cap_in_the_way(self.forecast.step(progress))
        return cap and f"the {cap} budget had only enough left for the verdict"

    def _affords(self, calls: Calls) -> bool:
        return not self.cap_in_the_way(calls + self.forecast.payback(self.progress))


@dataclass(frozen=True)
class Schedule:
    run: Run
    forecast: Forecast

    @property
    def now(self) -> Junction:
        return Junction(self.run.progress, self.forecast, self._cap_in_the_way)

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

    def _cap_in_the_way(self, calls: Calls) -> str:
        if not self.forecast.task.budget.capped:
            return ""
        log, commits = self.run.journal.log, self.run.progress.commits
        usage = log.finished_usage(commits)
        # Skills and answers grow, so the mean of the whole run is too small.
        return self.forecast.measured([*usage, *log.usage_of(commits - 1)]).cap_in_the_way(total(usage), calls)


def rehearse(forecast: Forecast) -> tuple[int, Calls]:
    """The steps that the budget buys, and their calls, if every other candidate of each loop is accepted."""
    progress, calls, rounds = Progress(commits=1), forecast.start(), 0
    while True:
        match Junction(progress, forecast, partial(forecast.cap_in_the_way, forecast.spend(calls))).next():
            case "verdict":
                return progress.step, calls + forecast.verdict(likely=True)
            case "confirm":
                calls, progress = calls + forecast.confirmation(), replace(progress, unconfirmed=False)
            case "audit":
                calls, rounds = calls + forecast.audit_round(likely=True), rounds + 1
                progress = progress.after_audit(rounds if rounds % 2 else None, forecast.task.loop)
            case _:  # a step's calls include any regrading before it
                calls += forecast.step(progress) - forecast.confirmation()
                progress = progress.after_step(progress.step + 1 if progress.step % 4 in (0, 3) else None, tried=True)
                progress = replace(progress, unconfirmed=forecast.task.loop.shares_trials)
