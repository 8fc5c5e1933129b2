"""Grading any answers with a generator and a judge."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from coevo.domain.errors import CoevoError, InputError, Unusable
from coevo.domain.events import Event, Listener
from coevo.domain.rubric import Grade
from coevo.domain.skill import Skill
from coevo.domain.task import Role
from coevo.operations.setup import Setup
from coevo.services.data import Answered, Source, stream_answers
from coevo.work.crew import Crew
from coevo.work.rubrics import ASPECT_EXAMPLES

_AHEAD = 64  # rows read ahead for each slot, so that one slow row does not idle the others
_PATIENCE = 50  # unscored answers in a row, after which the judge is given up on


@dataclass(frozen=True)
class Graded:
    row: int
    question: str
    answer: str
    score: float | None  # None is unscored, and `problem` says why
    grades: tuple[Grade, ...]
    problem: str
    cells: Mapping[str, Any]


def prepare(answers: Source, store: Path, run: str | None, task: Path | None, flags: Mapping[str, Any]) -> Setup:
    unused: list[Role] = ["solver", "structural_auditor", "contrastive_auditor", "evaluator"]
    setup = Setup.find(store, run, task, flags, unused).reading(answers, flags)
    if not sum(bool(row.answer.strip()) for row in _rows(setup, answers)):  # finds a bad last row
        raise InputError("There is nothing to grade: every answer is blank.")
    return setup


async def grade(setup: Setup, answers: Source, store: Path, listener: Listener) -> AsyncGenerator[Graded, None]:
    """In the order of the rows. Memory holds only a window of them."""
    given = (row for row in _rows(setup, answers) if row.answer.strip())
    first = list(islice(given, ASPECT_EXAMPLES))
    job = partial(setup.job, store, setup.job_id("grade"), listener)
    async with job([]) as crew:
        for function in setup.functions.sources:  # its failure may have passed, and asking again costs no tokens
            crew.journal.log.forget_failures("judge", function)
        tried = await crew.acquainted("", [r.example for r in first], [r.answer for r in first], roles=["judge"])
    async with job([] if tried.rubricless else ["generator", "judge"]) as crew:
        crew = replace(crew, rubricless=tried.rubricless)
        generator = await crew.with_aspects(setup.generator, [row.example.question for row in first])
        working = asyncio.Semaphore(2 * setup.task.concurrency)
        window: deque[asyncio.Task[Graded]] = deque()
        rows, failures = _rows(setup, answers), 0
        try:
            while True:
                for row in islice(rows, _AHEAD * setup.task.concurrency - len(window)):
                    window.append(asyncio.create_task(_grade_row(crew, generator, row, working)))
                if not window:
                    break
                yield (graded := await window.popleft())
                failures = failures + bool(graded.answer.strip()) if graded.score is None else 0
                if failures == _PATIENCE:
                    crew.journal.log.forget_failures_since(0)
                    raise CoevoError(f"{failures} answers in a row could not be scored. The last: {graded.problem}")
            crew.journal.require_usable(patience=1)
            listener(Event("notice", f"Spent {crew.journal.meter.spent}."))
        finally:
            for task in window:
                task.cancel()
            await asyncio.gather(*window, return_exceptions=True)


def _rows(setup: Setup, answers: Source) -> Iterator[Answered]:
    rows = stream_answers(answers, setup.task.columns)
    if not (schema := setup.materials.schema):
        return rows
    from coevo.services.data.labels import checked_labels

    return (replace(row, example=checked_labels(row.example, schema)) for row in rows)


async def _grade_row(crew: Crew, generator: Skill, row: Answered, working: asyncio.Semaphore) -> Graded:
    question = row.example.question
    unscored = Graded(row.row, question.text, row.answer, None, (), "the answer is blank", row.cells)
    if not row.answer.strip():
        return unscored
    grader = crew.grader
    if crew.task.judge_sees_reference:
        grader = replace(grader, references={question.id: row.example.reference})
    async with working:
        try:
            marks = await grader.marks(question, row.answer, await grader.rubric(generator, question))
        except Unusable as error:
            return replace(unscored, problem=str(error))
    return replace(unscored, score=marks.score, grades=marks.grades, problem="")


@dataclass
class Tally:
    rows: int = 0
    scored: int = 0
    points: float = 0.0
    broken: int = 0  # answers that break a hard constraint

    def add(self, graded: Graded) -> None:
        self.rows += 1
        self.scored += graded.score is not None
        self.points += graded.score or 0.0
        self.broken += any(grade.breaks_a_constraint for grade in graded.grades)

    @property
    def mean(self) -> float | None:
        return self.points / self.scored if self.scored else None

    def failure(self, floor: float | None) -> str:
        """Why a CI job should fail, or an empty string. It passes only if no unscored row could have changed that."""
        if floor is None:
            return "" if self.scored else "No answer could be scored."
        if self.broken:
            return f"{self.broken} answers break a hard constraint."
        if self.mean is not None and round(self.mean, 9) < floor:
            return f"The mean score, {self.mean:.3f}, is under {floor:g}."
        if round(self.points / self.rows, 9) < floor:
            return f"{self.rows - self.scored} answers are unscored, and could take the mean under {floor:g}."
        return ""
