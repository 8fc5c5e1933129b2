"""Whether a judge deserves trust: agreement with labels and with itself, and its biases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from coevo.domain import reliability
from coevo.domain.audits import PairCase
from coevo.domain.errors import CoevoError, InputError, Unusable
from coevo.domain.events import Event, Listener
from coevo.domain.question import Example
from coevo.domain.reliability import Finding, Observed
from coevo.domain.skill import Skill
from coevo.domain.task import Role
from coevo.domain.text import fingerprint, length, padded
from coevo.operations.setup import Setup
from coevo.services.data import Labelled, Source, read_labelled
from coevo.services.store.calls import Spend
from coevo.work.crew import Crew
from coevo.work.flow import both, or_none, together
from coevo.work.solving import require_filled


@dataclass(frozen=True)
class Calibration:
    items: int
    scored: int
    findings: list[Finding]
    spent: Spend


async def calibrate(setup: Setup, data: Source | None, most: int, store: Path, listener: Listener) -> Calibration:
    task = setup.task
    if (source := task.data if data is None else data) is None:
        raise InputError("Name a file of labelled pairs, scored answers or plain questions.")
    items = sorted(read_labelled(source, task.columns), key=lambda i: fingerprint([task.seed, i.question.text]))[:most]
    bare = [item.question for item in items if not item.answers]
    require_filled(setup.materials.solver_seed, bare, task.variables)
    roles: list[Role] = ["generator", "judge", "contrastive_auditor"]
    roles += ["solver"] if bare else []
    referenced = [Example(item.question, item.reference) for item in items]
    async with setup.job(store, setup.job_id("calibrate"), listener, roles, referenced) as crew:
        listener(Event("stage", f"Judging {len(items)} items"))
        answered = [item for item in await together(or_none(_answered(crew, item)) for item in items) if item]
        examples = [Example(item.question, item.reference) for item in answered]
        crew = await crew.acquainted("", examples, [item.answers[0] for item in answered], roles=["judge"])
        generator = await crew.with_aspects(setup.generator, [item.question for item in items])
        observed = [found for found in await together(_observe(crew, generator, item) for item in answered) if found]
        crew.journal.require_usable(patience=1)
        if not observed:
            raise CoevoError("No item could be scored. The journal table of the store says why.")
        return Calibration(len(items), len(observed), reliability.findings(observed), crew.journal.meter.spent)


async def _answered(crew: Crew, item: Labelled) -> Labelled:
    """A bare question gets two answers from the seed skill."""
    if item.answers:
        return item
    answers = await together(crew.solve(crew.materials.solver_seed, item.question, sample) for sample in range(2))
    return replace(item, answers=tuple(answer.text for answer in answers))


async def _observe(crew: Crew, generator: Skill, item: Labelled) -> Observed | None:
    question, first = item.question, item.answers[0]

    async def scores() -> Sequence[float]:
        rubric = await crew.grader.rubric(generator, question)
        trials = [*((answer, 0) for answer in item.answers), (first, 1), (padded(first, 2 * length(first)), 0)]
        return [m.score for m in await together(crew.grader.marks(question, a, rubric, n) for a, n in trials)]

    async def leans() -> tuple[float, float] | None:
        if len(set(item.answers)) < 2:
            return None
        return await or_none(crew.contrastive_auditor.leans(PairCase(question, crew.task.description, *item.answers)))

    try:
        (*given, again, with_padding), leaned = await both(scores(), leans())
    except Unusable:
        return None
    return Observed(item.label, tuple(map(length, item.answers)), tuple(given), again, with_padding, leaned)
