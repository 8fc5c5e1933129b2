"""A typical request of each kind. They try the templates before a run spends anything, and size the first estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from coevo.domain.audits import Adequacy, Preference
from coevo.domain.edits import Edit
from coevo.domain.gold import GoldItem
from coevo.domain.question import Example
from coevo.domain.rubric import Answer, Criterion, Grade, Marks, Rollout
from coevo.domain.skill import parse_generator
from coevo.domain.task import Task
from coevo.domain.text import rough_tokens
from coevo.services.materials import Materials
from coevo.work.asking import ROOM
from coevo.work.gold import COVERAGE_BATCH
from coevo.work.grading import standing_criteria
from coevo.work.prompts import Prompts
from coevo.work.rewriting import MOST_SHOWN
from coevo.work.rubrics import ASPECT_EXAMPLES

ANSWER_TOKENS = 300
_LINE = 22  # tokens in a criterion, an aspect or a piece of evidence


@dataclass(frozen=True)
class Size:
    prompt: float
    completion: float


def answer_tokens(task: Task) -> int:
    return min(ANSWER_TOKENS, task.model_for("solver").max_tokens or ANSWER_TOKENS)


def typical_criteria(task: Task) -> int:
    return (min(task.loop.min_criteria, task.loop.max_criteria) + 3 * task.loop.max_criteria + 2) // 4


def typical_sizes(task: Task, materials: Materials, examples: Sequence[Example], answer: int) -> dict[str, Size]:
    """By purpose. `answer` is the length of an answer in tokens."""
    prompts = Prompts(materials, task.description)
    mean = fmean(len(e.question.text + e.question.context) for e in examples)
    example = min(examples, key=lambda e: abs(len(e.question.text + e.question.context) - mean))
    sizes = {
        purpose: Size(sum(rough_tokens(m["content"]) + 4 for m in prompts.messages(purpose, **values)), completion)
        for purpose, (values, completion) in _requests(task, materials, example, answer).items()
    }
    # Halfway through the run. In a shared trial an answer's skill also holds half of the edits on trial.
    loop, steps = task.loop, task.budget.steps
    edits = (
        min(loop.max_edits * steps, loop.trial_width + steps) / 2 if loop.shares_trials else loop.max_edits * steps / 4
    )
    grown_skill = rough_tokens(materials.solver_seed) + min(edits * 1.7 * _LINE, loop.max_growth)
    reread = (materials.attempts - 1) * answer / 2  # every other call is a second attempt, which reads the first
    return sizes | {"answer": Size(grown_skill + rough_tokens(example.question.text) + reread + 8, answer)}


def _text(tokens: int) -> str:
    return "The " * tokens


def _requests(task: Task, materials: Materials, example: Example, tokens: int) -> dict[str, tuple[dict[str, Any], int]]:
    loop, question, answer, line = task.loop, example.question, _text(tokens), _text(_LINE)
    generator, aspects = parse_generator(materials.generator_seed), (loop.min_aspects + loop.max_aspects) // 2
    for n in range(0 if generator.aspects else aspects):
        generator = generator.with_bullet(f"a{100 + n}", line)
    standing = standing_criteria(task, materials.guards)
    rubric = (*(Criterion(f"c{n}", line, 2, "a1") for n in range(typical_criteria(task))), *standing)
    failure = Rollout(question, Answer(answer), Marks.of([Grade(c, n % 2, line) for n, c in enumerate(rubric)]))
    failure = replace(
        failure, first=failure if materials.attempts > 1 else None, better=answer * bool(materials.schema)
    )
    items = (example.gold and example.gold.items) or (GoldItem(line),)
    graded = {"question": question, "answer": answer, "reference": example.reference}
    pair = {"question": question, "first": answer, "second": answer}
    rewriting = {
        "rejected": [Edit("add", line, _text(2 * _LINE), refused="rejected")] * loop.max_edits,
        "on_trial": [], "statuses": {"p1": "seed"} if loop.show_statuses else {},
        "spare": loop.max_growth, "most": loop.max_edits, "add_only": loop.add_only, "room": ROOM,
    }  # fmt: skip
    solver = {
        "skill": materials.seed_skill,
        "aspects": {a.id: a.body for a in generator.aspects},
        "failures": [failure] * min(loop.batch, MOST_SHOWN),
        "weakest": rubric,
        "first_prompt": materials.solver_seed if materials.attempts > 1 else None,
        "extracting": bool(materials.schema),
    }
    findings = {
        "generator": generator,
        "audits": [Adequacy(question, rubric, 0.5, line * 3, line, line)] * min(loop.batch, MOST_SHOWN),
        "pairs": [Preference(question, answer, answer, line)] * min(loop.batch // 2 + 1, MOST_SHOWN // 2),
        "standing": standing,
        "max_criteria": loop.max_criteria,
        "max_aspects": loop.max_aspects,
    }
    bounds = {"fewest": loop.min_criteria, "most": loop.max_criteria}
    entry, edits = _LINE + 12, loop.max_edits * 4 * _LINE  # a line inside its JSON
    return {
        "aspects": (
            {"questions": [question] * ASPECT_EXAMPLES, "room": ROOM // 2, "standing": standing, **bounds},
            aspects * _LINE,
        ),
        "rubric": (
            {"generator": generator, "question": question, "standing": standing, **bounds},
            typical_criteria(task) * entry,
        ),
        "judge": (graded | {"criteria": rubric}, len(rubric) * entry),
        "criterion": (graded | {"criterion": line}, 1),
        "structural_audit": ({"question": question, "criteria": rubric}, 6 * _LINE),
        "preference": (pair, 3 * _LINE),
        "preference_token": (pair, 1),
        "rewrite_solver": (rewriting | solver, edits),
        "rewrite_generator": (rewriting | findings, edits),
        "gold_criterion": ({"question": question, "answer": answer, "item": items[0]}, 3 * _LINE),
        "gold_writing": ({"question": question, "answer": answer, "item": items[0]}, 5 * _LINE),
        "gold_coverage": ({"answer": answer, "items": items[:COVERAGE_BATCH]}, len(items[:COVERAGE_BATCH]) * entry),
        "gold_creative": ({"question": question, "answer": answer, "items": items}, 18 * _LINE),
        "gold_medical": (graded | {"items": items, "category": "MK"}, 5 * _LINE),
        "agreement": ({"question": question, "items": items, "criteria": rubric}, 2 * len(rubric) * _LINE),
        "reask": ({"problem": line}, 0),
        "length_control": ({"words": tokens, "chinese": False}, 0),
    }
