"""The two audits of a generator. Each finds faults on the train split, and measures on generator validation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

from coevo.domain.audits import Adequacy, Findings, NearTie, PairCase, Preference, RubricCase, near_ties, resolution
from coevo.domain.errors import Unusable
from coevo.domain.paired import Pair, Paired
from coevo.domain.question import Question
from coevo.domain.skill import Skill
from coevo.domain.splits import Split
from coevo.graph.run import Run
from coevo.services.store.tables import AuditRow, TieRow, to_json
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
        found = await together(self._audit(run, run.generator, question, 0) for question in run.batch())
        self._keep(run, found, "train", run.progress.generator)
        return Findings(audits=tuple(filter(None, found)))

    async def objective(self, run: Run, candidate: Skill) -> Paired:
        questions, sample = run.questions["generator_validation"][: self.most], fresh_sample(run)
        before, after = await together(
            together(self._audit(run, generator, question, sample) for question in questions)
            for generator in (run.generator, candidate)
        )
        self._keep(run, before, "generator_validation", run.progress.generator)
        self._keep(run, after, "generator_validation", run.next_version("generator"))
        adequacies = ([found.adequacy if found else None for found in side] for side in (before, after))
        return Paired(Pair(n, old, new) for n, (old, new) in enumerate(zip(*adequacies, strict=True)))

    async def _audit(self, run: Run, generator: Skill, question: Question, sample: int) -> Adequacy | None:
        try:
            rubric = await run.crew.grader.rubric(generator, question, sample)
            return await run.crew.structural_auditor(RubricCase(question, run.crew.task.description, rubric), sample)
        except Unusable:
            return None

    def _keep(self, run: Run, audits: list[Adequacy | None], split: Split, generator: int) -> None:
        for a in filter(None, audits):
            run.keep(
                AuditRow(
                    split=split, question_id=a.question.id, generator_version=generator, rubric=to_json(a.rubric),
                    adequacy=a.adequacy, rationale=a.rationale, bad_answer=a.bad_answer, repair=a.repair,
                )
            )  # fmt: skip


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
            return tie, await together(or_none(self._margin(run, g, frozen)) for g in (run.generator, candidate))

        measured = await together(measure(question) for question in run.questions["generator_validation"][: self.most])
        pairs = []
        for tie, (old, new) in (found for of_question in measured for found in of_question):
            run.keep(_row(tie, "generator_validation", old, new))
            if tie.preference:
                resolved = (None if m is None else resolution(m, run.loop.tau) for m in (old, new))
                pairs.append(Pair(tie.question.id, *resolved))
        return Paired(pairs)

    async def _ties(self, run: Run, question: Question) -> list[NearTie]:
        async def prefer(answers: tuple[str, str]) -> NearTie:
            case = await self.case(run, question, answers)
            return NearTie(question, answers, await or_none(run.crew.contrastive_auditor.prefer(case)))

        rollouts = await together(
            run.crew.rollout(run.solver, run.generator, question, sample) for sample in range(run.loop.samples)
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
        reason=found.reason if found else "", margin_before=before, margin_after=after,
    )  # fmt: skip
