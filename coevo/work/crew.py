"""Everyone who works on a task, put together from its settings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from coevo.checks import Check
from coevo.domain.errors import CoevoError, InputError, Unusable
from coevo.domain.question import Example, Question
from coevo.domain.rubric import Answer, Case, Criterion, Rollout
from coevo.domain.skill import Skill
from coevo.domain.task import FunctionSpec, Role, Task
from coevo.services.functions import Function, load_function
from coevo.services.materials import Materials
from coevo.services.models.journal import Journal
from coevo.services.models.roster import Roster
from coevo.services.trail import trail
from coevo.work import auditors, solving
from coevo.work.asking import Asker
from coevo.work.flow import both
from coevo.work.grading import HEAVY, Grader, standing_criteria
from coevo.work.judges import FunctionJudge, model_judge
from coevo.work.prompts import Prompts
from coevo.work.rewriting import Rewriter
from coevo.work.rubrics import RubricWriter

_REPLACEABLE: tuple[Role, ...] = ("solver", "judge", "structural_auditor", "contrastive_auditor", "evaluator")
_TRIES_ON_A_FUNCTION = 6


@dataclass(frozen=True)
class Functions:
    """The user's own code."""

    roles: Mapping[Role, Function]
    checks: Mapping[Criterion, Function]

    @classmethod
    def load(cls, task: Task) -> "Functions":
        specs = {role: spec for role in _REPLACEABLE if (spec := getattr(task, role)) is not None}
        names: Counter[str] = Counter()

        def load(spec: FunctionSpec, takes: int = 1) -> Function:
            """Failures are counted by name, so one lambda must not hide behind another that works."""
            function = load_function(spec, takes)
            names[function.name] += 1
            return replace(function, name=f"{function.name} {n}") if (n := names[function.name]) > 1 else function

        roles = {role: load(spec, takes=2 if role == "solver" else 1) for role, spec in specs.items()}
        checks = {}
        for n, spec in enumerate([*task.checks, *task.constraints], 1):
            check = load(spec)
            checks[Criterion(f"k{n}", check.criterion, HEAVY, f"k{n}", hard=n > len(task.checks))] = check
        for function in filter(None, [roles.get("judge"), *checks.values()]):
            if isinstance(function.call, Check) and function.call.needs_reference and not task.judge_sees_reference:
                raise InputError(f"{function.name} compares with the references. Set judge_sees_reference = true.")
        return cls(roles, checks)

    @property
    def sources(self) -> dict[str, str]:
        return {function.name: function.source for function in [*self.roles.values(), *self.checks.values()]}


