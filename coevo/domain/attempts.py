"""Self-correction, after SCoRe: which part of a skill a step evolves, and what that part is rewarded for."""

from dataclasses import dataclass, replace

from coevo.domain.rubric import Marks, Rollout
from coevo.domain.skill import Part
from coevo.domain.task import Loop

VOTERS = range(3, 10)  # first attempts in the control of equal tokens; two could only tie


@dataclass(frozen=True)
class Stages:
    """Stage one freezes the main part. In stage two the parts take turns. With one attempt there are no stages."""

    loop: Loop
    attempts: int

    @property
    def main_thaws_at(self) -> int:
        return 1 if self.attempts == 1 else self.loop.stage_one + 1

    def part(self, step: int) -> Part:
        since = step - self.main_thaws_at
        return "revision" if self.attempts > 1 and (since < 0 or since % 2) else "main"

    def credited(self, rollout: Rollout, part: Part, step: int) -> Rollout:
        """The main part answers for the first attempt alone, so that a bad one can never earn it the bonus."""
        if rollout.first is None:
            return rollout
        if part == "main":
            return rollout.first
        if step < self.main_thaws_at or not rollout.marks:
            return rollout
        return _with_bonus(rollout, rollout.first, self.loop.progress_bonus)


def _with_bonus(second: Rollout, first: Rollout, bonus: float) -> Rollout:
    """r2 + bonus * (r2 - r1), divided by 1 + bonus, so that a point gained on the second attempt stays a point."""
    if not first.marks:
        return replace(second, marks=None, problem=first.problem)
    pairs = zip(second.grades, first.grades, strict=True)
    grades = [replace(new, value=new.value - bonus / (1 + bonus) * old.value) for new, old in pairs]
    return replace(second, marks=Marks.of(grades))
