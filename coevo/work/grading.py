"""A whole rubric and who grades each part of it: generated criteria, standing ones and code checks."""

from collections.abc import Mapping
from dataclasses import dataclass

from coevo.domain.question import Question
from coevo.domain.rubric import Case, Criterion, Marks, Rubric
from coevo.domain.skill import Skill
from coevo.domain.solver_gates import SUPPORTED
from coevo.domain.task import Task
from coevo.work.flow import together
from coevo.work.judges import Judge
from coevo.work.rubrics import RubricWriter

HEAVY = 3.0  # the weight of the user's own criteria: the most that a generated one can have
_GUARD_WEIGHT = 2.0


def standing_criteria(task: Task, guards: Mapping[str, str]) -> Rubric:
    """No edit to the generator can remove these. Each is an aspect of its own."""
    pinned = [Criterion(f"u{n}", text, HEAVY, f"u{n}") for n, text in enumerate(task.criteria, 1)]
    return (
        *pinned,
        *(Criterion(name, text, HEAVY if name == SUPPORTED else _GUARD_WEIGHT, name) for name, text in guards.items()),
    )


@dataclass(frozen=True)
class Grader:
    writer: RubricWriter | None  # None under a judge that gives one score
    standing: Rubric
    judge: Judge
    checks: Mapping[Criterion, Judge]
    references: Mapping[str, str]  # by question id; empty unless this judge may see them

    async def rubric(self, generator: Skill, question: Question, sample: int = 0) -> Rubric:
        written = await self.writer.write(generator, question, sample) if self.writer else ()
        return (*written, *self.standing, *self.checks)

    async def marks(self, question: Question, answer: str, rubric: Rubric, sample: int = 0) -> Marks:
        reference = self.references.get(question.id, "") if self.references else ""  # an id costs a hash
        judged = tuple(c for c in rubric if c not in self.checks)
        parts = [(self.judge, judged), *((self.checks[c], (c,)) for c in rubric if c in self.checks)]
        graded = await together(judge(Case(question, answer, part, reference), sample) for judge, part in parts if part)
        return Marks.of([grade for grades in graded for grade in grades])

    def aspects(self, generator: Skill) -> dict[str, str]:
        fixed = {c.aspect: c.text for c in (*self.standing, *self.checks)}
        return {a.id: a.body for a in generator.aspects} | fixed | {"other": "Anything else"}
