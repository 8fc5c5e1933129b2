"""Whether a second attempt helps: what it fixes and breaks, and a control that spends as much without revising."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from statistics import fmean
from typing import TYPE_CHECKING

from coevo.domain.attempts import VOTERS
from coevo.domain.question import Question
from coevo.domain.report import Attempts, Correction, Objection, cost_change
from coevo.domain.rubric import Answer, Case, Rollout, score
from coevo.domain.skill import parts_of
from coevo.domain.statistics import Comparison
from coevo.domain.text import likeness, words
from coevo.work.flow import or_none, together

if TYPE_CHECKING:
    from coevo.work.evaluation import Contender, Evaluation

_SAME = 0.95  # the likeness from which two answers count as one
_COPYING = 0.05  # the share of changed answers under which revising has collapsed
_VOTER_STRIDE = 1_000  # keeps a voter's sample number clear of the others that a test question gets

_ONLY_LESS_HARM = Objection(
    "the score rose, but not clearly above that of the old skill's first attempt",
    "The gain may only undo harm that the old revision did. One attempt with the old prompt is as good, and cheaper.",
)


@dataclass(frozen=True)
class Study:
    evaluation: "Evaluation"
    alpha: float

    async def correction(self, skill: str, before: Sequence[Rollout], after: Sequence[Rollout]) -> Correction | None:
        if not (attempts := self._attempts(after)):
            return None
        votes = await self.evaluation.rollouts(self._vote(skill))
        control = self.evaluation.compare(votes, after, self.alpha)
        tokens = cost_change("tokens", votes, after, lambda answer: answer.tokens)
        longer = await self._only_longer(skill, after, after, attempts.comparison)
        return Correction(self._attempts(before), attempts, control, tokens, longer)

    async def veto(self, old_skill: str, before: Sequence[Rollout], after: Sequence[Rollout]) -> Objection | None:
        """A revision that harms is easy to beat, and its user could simply have left it out."""
        if not any(rollout.first for rollout in before):
            return None
        found = self.evaluation.compare(_firsts(before), after, self.alpha)
        beaten = found.verdict == "improved" and not await self._only_longer(old_skill, before, after, found)
        return None if beaten else _ONLY_LESS_HARM

    async def _only_longer(
        self, skill: str, its_own: Sequence[Rollout], after: Sequence[Rollout], found: Comparison
    ) -> bool:
        """Whether a lead over a skill's first attempts is gone once they are as long."""
        control = await self.evaluation.length_control(parts_of(skill)["main"], _firsts(its_own), after, found)
        return control is not None and control.verdict != "improved"

    def _attempts(self, rollouts: Sequence[Rollout]) -> Attempts | None:
        pairs = [(r.first, r) for r in rollouts if r.first and r.first.marks and r.marks]
        if not pairs:
            return None
        changed = fmean(self._changed(first, second) for first, second in pairs)
        return Attempts(
            self.evaluation.compare(_firsts(rollouts), rollouts, self.alpha),
            wrong_to_right=fmean(_gained(first, second) for first, second in pairs),
            right_to_wrong=fmean(_gained(second, first) for first, second in pairs),
            changed=changed,
            copying=changed < _COPYING,
        )

    def _changed(self, first: Rollout, second: Rollout) -> bool:
        """One word is a change if it moves the score."""
        alike = likeness(self._gist(first.question, first.answer), self._gist(second.question, second.answer))
        return alike < (_SAME if first.score == second.score else 1)

    def _gist(self, question: Question, answer: str) -> Counter[str]:
        """An answer's words; or, under the exact-answer judge, its final answer alone."""
        crew = self.evaluation.crew
        judge = crew.functions.roles.get("evaluator") or crew.functions.roles.get("judge")
        if judge and judge.check and judge.check.gist:
            case = Case(question, answer, reference=crew.references.get(question.id, ""))
            return Counter(filter(None, [judge.check.gist(case)]))
        return Counter(words(answer))

    def _vote(self, skill: str) -> "Contender":
        """First attempts, until they cost at least what the two attempts did. The one most like the others wins."""
        solve, first_prompt = self.evaluation.crew.solve, parts_of(skill)["main"]
        varies = self.evaluation.crew.task.model_for("solver").temperature != 0  # or more samples would buy nothing

        async def answer(question: Question, sample: int) -> Answer:
            revised = await solve(skill, question, sample)
            first = revised.first or revised
            count = min(max(ceil(revised.tokens / max(1, first.tokens)), VOTERS[0]), VOTERS[-1]) if varies else 1
            more = (or_none(solve(first_prompt, question, sample + n * _VOTER_STRIDE)) for n in range(1, count))
            voters = [first, *filter(None, await together(more))]
            gists = [self._gist(question, voter.text) for voter in voters]
            support = [sum(likeness(gist, other) for other in gists if other) for gist in gists]
            winner = voters.pop(support.index(max(support)))
            return winner.having_paid_for(voters)

        return answer


def notes(found: Correction) -> list[str]:
    attempts = found.after
    if attempts.copying:
        return ["The second attempt has collapsed into copying the first. One attempt does as well for less."]
    if attempts.comparison.verdict == "worse":
        return ["The second attempt does harm. Use the first prompt alone: coevo export --part main."]
    if attempts.comparison.verdict != "improved":
        return ["The second attempt is not shown to help. The first prompt alone may do as well for less."]
    if found.only_longer:
        return ["The second attempt scores higher, but not clearly above a first attempt of the same length."]
    if found.control.verdict != "improved":
        return ["The second attempt helps, but not clearly more than a vote among first attempts for the same tokens."]
    return []


def _firsts(rollouts: Sequence[Rollout]) -> list[Rollout]:
    return [rollout.first or Rollout(rollout.question) for rollout in rollouts]


def _gained(old: Rollout, new: Rollout) -> float:
    """The share of the rubric's weight that `new` has and `old` lacks."""
    had = {grade.criterion: grade.value for grade in old.grades}
    return score([replace(g, value=max(0.0, g.value - had.get(g.criterion, g.value))) for g in new.grades])
