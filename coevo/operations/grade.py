"""Grading any answers with a generator and a judge."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from coevo.domain.errors import InputError, Unusable
from coevo.domain.events import Listener
from coevo.domain.rubric import Grade
from coevo.domain.skill import Skill
from coevo.operations.setup import Setup
from coevo.services.data import Answered, Source, stream_answers
from coevo.work.crew import Crew
from coevo.work.rubrics import ASPECT_EXAMPLES

_AHEAD = 64  # rows read ahead for each slot, so that one slow row does not idle the others
_FIRST_CHECK = 24  # rows after which a judge that has never worked is given up on


@dataclass(frozen=True)
class Graded:
    row: int
    question: str
    answer: str
    score: float | None  # None is unscored, and `problem` says why
    grades: tuple[Grade, ...]
    problem: str
    cells: Mapping[str, Any]


async def grade(setup: Setup, answers: Source, store: Path, listener: Listener) -> AsyncGenerator[Graded, None]:
    """In the order of the rows. Memory holds only a window of them."""
    if not sum(1 for _ in stream_answers(answers, setup.task.columns)):  # a bad last row is found before any spend
        raise InputError("There are no answers to grade.")
    given = (row for row in stream_answers(answers, setup.task.columns) if row.answer.strip())
    first = list(islice(given, ASPECT_EXAMPLES))
    examples = [row.example for row in first]
    async with setup.job(store, setup.job_id("grade"), listener, ["generator", "judge"]) as crew:
        crew = await crew.acquainted("", examples, [row.answer for row in first], roles=["judge"])
        generator = await crew.with_aspects(setup.generator, [example.question for example in examples])
        working = asyncio.Semaphore(2 * setup.task.concurrency)
        window: deque[asyncio.Task[Graded]] = deque()
        rows, done = stream_answers(answers, setup.task.columns), 0
        try:
            while True:
                for row in islice(rows, _AHEAD * setup.task.concurrency - len(window)):
                    window.append(asyncio.create_task(_grade_row(crew, generator, row, working)))
                if not window:
                    break
                yield await window.popleft()
                if (done := done + 1) == _FIRST_CHECK:
                    crew.journal.require_usable(_FIRST_CHECK)
            crew.journal.require_usable(patience=1)
        finally:
            for task in window:
                task.cancel()
            await asyncio.gather(*window, return_exceptions=True)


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
        self.broken += any(grade.criterion.hard and grade.value < 1 for grade in graded.grades)

    @property
    def mean(self) -> float | None:
        return self.points / self.scored if self.scored else None

    def failure(self, floor: float | None) -> str:
        """Why a CI job should fail, or an empty string. It passes only if no unscored row could have changed that."""
        if floor is None:
            return "" if self.scored else "No answer could be scored."
        if self.broken:
            return f"{self.broken} answers break a hard constraint."
        if self.mean is not None and self.mean < floor:
            return f"The mean score, {self.mean:.3f}, is under {floor:g}."
        if self.points / self.rows < floor:
            return f"{self.rows - self.scored} answers are unscored, and could take the mean under {floor:g}."
        return ""
