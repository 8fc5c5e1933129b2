"""What each part of a run will cost: its calls counted from the settings, their sizes assumed or measured."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

from coevo.domain.attempts import VOTERS
from coevo.domain.progress import Progress
from coevo.domain.splits import Placed, Split
from coevo.domain.task import ROLES, Role, Task
from coevo.graph.methods import METHODS
from coevo.graph.shared_trial import POOL_STEPS
from coevo.services.models.dialect import USUAL_CAP
from coevo.services.models.meter import exceeded
from coevo.services.models.prices import price_of
from coevo.services.store.calls import Spend, Usage
from coevo.work.evaluation import has_gold
from coevo.work.gold import COVERAGE_BATCH, RUNS
from coevo.work.typical import Size, typical_criteria

Calls = Counter[tuple[Role, str]]  # by role and purpose

_MARGIN = 1.2  # on a step and on the verdict, for answers that grow and replies that are asked again


def _calls(role: Role, purpose: str, count: float) -> Calls:
    return Counter({(role, purpose): ceil(count)})


def _unseen(batch: int, pool: int, progress: Progress) -> int:
    """How many questions of the next batch have no rubric yet from this generator."""
    return max(0, min(batch, pool - (progress.step - progress.generator_since) * batch))


@dataclass(frozen=True)
class Forecast:
    task: Task
    placed: Sequence[Placed]
    sizes: Mapping[str, Size]
    functions: Collection[Role]  # the roles that a user's function plays, at no cost in tokens
    rubricless: Collection[Role] = ()
    attempts: int = 1
    reply_cap: int = USUAL_CAP

    @cached_property
    def counts(self) -> Counter[Split]:
        return Counter(placed.split for placed in self.placed)

    @property
    def audits(self) -> list[str]:
        return [] if "judge" in self.rubricless else [audit.name for audit in METHODS[self.task.loop.method].audits]

    def roles(self) -> list[Role]:
        """Those that a model must play."""
        calls = self.start() + self.step(Progress()) + self.audit_round() + self.verdict()
        return [role for role in ROLES if any(role == used for used, _ in calls) and role not in self.functions]

    def measured(self, usage: Sequence[Usage]) -> "Forecast":
        """Of several figures for one purpose, the largest counts."""
        sizes = (
            (u.purpose, Size(u.prompt_tokens / u.usable, u.completion_tokens / u.usable)) for u in usage if u.usable
        )
        found = dict(sorted(sizes, key=lambda item: item[1].prompt + item[1].completion))
        if "answer" in found:  # a prompt that has not been sent yet will hold answers of the measured length
            extra = found["answer"].completion - self.sizes["answer"].completion
            holds = {"judge": 1, "criterion": 1, "preference": 2, "preference_token": 2}
            for purpose, size in self.sizes.items():
                count = holds.get(purpose, purpose.startswith("gold"))
                found.setdefault(purpose, Size(size.prompt + count * extra, size.completion))
        return replace(self, sizes={**self.sizes, **found})

    def spend(self, calls: Calls, margin: float = 1.0) -> Spend:
        return sum(self.by_role(calls, margin).values(), Spend())

    def by_role(self, calls: Calls, margin: float = 1.0) -> dict[Role, Spend]:
        spends: dict[Role, Spend] = {}
        for (role, purpose), count in calls.items():
            size = self.sizes[purpose]
            for model in self.task.models_for(role) if role not in self.functions else ():
                price = price_of(model)
                usd = margin * count * price.of(size.prompt, size.completion) if price else None
                tokens = round(margin * count * (size.prompt + size.completion))
                spends[role] = spends.get(role, Spend()) + Spend(count, tokens, usd)
        return spends

    def cap_in_the_way(self, spent: Spend, calls: Calls) -> str:
        """The cap that these calls would pass, were enough kept back for the verdict; or an empty string."""
        if not self.task.budget.capped:
            return ""
        return exceeded(self.task.budget, spent + self.with_reserve(calls))

    def with_reserve(self, calls: Calls) -> Spend:
        return self.spend(calls + self.verdict(), _MARGIN) + self._last_reservation

    def start(self) -> Calls:
        return _calls("generator", "aspects", "judge" not in self.rubricless) + Counter()

    def confirmation(self) -> Calls:
        most = self.counts["solver_validation"] if self.task.constraints else self.task.loop.trial_questions
        count = min(most, self.counts["solver_validation"]) * self.task.loop.shares_trials
        return self._rollouts(2 * count) + self._rubrics(count)

    def payback(self, progress: Progress) -> Calls:
        """An audit or an early confirmation pays only through later steps, so under a cap some must still fit."""
        steps = (
            min(2 * self.task.loop.generator_every, self.task.budget.steps - progress.step)
            * self.task.loop.shares_trials
        )
        return sum((self._shared_step(progress) for _ in range(steps)), self.confirmation())

    def _answers(self, count: float) -> Calls:
        return _calls("solver", "answer", count * self.attempts)

    def _rollouts(self, count: float) -> Calls:
        return self._answers(count) + self._grades("judge", count * self.attempts)

    @property
    def _batch(self) -> int:
        """The answers in a train batch."""
        loop = self.task.loop
        return min(loop.batch, self.counts["train"]) * (loop.group_size if self.task.event_schema else 1)

    def _shared_step(self, progress: Progress) -> Calls:
        loop, train = self.task.loop, self.counts["train"]
        size, pool = min(loop.trial_questions, train), min(POOL_STEPS * loop.trial_questions, train)
        calls = self._rollouts(2 * size + self._batch * bool(self.task.event_schema or not progress.step))
        if self.attempts > 1 and progress.step < loop.stage_one:  # both sides revise the same first attempt
            calls -= _calls("solver", "answer", size) + self._grades("judge", size)
        calls += self._rubrics(_unseen(size, pool, progress))
        return calls + _calls("rewriter", "rewrite_solver", 1)

    def step(self, progress: Progress) -> Calls:
        """With the confirmation that must follow it, if it is the last."""
        if self.task.loop.shares_trials:
            return self._shared_step(progress) + self.confirmation()
        batch, validation = min(self.task.loop.batch, self.counts["train"]), self.counts["solver_validation"]
        solver, generator = progress.measured or (None, None)
        answers = self._batch + validation * (1 + (solver != progress.solver))
        grades = self._batch + validation * (1 + ((solver, generator) != (progress.solver, progress.generator)))
        rubrics = _unseen(batch, self.counts["train"], progress) + validation * (generator != progress.generator)
        rewrite = _calls("rewriter", "rewrite_solver", 1)
        return self._answers(answers) + self._rubrics(rubrics) + self._grades("judge", grades * self.attempts) + rewrite

    def audit_round(self, likely: bool = False) -> Calls:
        """At most, or as is `likely`: some near ties are not found, and some give no preference."""
        loop, held = self.task.loop, self.counts["generator_validation"]
        batch = min(loop.batch, self.counts["train"])
        calls = _calls("rewriter", "rewrite_generator", bool(self.audits))
        if loop.method == "score-coupled":
            held, scored = 0, self.counts["solver_validation"]
            calls += self._rubrics(scored) + self._grades("judge", scored)
        most = {audit.name: min(held, audit.most or held) for audit in METHODS[loop.method].audits}
        calls += self._rubrics(2 * max((most[name] for name in self.audits), default=0))
        if "structural" in self.audits:
            calls += _calls("structural_auditor", "structural_audit", batch + 2 * most["structural"])
        if "contrastive" in self.audits:
            held = most["contrastive"]
            pairs = min(loop.pairs_per_question, loop.samples * (loop.samples - 1) / 2 * (0.3 if likely else 1))
            regraded = 2 * held * min(2 * pairs * (0.5 if likely else 1), loop.samples)
            answers = (batch + held) * loop.samples - batch * (not self.task.loop.shares_trials)
            calls += self._answers(answers) + self._rubrics(held) + self._grades("judge", answers + ceil(regraded))
            calls += self._preferences("contrastive_auditor", (batch + held) * pairs)
        return calls

    def verdict(self, likely: bool = False) -> Calls:
        """At most, it takes a third side: the control of equal length."""
        test = [placed.example for placed in self.placed if placed.split == "test"]
        by_function = "evaluator" in self.functions or "judge" in self.rubricless
        sides = 2 if likely or by_function or self.task.wants_length else 3
        calls = self._answers(sides * sum(1 + len(e.question.earlier_turns) for e in test))
        if self.attempts > 1:  # each first attempt is graded too, and so is a vote among more of them
            calls, sides = calls + _calls("solver", "answer", (VOTERS[0] - 1) * len(test)), 2 * sides + 1
        if by_function:
            return calls + self._rubrics(len(test) * ("evaluator" not in self.rubricless))
        if not has_gold(test, self.task.loop.min_coverage):
            grades = self._grades("judge" if "judge" in self.functions else "evaluator", sides * len(test))
            return calls + self._rubrics(len(test)) + grades + self._preferences("evaluator", len(test))
        for gold in (example.gold for example in test if example.gold):
            purpose, count = {
                "writingbench": ("gold_writing", len(gold.items)),
                "creative-writing": ("gold_creative", 1),
                "researchqa": ("gold_coverage", ceil(len(gold.items) / COVERAGE_BATCH)),
                "llmeval-med": ("gold_medical", RUNS),
            }.get(gold.protocol, ("gold_criterion", len(gold.items)))
            calls += _calls("evaluator", purpose, sides * count)
            calls += _calls("solver", "answer", sides * (RUNS - 1) * (gold.protocol == "llmeval-med"))
        return calls

    @cached_property
    def _last_reservation(self) -> Spend:
        """Even the last call must find room for its worst case."""
        models = [model for role in self.roles() for model in self.task.models_for(role)]
        prompt = 5 * max(self.sizes[purpose].prompt for _, purpose in self.verdict())
        caps = [(price_of(model), model.max_tokens or self.reply_cap) for model in models]
        usd = max((price.of(prompt, cap) for price, cap in caps if price), default=0.0)
        return Spend(0, round(prompt + max((cap for _, cap in caps), default=0)), usd)

    def _rubrics(self, count: float) -> Calls:
        return _calls("generator", "rubric", count * ("judge" not in self.rubricless))

    def _grades(self, role: Role, count: float) -> Calls:
        count *= self.task.grading.repeats
        if self.task.grading.mode == "structured":
            return _calls(role, "judge", count)
        criteria = typical_criteria(self.task) + len(self.task.criteria) + 2 * self.task.guards
        return _calls(role, "criterion", count * criteria)

    def _preferences(self, role: Role, pairs: float) -> Calls:
        return _calls(role, "preference" if self.task.grading.mode == "structured" else "preference_token", 2 * pairs)
