"""The train answers that the solver's rewriter learns from."""

from collections import defaultdict
from typing import TYPE_CHECKING

from coevo.domain.question import Question
from coevo.domain.report import Collapse
from coevo.domain.rubric import Rollout
from coevo.domain.skill import Skill
from coevo.graph.run import Run
from coevo.services.store.tables import RolloutRow
from coevo.work.flow import together

if TYPE_CHECKING:
    from coevo.extraction.schema import Schema


async def train_batch(run: Run, skill: Skill) -> list[Rollout]:
    """One answer to each question; in extraction, the worst of a group."""
    if schema := run.crew.materials.schema:
        return await _contrasting_samples(run, skill, schema)
    batch = await run.rollouts(run.batch(), skill, run.generator)
    run.keep_rollouts(batch, "train", run.progress.solver, run.progress.generator)
    return batch


async def _contrasting_samples(run: Run, skill: Skill, schema: "Schema") -> list[Rollout]:
    from coevo.extraction.events import read_labels
    from coevo.extraction.groups import contrasted

    async def group(question: Question) -> list[Rollout]:
        present = {event.type for event in read_labels(run.crew.references[question.id], schema)}
        samples = range(run.step * run.loop.group_size, (run.step + 1) * run.loop.group_size)
        seeds = {sample: f"{run.crew.task.seed} {question.id} {sample}" for sample in samples}
        skills = {n: schema.drawn(skill.text, present, run.loop.negative_schemas, seed) for n, seed in seeds.items()}
        return await together(run.crew.rollout(text, run.generator, question, n) for n, text in skills.items())

    groups = await together(map(group, run.batch()))
    for samples in groups:
        run.keep_rollouts(samples, "train", run.progress.solver, run.progress.generator)
    return list(map(contrasted, groups))


def collapse(run: Run) -> Collapse | None:
    """How many of the run's train groups showed no contrast."""
    if not run.crew.materials.schema:
        return None
    from coevo.extraction.groups import collapsed

    groups = defaultdict(list)
    for row in run.store.rows(RolloutRow, run_id=run.row.run_id, split="train"):
        if row.edits is None and row.score is not None:
            groups[row.step, row.question_id].append([grade["value"] for grade in row.grades])
    return Collapse(sum(map(collapsed, groups.values())), len(groups)) if groups else None