@dataclass(frozen=True)
class Crew:
    """Each member is made when first needed, so a job opens only the endpoints that it uses."""

    task: Task
    materials: Materials
    functions: Functions
    roster: Roster
    journal: Journal
    references: Mapping[str, str]
    rubricless: frozenset[Role] = frozenset()  # the user's judge or evaluator, if it ignores rubrics

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(self.materials, self.task.description)

    def asker(self, role: Role) -> Asker:
        return Asker(self.roster[role][0], self.prompts)

    @cached_property
    def solve(self) -> solving.Solver:
        own = self.functions.roles.get("solver")
        solver = solving.function_solver(own, self.journal) if own else solving.model_solver(self.asker("solver"))
        return solving.filling(solver, self.task.variables)

    @cached_property
    def checks(self) -> dict[Criterion, FunctionJudge]:
        return {c: FunctionJudge(function, self.journal, "judge") for c, function in self.functions.checks.items()}

    @cached_property
    def grader(self) -> Grader:
        return self.grader_for("judge", self.references if self.task.judge_sees_reference else {})

    def grader_for(self, role: Role, references: Mapping[str, str]) -> Grader:
        own = self.functions.roles.get(role)
        if own and role in self.rubricless:
            whole = Criterion("whole", own.criterion, HEAVY, "whole")
            return Grader(None, (whole,), FunctionJudge(own, self.journal, role), self.checks, references)
        askers = [Asker(endpoint, self.prompts) for endpoint in self.roster.get(role, [])]
        judge = FunctionJudge(own, self.journal, role) if own else model_judge(askers, self.task.grading)
        standing = standing_criteria(self.task, self.materials.guards)
        return Grader(self.rubric_writer, standing, judge, self.checks, references)

    @cached_property
    def rubric_writer(self) -> RubricWriter:
        standing = standing_criteria(self.task, self.materials.guards)
        return RubricWriter(self.asker("generator"), self.task.loop, (*standing, *self.checks))

    @cached_property
    def structural_auditor(self) -> auditors.StructuralAuditor:
        if own := self.functions.roles.get("structural_auditor"):
            return auditors.function_structural_auditor(own, self.journal)
        return auditors.model_structural_auditor(self.asker("structural_auditor"))

    @cached_property
    def contrastive_auditor(self) -> auditors.Chooser:
        if own := self.functions.roles.get("contrastive_auditor"):
            return auditors.function_chooser(own, self.journal)
        return auditors.model_chooser(self.asker("contrastive_auditor"), self.task.grading)

    @cached_property
    def rewriter(self) -> Rewriter:
        sources = "\n".join([self.task.description, self.materials.facts, *(c.text for c in self.checks)])
        return Rewriter(self.asker("rewriter"), self.task.loop, "\n".join([sources, *self.task.criteria]))

    async def with_aspects(self, generator: Skill, questions: Sequence[Question]) -> Skill:
        """Unless it lists some already, or writes no rubrics."""
        if generator.aspects or not self.grader.writer:
            return generator
        try:
            return await self.grader.writer.with_aspects(generator, questions)
        except Unusable as error:
            self.journal.log.forget_failures_since(self.journal.commits)
            raise CoevoError(f"The generator could not draw the aspects: {error}") from error

    async def rollout(self, skill: Skill, generator: Skill, question: Question, sample: int = 0) -> Rollout:
        """A question flows through answer and grade by itself, while its rubric is written."""
        reply: Answer | None = None

        async def answer() -> Answer:
            nonlocal reply
            reply = await self.solve(skill.text, question, sample)
            return reply

        with trail() as calls:
            try:
                given, rubric = await both(answer(), self.grader.rubric(generator, question))
                marks, problem = await self.grader.marks(question, given.text, rubric, sample), ""
            except Unusable as error:
                marks, problem = None, str(error)
        return Rollout(question, reply, marks, problem, tuple(sorted(calls)))

    async def acquainted(
        self,
        skill: str,
        examples: Sequence[Example],
        answers: Sequence[str] = (),
        roles: Sequence[Role] = ("judge", "evaluator"),
    ) -> "Crew":
        """Tries the user's judges on a real answer, to learn what they return and to fail early if they cannot."""
        rubricless: set[Role] = set()
        for role in roles:
            if own := self.functions.roles.get(role):
                judge = FunctionJudge(own, self.journal, role)
                if await self._gives_one_score(judge, skill, examples[:_TRIES_ON_A_FUNCTION], answers):
                    rubricless.add(role)
        return replace(self, rubricless=frozenset(rubricless))

    async def _gives_one_score(
        self, judge: FunctionJudge, skill: str, examples: Sequence[Example], answers: Sequence[str]
    ) -> bool:
        rubric = tuple(Criterion(f"c{n}", self.task.description) for n in range(1, 4))
        problem = ""
        for n, example in enumerate(examples):
            try:
                answer = answers[n] if answers else (await self.solve(skill, example.question, 0)).text
                return await judge.gives_one_score(Case(example.question, answer, rubric, example.reference))
            except Unusable as error:
                problem = str(error)
        self.journal.require_usable(patience=1)
        self.journal.log.forget_failures(judge.role, judge.function.name)
        raise CoevoError(f"The {judge.role} {judge.function.name} could not be tried: {problem}")
