"""Everyone who works on a task, put together from its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from coevo.domain.errors import CoevoError, Unusable
from coevo.domain.question import Example, Question
from coevo.domain.rubric import Answer, Case, Criterion, Rollout, Rubric
from coevo.domain.skill import Skill
from coevo.domain.task import Role, Task
from coevo.services.materials import Materials
from coevo.services.models.journal import Journal
from coevo.services.models.roster import Roster
from coevo.services.trail import trail
from coevo.work import auditors, solving
from coevo.work.asking import Asker
from coevo.work.flow import both
from coevo.work.grading import HEAVY, Grader, standing_criteria
from coevo.work.judges import FunctionJudge, model_judge
from coevo.work.own_functions import Functions
from coevo.work.prompts import Prompts
from coevo.work.rewriting import Rewriter
from coevo.work.rubrics import RubricWriter

_TRIES_ON_A_FUNCTION = 6


@dataclass(frozen=True)
class Crew:
    """Each member is made when first needed, so a job opens only the endpoints that it uses."""

    task: Task
    materials: Materials
    functions: Functions
    roster: Roster
    journal: Journal
    references: Mapping[str, str]
    rubricless: frozenset[Role] = frozenset()  # the judge or the evaluator, if it needs no generated rubric

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(self.materials, self.task.description)

    def asker(self, role: Role) -> Asker:
        return Asker(self.roster[role][0], self.prompts)

    @cached_property
    def solve(self) -> solving.Solver:
        own = self.functions.roles.get("solver")
        solver = solving.function_solver(own, self.journal) if own else solving.model_solver(self.asker("solver"))
        return solving.in_attempts(solver, self.task.variables)

    @cached_property
    def checks(self) -> dict[Criterion, FunctionJudge]:
        return {c: FunctionJudge(function, self.journal, "judge") for c, function in self.functions.checks.items()}

    @cached_property
    def grader(self) -> Grader:
        return self.grader_for("judge", self.references if self.task.judge_sees_reference else {})

    def grader_for(self, role: Role, references: Mapping[str, str]) -> Grader:
        own = self.functions.roles.get(role)
        if own and role in self.rubricless:
            rubric = (own.check and own.check.rubric) or (Criterion("whole", own.criterion, HEAVY, "whole"),)
            return Grader(None, rubric, FunctionJudge(own, self.journal, role), self.checks, references)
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
        return Rewriter(
            self.asker("rewriter"),
            self.task.loop,
            "\n".join([sources, *self.task.criteria]),
            bool(self.materials.schema),
        )

    async def with_aspects(self, generator: Skill, questions: Sequence[Question]) -> Skill:
        """Unless it lists some already, or writes no rubrics."""
        if generator.aspects or not self.grader.writer:
            return generator
        try:
            return await self.grader.writer.with_aspects(generator, questions)
        except Unusable as error:
            self.journal.log.forget_failures_since(self.journal.commits)
            raise CoevoError(f"The generator could not draw the aspects: {error}") from error

    async def rollout(
        self, skill: str, generator: Skill, question: Question, sample: int = 0, each_attempt: bool = True
    ) -> Rollout:
        """A question flows through answer and grade by itself, while its rubric is written."""

        async def graded(reply: Answer, rubric: Rubric) -> Rollout:
            try:
                return Rollout(question, reply, await self.grader.marks(question, reply.text, rubric, sample))
            except Unusable as error:
                return Rollout(question, reply, problem=str(error))

        reply: Answer | None = None

        async def answer() -> Answer:
            nonlocal reply
            reply = await self.solve(skill, question, sample)
            return reply

        with trail() as calls:
            try:
                given, rubric = await both(answer(), self.grader.rubric(generator, question))
            except Unusable as error:
                rollout = Rollout(question, reply, problem=str(error))
            else:
                if given.first and each_attempt:
                    rollout, first = await both(graded(given, rubric), graded(given.first, rubric))
                    rollout = replace(rollout, first=first)
                else:
                    rollout = await graded(given, rubric)
        return replace(rollout, calls=tuple(sorted(calls)))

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
                has_rubric = own.check and own.check.rubric
                if has_rubric or await self._gives_one_score(judge, skill, examples[:_TRIES_ON_A_FUNCTION], answers):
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
