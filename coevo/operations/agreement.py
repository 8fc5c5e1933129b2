"""How well generated rubrics agree with gold ones, under the seed generator and the final one."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from coevo.domain.events import Listener
from coevo.domain.gold import Gold
from coevo.domain.question import Question
from coevo.domain.skill import Skill
from coevo.graph.history import History
from coevo.operations.plan import Plan
from coevo.operations.results import Result
from coevo.work.crew import Crew
from coevo.work.flow import or_none, together
from coevo.work.gold import GoldJudge

_MOST_QUESTIONS = 30


@dataclass(frozen=True)
class Agreement:
    precision: float
    recall: float
    f1: float


async def agreement(
    plans: list[Plan], runs: list[Result], store: Path, listener: Listener
) -> tuple[Agreement | None, Agreement | None]:
    found: tuple[list[tuple[float, float]], ...] = [], []
    for plan, run in zip(plans, runs, strict=True):
        test = [p.example for p in plan.placed if p.split == "test"]
        golden = [(e.question, e.gold) for e in test if e.gold and e.gold.items][:_MOST_QUESTIONS]
        if not golden or not (run.report and run.report.measure == "gold"):
            continue
        async with plan.setup.job(store, plan.setup.job_id("agreement"), listener, ["generator", "evaluator"]) as crew:
            versions = History(crew.journal.log.store, run.run_id).versions["generator"]
            for side, generator in zip(found, (versions[0], versions[run.generator_version]), strict=True):
                side += filter(None, await together(or_none(_match(crew, generator, *item)) for item in golden))
    before, after = map(_pooled, found)
    return before, after


async def _match(crew: Crew, generator: Skill, question: Question, gold: Gold) -> tuple[float, float]:
    written = await crew.rubric_writer.write(generator, question, 0)
    return await GoldJudge(crew.asker("evaluator")).agreement(question, gold, written)


def _pooled(matches: list[tuple[float, float]]) -> Agreement | None:
    if not matches:
        return None
    precision, recall = (fmean(side) for side in zip(*matches, strict=True))
    return Agreement(precision, recall, 2 * precision * recall / (precision + recall) if precision + recall else 0.0)
