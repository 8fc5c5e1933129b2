"""Measuring skills on held-out questions, and setting two of them side by side."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from coevo.domain import report
from coevo.domain.audits import PairCase
from coevo.domain.errors import Unusable
from coevo.domain.gold import headline
from coevo.domain.paired import growth, pair_scores
from coevo.domain.question import Example, Question
from coevo.domain.report import Change, MeasureName, Preferences, Report
from coevo.domain.rubric import Answer, Case, Grade, Marks, Rollout
from coevo.domain.skill import Skill
from coevo.domain.splits import Placed
from coevo.domain.statistics import Comparison, compare
from coevo.domain.text import is_chinese, length, padded
from coevo.services.trail import trail
from coevo.work.auditors import model_chooser
from coevo.work.crew import Crew
from coevo.work.flow import both, together
from coevo.work.gold import Answerer, GoldJudge, gold_criteria

Contender = Callable[[Question, int], Awaitable[Answer]]


def has_gold(examples: Sequence[Example], min_coverage: float) -> bool:
    return any(e.gold for e in examples) and sum(e.gold is not None for e in examples) >= min_coverage * len(examples)


@dataclass(frozen=True)
class Evaluation:
    crew: Crew
    generator: Skill
    held_out: Sequence[Placed]

    @property
    def examples(self) -> list[Example]:
        return [placed.example for placed in self.held_out]

    @property
    def measure(self) -> MeasureName:
        if "evaluator" in self.crew.functions.roles:
            return "function"
        if "judge" in self.crew.rubricless:
            return "rewards" if self.crew.materials.schema else "function"
        return "gold" if has_gold(self.examples, self.crew.task.loop.min_coverage) else "rubrics"

    def contender(self, skill: str) -> Contender:
        return lambda question, sample: self.crew.solve(skill, question, sample)

    async def rollouts(self, contender: Contender, shift: int = 0) -> list[Rollout]:
        """With a `shift`, each answer is graded by another question's rubric: a control."""
        examples, measure = self.examples, self.measure
        keys = examples[shift:] + examples[:shift]

        async def first_attempt(question: Question, sample: int) -> Answer:
            answer = await contender(question, sample)  # from the journal
            return answer.first or answer

        async def rollout(example: Example, key: Example) -> Rollout:
            found = await self._rollout(measure, example, key, contender)
            if not (found.reply and found.reply.first):
                return found
            first = await self._rollout(measure, example, key, first_attempt)
            return replace(found, first=first, calls=tuple(sorted({*found.calls, *first.calls})))

        return await together(map(rollout, examples, keys))

    def compare(self, before: Sequence[Rollout], after: Sequence[Rollout], alpha: float) -> Comparison:
        groups = [placed.group for placed in self.held_out]
        return compare(pair_scores(before, after, groups), self.crew.task.loop.min_coverage, alpha)

    async def report(
        self, skills: tuple[str, str], before: list[Rollout], after: list[Rollout], alpha: float
    ) -> Report:
        """`skills` are the texts that gave `before` and `after`."""
        found = await self._plain_report(skills[0], before, after, alpha)
        if schema := self.crew.materials.schema:
            from coevo.extraction import findings

            f1 = findings.f1_changes(schema, self.examples, before, after)
            found = replace(found, f1=f1).unless(findings.veto(f1))
            if not findings.veto(f1) and any(rollout.first for rollout in before):
                firsts = [rollout.first or rollout for rollout in before]
                found = found.unless(findings.veto(findings.f1_changes(schema, self.examples, firsts, after)))
        if any(rollout.first for rollout in [*before, *after]):
            from coevo.work.correction import Study, notes

            study = Study(self, alpha)
            correction = await study.correction(skills[1], before, after)
            found = replace(found, correction=correction, warnings=tuple(notes(correction) if correction else ()))
            found = found.unless(await study.veto(skills[0], before, after) if found.verdict == "improved" else None)
        return found

    async def _plain_report(self, baseline: str, before: list[Rollout], after: list[Rollout], alpha: float) -> Report:
        task, found = self.crew.task, self.compare(before, after, alpha)
        preference = await self.preferences(before, after) if self.measure == "rubrics" else None
        objection = report.veto(after, preference, task.loop.min_coverage)
        control = None if objection else await self.length_control(baseline, before, after, found)
        if control and control.verdict != "improved":
            objection = report.ONLY_LONGER
        return Report(
            verdict=found.verdict,
            reason=found.reason,
            advice=report.advice(found),
            measure=self.measure,
            comparison=found,
            preference=preference,
            length_control=control,
            official=self._official(before, after),
            words=report.word_change(before, after),
            tokens_per_answer=report.cost_change("tokens", before, after, lambda answer: answer.tokens),
            usd_per_answer=report.cost_change("usd", before, after, lambda answer: answer.usd),
            aspects=report.aspect_changes(before, after, self._aspect_names(before)),
            worse_questions=report.worse_questions(before, after),
        ).unless(objection)

    async def length_control(
        self, baseline: str, before: Sequence[Rollout], after: Sequence[Rollout], found: Comparison
    ) -> Comparison | None:
        """Where a model found longer answers better: the same comparison, with `baseline` at their length."""
        by_model = self.measure == "gold" or (self.measure == "rubrics" and "judge" not in self.crew.functions.roles)
        suspect = by_model and not self.crew.task.wants_length and growth(before, after) > report.MARKED_GROWTH
        if found.verdict != "improved" or not suspect:
            return None
        return self.compare(await self.rollouts(self._equally_long(baseline, after)), after, 1 - found.confidence)

    async def preferences(self, before: Sequence[Rollout], after: Sequence[Rollout]) -> Preferences:
        chooser = model_chooser(self.crew.asker("evaluator"), self.crew.task.grading)

        async def winner(old: Rollout, new: Rollout) -> str:
            if not (old.reply and new.reply):
                return "unanswered"
            if old.answer == new.answer:
                return "neither"
            try:
                found = await chooser.prefer(PairCase(old.question, self.crew.task.description, old.answer, new.answer))
            except Unusable:
                return "unanswered"
            return "neither" if found is None else "before" if found.better == old.answer else "after"

        winners = await together(winner(old, new) for old, new in zip(before, after, strict=True))
        return Preferences(*(winners.count(name) for name in ("before", "after", "neither", "unanswered")))

    async def _rollout(self, measure: MeasureName, example: Example, key: Example, contender: Contender) -> Rollout:
        question, replies = example.question, []

        async def attempt(sample: int) -> Answer:
            replies.append(await contender(question, sample))
            return replies[-1]

        with trail() as calls:
            try:
                grade = self._by_gold if measure == "gold" else self._by_criteria
                answer, marks = await grade(example, key, attempt)
                constraints = await self._constraints(example, answer.text, marks)
                rollout = Rollout(question, answer, replace(marks, grades=(*marks.grades, *constraints)))
            except Unusable as error:
                rollout = Rollout(question, next(iter(replies), None), problem=str(error))
        return replace(rollout, calls=tuple(sorted(calls)))

    async def _constraints(self, example: Example, answer: str, marks: Marks) -> list[Grade]:
        """They bind whatever the measure is, though they are no part of its score."""
        graded = {grade.criterion for grade in marks.grades}
        unchecked = {c: check for c, check in self.crew.checks.items() if c.hard and c not in graded}
        found = await together(
            check(Case(example.question, answer, (c,), example.reference), 0) for c, check in unchecked.items()
        )
        return [grade for (grade,) in found]

    async def _by_gold(self, example: Example, key: Example, attempt: Answerer) -> tuple[Answer, Marks]:
        if key.gold is None:
            raise Unusable("this question has no gold rubric")
        judge = GoldJudge(self.crew.asker("evaluator"))
        return await judge.grade(replace(example, reference=key.reference), key.gold, attempt)

    async def _by_criteria(self, example: Example, key: Example, attempt: Answerer) -> tuple[Answer, Marks]:
        crew, question = self.crew, example.question
        own_evaluator = "evaluator" in crew.functions.roles
        if "judge" in crew.functions.roles and not own_evaluator:
            grader = crew.grader
        else:
            grader = crew.grader_for("evaluator", {question.id: key.reference})
        if own_evaluator:  # it alone gives the score
            grader = replace(grader, checks={})
        if own_evaluator and grader.writer and key.gold and key.gold.items:
            answer, rubric = await attempt(0), gold_criteria(key.gold)
        else:
            answer, rubric = await both(attempt(0), grader.rubric(self.generator, key.question))
        return answer, await grader.marks(question, answer.text, rubric)

    def _equally_long(self, baseline: str, rivals: Sequence[Rollout]) -> Contender:
        """The old skill, told to match each rival answer's length, and padded where it still falls short."""
        lengths = {rollout.question.id: length(rollout.answer) for rollout in rivals}

        async def answer(question: Question, sample: int) -> Answer:
            if not (words := lengths[question.id]):
                raise Unusable("there is no answer whose length to match")
            told = self.crew.prompts.text("length_control", words=words, chinese=is_chinese(question.text))
            given = await self.crew.solve(f"{baseline.rstrip()}\n\n{told}".lstrip(), question, sample)
            return replace(given, text=padded(given.text, words), first=None)

        return answer

    def _official(self, before: Sequence[Rollout], after: Sequence[Rollout]) -> Change | None:
        protocol = next((e.gold.protocol for e in self.examples if e.gold), None)
        scored = all(any(r.marks for r in side) for side in (before, after))
        if self.measure != "gold" or protocol is None or protocol == "checklist" or not scored:
            return None
        old, new = (headline(protocol, [r.score for r in side]) for side in (before, after))
        return Change(protocol, old, new, len(before))

    def _aspect_names(self, rollouts: Sequence[Rollout]) -> dict[str, str]:
        criteria = (g.criterion for r in rollouts for g in r.grades if g.criterion.id == g.criterion.aspect)
        own = {c.id: f"{c.id}: {c.text}" if self.measure == "rewards" else c.text for c in criteria}
        return {aspect.id: aspect.body for aspect in self.generator.aspects} | own
