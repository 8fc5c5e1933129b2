"""Comparing any skills, and built-in controls, on any questions and any model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coevo.domain.errors import CoevoError, InputError, nearest
from coevo.domain.events import Event, Listener
from coevo.domain.report import MeasureName, Report
from coevo.domain.splits import Placed, one_split, unrelated
from coevo.domain.statistics import ALPHA, Comparison
from coevo.domain.task import Role
from coevo.domain.text import is_chinese, length, padded
from coevo.operations.results import placed_questions, version_of
from coevo.operations.setup import Setup
from coevo.services.materials import read_skill
from coevo.services.store.calls import Spend
from coevo.services.store.database import Store
from coevo.work.evaluation import Evaluation, has_gold
from coevo.work.flow import together
from coevo.work.prompts import Prompts
from coevo.work.solving import require_filled

CONTROLS = ("none", "description", "placebo")
SWAPPED = "swapped"
_MOST_QUESTIONS = 1000
_VERSION = re.compile(r"(?:([\w-]+):)?(final|v\d+)")


@dataclass(frozen=True)
class Evaluated:
    skill: str
    measure: MeasureName
    questions: int
    against: dict[str, Report]  # the skill against each rival
    swapped_rubrics: Comparison | None  # its answers under other questions' rubrics, against under their own
    spent: Spend


@dataclass(frozen=True)
class Contest:
    setup: Setup
    skills: dict[str, str]  # by name; the first is set against each of the others
    questions: Sequence[Placed]
    swap: bool


def prepare(names: Sequence[str], store: Path, run: str | None, task: Path | None, flags: Mapping[str, Any]) -> Contest:
    setup = Setup.find(store, run, task, flags)
    run, own_data = setup.run_id, flags.get("data") is not None
    if own_data and setup.task.data:
        setup = setup.reading(setup.task.data, flags)
    names = list(dict.fromkeys(names)) or ["final" if run else "seed"]
    if len(names) == 1:
        names += [name for name in ("seed", *CONTROLS, SWAPPED) if name != names[0]]
    if names[0] in (SWAPPED, "placebo"):
        raise InputError(f"'{names[0]}' is a control. Name the skill to test first.")
    first = _skill(names[0], "", setup, run, store)
    skills = {name: setup.materials.framed(_skill(name, first, setup, run, store)) for name in names if name != SWAPPED}
    others = [found[1] for name in names if (found := _VERSION.fullmatch(name)) and found[1]]
    questions = _questions(setup, others, store, own_data)
    for text in skills.values():
        require_filled(text, (placed.example.question for placed in questions), setup.task.variables)
    return Contest(setup, skills, questions, SWAPPED in names)


async def evaluate(contest: Contest, store: Path, listener: Listener) -> Evaluated:
    setup, examples = contest.setup, [placed.example for placed in contest.questions]
    gold = has_gold(examples, setup.task.loop.min_coverage)
    roles: list[Role] = (
        ["solver", "evaluator"] if gold and not setup.task.evaluator else ["solver", "generator", "evaluator"]
    )
    (name, text), *_ = contest.skills.items()
    async with setup.job(store, setup.job_id("eval"), listener, [*roles, "judge"], examples) as crew:
        crew = await crew.acquainted(text, examples)
        evaluation = Evaluation(crew, setup.generator, contest.questions)
        if evaluation.measure == "rubrics":
            generator = await crew.with_aspects(setup.generator, [example.question for example in examples])
            evaluation = replace(evaluation, generator=generator)
        listener(Event("stage", f"Answering and grading {len(examples)} questions with {len(contest.skills)} skills"))
        own, *others = await together(evaluation.rollouts(evaluation.contender(t)) for t in contest.skills.values())
        crew.journal.require_usable(patience=1)
        if not any(rollout.marks for rollout in own):
            raise CoevoError(f"No answer of {name} could be scored. The first problem: {own[0].problem}")
        rivals = dict(zip(list(contest.skills)[1:], others, strict=True))
        alpha = ALPHA / max(1, len(rivals))  # Bonferroni: one false win among all the rivals is as rare as against one
        reports = await together(
            evaluation.report((contest.skills[n], text), theirs, own, alpha) for n, theirs in rivals.items()
        )
        swapped = None
        if contest.swap and evaluation.measure not in ("gold", "rubrics"):
            listener(Event("notice", f"{SWAPPED} is left out, as this measure has no rubrics to swap."))
        elif contest.swap:
            mismatched = await evaluation.rollouts(evaluation.contender(text), shift=len(examples) // 2)
            swapped = evaluation.compare(mismatched, own, ALPHA)
        against = dict(zip(rivals, reports, strict=True))
        return Evaluated(name, evaluation.measure, len(examples), against, swapped, crew.journal.meter.spent)


def _questions(setup: Setup, other_runs: Sequence[str], store: Path, own_data: bool) -> list[Placed]:
    """A question that any of the runs learned from would flatter its skill."""
    placed: list[list[Placed]] = []
    if runs := list(filter(None, [setup.run_id, *other_runs])):
        with Store(store, read_only=True) as opened:
            placed = [placed_questions(opened, opened.run(run).run_id) for run in runs]
    seen = [p.example for of_run in placed for p in of_run if p.split != "test"]
    if setup.run_id and not own_data:
        test = [p for p in placed[0] if p.split == "test"]
        unseen = {example.question.id for example in unrelated([p.example for p in test], seen)}
        fresh = [p for p in test if p.example.question.id in unseen]
    else:
        own_size = None if setup.run_id else setup.task.splits.test  # a run's size is why more questions are brought
        fresh = one_split(setup.examples(), own_size or _MOST_QUESTIONS, setup.task.seed, excluding=seen)
    if not fresh:
        raise InputError("Every one of these questions was learned from, so none can test. Bring new ones with --data.")
    return fresh


def _skill(name: str, tested: str, setup: Setup, run: str | None, store: Path) -> str:
    description = setup.task.description
    if name == "placebo":
        filler = Prompts(setup.materials, description).text("placebo", chinese=is_chinese(description))
        return padded("", length(setup.materials.framed(tested)) - length(setup.materials.framed("")), filler)
    if name in (plain := {"none": "", "description": description, "seed": setup.materials.solver_seed}):
        return plain[name]
    if found := _VERSION.fullmatch(name):
        if not (found[1] or run):
            raise InputError(f"'{name}' is a version of a run. Name the run with --run.")
        with Store(store, read_only=True) as opened:
            row = opened.run(found[1] or run)
            version = row.progress["solver"] if found[2] == "final" else int(found[2][1:])
            return version_of(opened, row, "solver", version).text
    if not Path(name).exists():
        raise InputError(
            f"'{name}' is neither a file nor a version. {nearest(name, ['final', 'seed', *CONTROLS, SWAPPED])}"
        )
    return read_skill(Path(name))
