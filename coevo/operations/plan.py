"""A run before it starts: its splits, what it can show, and what it will cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from coevo.domain.errors import InputError
from coevo.domain.progress import Progress
from coevo.domain.skill import placeholders
from coevo.domain.splits import CAPS, Placed, independent_groups, split_examples
from coevo.domain.statistics import TYPICAL_SPREAD, questions_needed, smallest_effect
from coevo.domain.task import Role
from coevo.graph.forecast import Forecast
from coevo.graph.schedule import rehearse
from coevo.operations.setup import Setup
from coevo.services.models.roster import check_models
from coevo.services.store.calls import Spend
from coevo.work.evaluation import has_gold
from coevo.work.solving import require_filled
from coevo.work.typical import answer_tokens, typical_sizes

_WORTH_SHOWING = 0.08  # a gain that most users would want to detect


@dataclass(frozen=True)
class Estimate:
    splits: dict[str, int]
    steps: int
    calls: int
    tokens: int
    usd: float | None
    roles: dict[Role, Spend]
    smallest_effect: float
    assumes: str
    notes: list[str]


@dataclass(frozen=True)
class Plan:
    setup: Setup
    placed: Sequence[Placed]
    unused: int = 0  # independent questions in the data that no split holds

    @classmethod
    def of(cls, setup: Setup) -> "Plan":
        task, examples = setup.task, setup.examples()
        placed = split_examples(examples, task.splits, task.seed)
        require_filled(setup.materials.solver_seed, (p.example.question for p in placed), task.variables)
        if task.judge_sees_reference and not any(example.reference for example in examples):
            raise InputError('judge_sees_reference is set, but no row has one. Set reference = "NAME" under [columns].')
        spare = len(independent_groups(examples[: 2 * CAPS["train"]], 0)) - len({p.group for p in placed})
        return cls(setup, placed, max(0, spare))

    @cached_property
    def forecast(self) -> Forecast:
        """Making it renders every template, so a mistake in one shows here."""
        task, examples = self.setup.task, [placed.example for placed in self.placed]
        sizes = typical_sizes(task, self.setup.materials, examples, answer_tokens(task))
        functions = self.setup.functions
        return Forecast(
            task, self.placed, sizes, functions.roles.keys(), functions.rubricless, self.setup.materials.attempts
        )

    def require_affordable(self) -> None:
        forecast, budget = self.forecast, self.setup.task.budget
        check_models(self.setup.task, forecast.roles())
        first = forecast.start() + (forecast.step(Progress()) if budget.steps else Counter())
        # A judge of the user's own may need no rubrics, which is known only once it has been called.
        unknown = "judge" in forecast.functions and "judge" not in forecast.rubricless
        if not unknown and (cap := forecast.cap_in_the_way(Spend(), first)):
            need = forecast.with_reserve(first)
            amount = f"{need.tokens:,} tokens" if cap == "tokens" else f"${need.usd:.2f}"
            raise InputError(
                f"The {cap} budget buys no step: one step and the verdict need about {amount}. "
                "Raise it, or make the splits smaller under [splits]."
            )

    def estimate(self, forecast: Forecast | None = None) -> Estimate:
        forecast = forecast or self.forecast
        check_models(self.setup.task, forecast.roles(), keys=False)
        steps, calls = rehearse(forecast)
        spend = forecast.spend(calls)
        return Estimate(
            splits={split: forecast.counts[split] for split in reversed(CAPS)},
            steps=steps,
            calls=spend.calls,
            tokens=spend.tokens,
            usd=spend.usd,
            roles=forecast.by_role(calls),
            smallest_effect=smallest_effect(self._test_groups),
            assumes=f"answers of {forecast.sizes['answer'].completion:.0f} tokens, that half of the candidates are "
            "accepted, and no hidden reasoning",
            notes=self._notes(),
        )

    @property
    def _test_groups(self) -> int:
        return len({placed.group for placed in self.placed if placed.split == "test"})

    def _notes(self) -> list[str]:
        task, test = self.setup.task, self._test_groups
        notes = [
            f"{test} independent test questions can show a gain of about {100 * smallest_effect(test):.0f} points "
            f"in 100, if paired scores spread by {TYPICAL_SPREAD}."
        ]
        train = len({placed.group for placed in self.placed if placed.split == "train"})
        idle = self.unused + max(0, train - max(2 * task.loop.batch, task.loop.batch * task.budget.steps // 2))
        better = min(test + idle, questions_needed(_WORTH_SHOWING))
        if better >= 1.25 * test and not any(placed.example.split for placed in self.placed):
            notes.append(
                f"The loops can spare some: test = {better} under [splits] would show "
                f"{100 * smallest_effect(better):.0f} points."
            )
        if better < (needed := questions_needed(_WORTH_SHOWING)):
            notes.append(f"A gain of {100 * _WORTH_SHOWING:.0f} points needs about {needed} test questions.")
        examples = [placed.example for placed in self.placed if placed.split == "test"]
        if any(e.gold for e in examples) and not has_gold(examples, task.loop.min_coverage):
            notes.append("Too few test questions have a gold rubric, so the verdict will use generated ones.")
        shown = {name.lower() for name in placeholders(self.setup.materials.solver_seed)}
        if any(e.question.context for e in examples) and "context" not in shown and not task.solver:
            notes.append("The judges see each row's context, but the solver only if its skill holds {{context}}.")
        if self.setup.materials.attempts > 1 and task.budget.steps <= task.loop.stage_one:
            notes.append("Every step is in stage one, so the first prompt stays as it is. See stage_one under [loop].")
        return notes
