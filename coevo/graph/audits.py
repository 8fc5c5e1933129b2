"""The two audits of a generator. Each finds faults on the train split, and measures on generator validation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

from coevo.domain.audits import Adequacy, Findings, NearTie, PairCase, Preference, RubricCase, near_ties, resolution
from coevo.domain.errors import Unusable
from coevo.domain.paired import Pair, Paired
from coevo.domain.question import Question
from coevo.domain.skill import Skill
from coevo.domain.splits import Split
from coevo.graph.run import Run
from coevo.services.store.tables import AuditRow, TieRow, to_json
from coevo.services.trail import trail
from coevo.work.flow import both, or_none, together


class Audit(Protocol):
    name: ClassVar[str]

    @property
    def most(self) -> int | None:
        """How many generator-validation questions it measures on; None is all."""

    async def findings(self, run: Run) -> Findings: ...

    async def objective(self, run: Run, candidate: Skill) -> Paired:
        """The incumbent against the candidate. Empty where there is nothing to measure on."""


def fresh_sample(run: Run) -> int:
    """Pairs are picked where sample 0 ties them. Against those grades, a generator would beat itself."""
    return run.loop.samples + run.step


@dataclass(frozen=True)
class Structural:
    name: ClassVar[str] = "structural"
    most: int | None = None

    async def findings(self, run: Run) -> Findings:
        found = await together(
            self._audit(run, run.generator, run.progress.generator, question, "train", 0) for question in run.batch()
        )
        return Findings(audits=tuple(filter(None, found)))

    async def objective(self, run: Run, candidate: Skill) -> Paired:
        generators = (run.generator, run.progress.generator), (candidate, run.next_version("generator"))

        async def pair(question: Question) -> Pair:
            found = await together(
                self._audit(run, *generator, question, "generator_validation", fresh_sample(run))
                for generator in generators
            )
            return Pair(question.id, *(audit.adequacy if audit else None for audit in found))

        return Paired(await together(map(pair, run.questions["generator_validation"][: self.most])))

    async def _audit(
        self, run: Run, generator: Skill, version: int, question: Question, split: Split, sample: int
    ) -> Adequacy | None:
        try:
            with trail() as calls:
                rubric = await run.crew.grader.rubric(generator, question, sample)
                a = await run.crew.structural_auditor(RubricCase(question, run.crew.task.description, rubric), sample)
        except Unusable:
            return None
        run.keep(
            AuditRow(
                split=split, question_id=question.id, generator_version=version, rubric=to_json(rubric),
                calls=sorted(calls),
                adequacy=a.adequacy, rationale=a.rationale, bad_answer=a.bad_answer, repair=a.repair,
            )
        )  # fmt: skip
        return a


async def blind_case(run: Run, question: Question, answers: tuple[str, str]) -> PairCase:
    return PairCase(question, run.crew.task.description, *answers)


async def sighted_case(run: Run, question: Question, answers: tuple[str, str]) -> PairCase:
    """An ablation: the rubric is slipped in beside the description."""
    rubric = await run.crew.grader.rubric(run.generator, question)
    return PairCase(question, "\n- ".join([run.crew.task.description, *(c.text for c in rubric)]), *answers)


@dataclass(frozen=True)
class Contrastive:
    name: ClassVar[str] = "contrastive"
    most: int | None = None
    case: Callable[[Run, Question, tuple[str, str]], Awaitable[PairCase]] = blind_case

    async def findings(self, run: Run) -> Findings:
        ties = [tie for found in await together(self._ties(run, q) for q in run.batch()) for tie in found]
        run.keep(*(_row(tie, "train") for tie in ties))
        return Findings(pairs=tuple(tie.preference for tie in ties if tie.preference))

    async def objective(self, run: Run, candidate: Skill) -> Paired:
        async def measure(question: Question) -> list[tuple[NearTie, list[float | None]]]:
            return await together(margins(tie) for tie in await self._ties(run, question))

        async def margins(tie: NearTie) -> tuple[NearTie, list[float | None]]:
            if (frozen := tie.preference) is None:
                return tie, [None, None]
            with trail() as calls:
                found = await together(or_none(self._margin(run, g, frozen)) for g in (run.generator, candidate))
            return replace(tie, calls=(*tie.calls, *sorted(calls))), found

        measured = await together(map(measure, run.questions["generator_validation"][: self.most]))
        pairs = []
        for tie, (old, new) in (found for of_question in measured for found in of_question):
            run.keep(_row(tie, "generator_validation", old, new))
            if tie.preference:
                resolved = (None if m is None else resolution(m, run.loop.tau) for m in (old, new))
                pairs.append(Pair(tie.question.id, *resolved))
        return Paired(pairs)

    async def _ties(self, run: Run, question: Question) -> list[NearTie]:
        async def prefer(answers: tuple[str, str]) -> NearTie:
            with trail() as calls:
                found = await or_none(run.crew.contrastive_auditor.prefer(await self.case(run, question, answers)))
            return NearTie(question, answers, found, tuple(sorted(calls)))

        rollouts = await together(
            run.crew.rollout(run.solver.text, run.generator, question, sample, each_attempt=False)
            for sample in range(run.loop.samples)
        )
        return await together(map(prefer, near_ties(rollouts, run.loop.tau, run.loop.pairs_per_question)))

    async def _margin(self, run: Run, generator: Skill, frozen: Preference) -> float:
        grader, sample = run.crew.grader, fresh_sample(run)
        rubric = await grader.rubric(generator, frozen.question, sample)
        better, worse = await both(
            grader.marks(frozen.question, frozen.better, rubric, sample),
            grader.marks(frozen.question, frozen.worse, rubric, sample),
        )
        return better.score - worse.score


def _row(tie: NearTie, split: Split, before: float | None = None, after: float | None = None) -> TieRow:
    found = tie.preference
    first, second = (found.better, found.worse) if found else tie.answers
    return TieRow(
        split=split, question_id=tie.question.id, usable=found is not None, first=first, second=second,
        reason=found.reason if found else "", margin_before=before, margin_after=after, calls=list(tie.calls),
    )  # fmt: skip
