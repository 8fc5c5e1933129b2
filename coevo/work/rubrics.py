"""The generator at work: aspects at the start, then a rubric for each question."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from coevo.domain.question import Question
from coevo.domain.rubric import Criterion, Rubric
from coevo.domain.skill import Skill
from coevo.domain.task import Loop
from coevo.services.trail import note, trail
from coevo.work.asking import Asker, shrinking
from coevo.work.schemas import TEXT, array, one_of, record, whole

ASPECT_EXAMPLES = 6
_REMEMBERED = 512


@dataclass(frozen=True)
class RubricWriter:
    asker: Asker
    loop: Loop
    standing: Rubric  # what every rubric has besides
    _recent: dict[tuple[str, str, str, int], tuple[Rubric, set[str]]] = field(default_factory=dict)

    async def with_aspects(self, generator: Skill, questions: Sequence[Question]) -> Skill:
        fewest = min(self.loop.min_aspects, self.loop.max_aspects)
        most = fewest if self.loop.add_only else self.loop.max_aspects  # where none can be replaced, room must be left
        schema = record(aspects=array(TEXT, fewest, most))
        examples = list(questions[:ASPECT_EXAMPLES])
        reply = await shrinking(
            lambda fewer, room: self.asker.json(
                "aspects",
                schema,
                0,
                questions=fewer(examples),
                room=room // 2,
                standing=self.standing,
                fewest=fewest,
                most=most,
            )
        )
        for aspect in filter(None, dict.fromkeys(" ".join(text.split()) for text in reply["aspects"][:most])):
            generator = generator.with_bullet(f"a{generator.last_number + 1}", aspect)
        return generator

    async def write(self, generator: Skill, question: Question, sample: int) -> Rubric:
        """Every answer to a question needs its rubric. The journal has it, but finding it there costs a rendering."""
        key = generator.text, question.text, question.context, sample
        if key not in self._recent:
            with trail() as calls:
                written = await self._write(generator, question, sample)
            if len(self._recent) >= _REMEMBERED:
                del self._recent[next(iter(self._recent))]
            self._recent[key] = written, calls
        written, calls = self._recent[key]
        note(*calls)
        return written

    async def _write(self, generator: Skill, question: Question, sample: int) -> Rubric:
        fewest, most = min(self.loop.min_criteria, self.loop.max_criteria), self.loop.max_criteria
        item = record(aspect=one_of([*(a.id for a in generator.aspects), "other"]), text=TEXT, weight=whole(1, 3))
        reply = await self.asker.json(
            "rubric", record(criteria=array(item, fewest, most)), sample,
            generator=generator, question=question, standing=self.standing, fewest=fewest, most=most,
        )  # fmt: skip
        distinct = {" ".join(item["text"].split()): item for item in reply["criteria"][:most]}
        return tuple(
            Criterion(f"c{n}", text, item["weight"], item["aspect"])
            for n, (text, item) in enumerate(distinct.items(), 1)
        )
