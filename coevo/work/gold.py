"""Grading against gold rubrics, by each benchmark's own protocol. Only the evaluator comes here."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from statistics import fmean

from coevo.domain.errors import Unusable
from coevo.domain.gold import Gold, GoldItem, gold_score, usable
from coevo.domain.question import Example, Question
from coevo.domain.rubric import Answer, Criterion, Grade, Marks, Rubric
from coevo.work.asking import Asker
from coevo.work.flow import or_none, together
from coevo.work.schemas import BOOLEAN, NOTE, any_of, one_of, record, whole

Answerer = Callable[[int], Awaitable[Answer]]  # answers one question, given a sample number
Rated = tuple[GoldItem, float, str]

_COVERAGE = {"Not at all": 0.0, "Barely": 0.25, "Moderately": 0.5, "Mostly": 0.75, "Completely": 1.0}
COVERAGE_BATCH = 8
_SHORTEST_PIECE = 500  # characters, in Creative Writing
RUNS = 3  # LLMEval-Med's answers to a question, and Creative Writing's tries at a piece


@dataclass(frozen=True)
class GoldJudge:
    asker: Asker

    async def grade(self, example: Example, gold: Gold, attempt: Answerer) -> tuple[Answer, Marks]:
        question = Question.of(gold.judged_question) if gold.judged_question else example.question
        if gold.protocol == "llmeval-med":
            return await self._medical(question, example.reference, gold, attempt)
        if not any(item.points > 0 for item in gold.items) and gold.protocol == "healthbench":
            raise Unusable("no criterion of its gold rubric has positive points")
        answer = await (_long_enough(attempt) if gold.protocol == "creative-writing" else attempt(0))
        rate = {
            "checklist": self._met_or_not,
            "healthbench": self._met_or_not,
            "writingbench": self._banded,
            "creative-writing": self._critique,
            "researchqa": self._coverage,
        }[gold.protocol]
        rated = await rate(question, answer.text, gold.items)
        total = gold_score(replace(gold, items=tuple(item for item, _, _ in rated)), [value for _, value, _ in rated])
        ids = dict(zip(gold.items, gold_criteria(gold), strict=True))
        grades = (Grade(ids[item], value if item.points > 0 else 1 - value, why) for item, value, why in rated)
        return answer, Marks(total, tuple(grades))

    async def _met_or_not(self, question: Question, answer: str, items: tuple[GoldItem, ...]) -> list[Rated]:
        schema = record(explanation=NOTE, criteria_met=BOOLEAN)
        found = await together(
            self.asker.json("gold_criterion", schema, 0, question=question, answer=answer, item=item) for item in items
        )
        return [(item, float(f["criteria_met"]), f["explanation"]) for item, f in zip(items, found, strict=True)]

    async def _banded(self, question: Question, answer: str, items: tuple[GoldItem, ...]) -> list[Rated]:
        schema = record(reason=NOTE, score=whole(1, 10))
        found = await together(
            self.asker.json("gold_writing", schema, 0, question=question, answer=answer, item=item) for item in items
        )
        return [(item, f["score"] / 10, f["reason"]) for item, f in zip(items, found, strict=True)]

    async def _critique(self, question: Question, answer: str, items: tuple[GoldItem, ...]) -> list[Rated]:
        named = _by_id(items)
        schema = record(analysis=NOTE, **dict.fromkeys(named, any_of([whole(0, 20), {"type": "null"}])))
        found = await self.asker.json("gold_creative", schema, 0, question=question, answer=answer, items=items)
        if all(found[id] is None for id in named):
            raise Unusable("the evaluator found no criterion that applies")
        return [(item, found[id] / 20, "") for id, item in named.items() if found[id] is not None]

    async def _coverage(self, question: Question, answer: str, items: tuple[GoldItem, ...]) -> list[Rated]:
        async def rate(batch: tuple[GoldItem, ...]) -> list[Rated]:
            schema = record(**dict.fromkeys(_by_id(batch), record(evidence=NOTE, coverage=one_of(_COVERAGE))))
            found = await self.asker.json("gold_coverage", schema, 0, answer=answer, items=batch)
            return [
                (item, _COVERAGE[found[id]["coverage"]], found[id]["evidence"]) for id, item in _by_id(batch).items()
            ]

        batches = await together(rate(items[n : n + COVERAGE_BATCH]) for n in range(0, len(items), COVERAGE_BATCH))
        return [rated for batch in batches for rated in batch]

    async def _medical(self, question: Question, reference: str, gold: Gold, attempt: Answerer) -> tuple[Answer, Marks]:
        async def run(sample: int) -> tuple[Answer, int, str]:
            answer = await attempt(sample)
            found = await self.asker.json(
                "gold_medical", record(reason=NOTE, score=whole(1, 5)), sample,
                question=question, answer=answer.text, reference=reference, items=gold.items, category=gold.category,
            )  # fmt: skip
            return answer, found["score"], found["reason"]

        runs = [found for found in await together(or_none(run(sample)) for sample in range(RUNS)) if found]
        if not runs:
            raise Unusable(f"none of the {RUNS} answers got a valid rating")
        ratings = [rating for _, rating, _ in runs]
        grade = Grade(Criterion("g1", "Overall rating", aspect=gold.category), (fmean(ratings) - 1) / 4, runs[0][2])
        return runs[0][0], Marks(float(usable(ratings)), (grade,))

    async def agreement(self, question: Question, gold: Gold, written: Rubric) -> tuple[float, float]:
        """The precision and the recall of generated criteria, against the gold items."""
        golden, generated = list(_by_id(gold.items)), [c.id for c in written]
        schema = record(**dict.fromkeys(golden + generated, record(reason=NOTE, matched=BOOLEAN)))
        found = await self.asker.json("agreement", schema, 0, question=question, items=gold.items, criteria=written)
        return fmean(found[id]["matched"] for id in generated), fmean(found[id]["matched"] for id in golden)


def gold_criteria(gold: Gold) -> Rubric:
    def aspect(item: GoldItem) -> str:
        axes = [tag.removeprefix("axis:") for tag in item.tags if tag.startswith("axis:") or ":" not in tag]
        return item.text if gold.protocol == "creative-writing" else next(iter(axes), gold.category or "other")

    return tuple(
        Criterion(id, item.text if item.points > 0 else f"Avoids: {item.text}", abs(item.points), aspect(item))
        for id, item in _by_id(gold.items).items()
    )


def _by_id(items: tuple[GoldItem, ...]) -> dict[str, GoldItem]:
    return {f"g{n}": item for n, item in enumerate(items, 1)}


async def _long_enough(attempt: Answerer) -> Answer:
    for sample in range(RUNS):
        if len((answer := await attempt(sample)).text.strip()) >= _SHORTEST_PIECE:
            return answer
    raise Unusable(f"the piece was under {_SHORTEST_PIECE} characters {RUNS} times")
