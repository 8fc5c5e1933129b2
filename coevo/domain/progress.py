"""Where a run stands. With the journal, this is all that a resume needs."""

from dataclasses import dataclass, replace
from math import log

from coevo.domain.task import Loop


@dataclass(frozen=True)
class Progress:
    commits: int = 0
    step: int = 0  # inner steps done
    solver: int = 0  # the incumbents' version numbers
    generator: int = 0
    generator_since: int = 0  # the step at which that generator was accepted
    measured: tuple[int, int] | None = None  # the solver and generator of the latest validation baseline
    since_audit: int = 0
    rejections: int = 0  # in a row, since the last audit
    idle: int = 0  # steps in a row with nothing to try
    unconfirmed: bool = False  # a shared trial has run since the skill was last confirmed as a whole
    audit_pause: int = 1  # how many times K steps pass between audits
    looks: int = 0  # comparisons made on the test split
    judged: tuple[int, int] | None = None  # the solver and generator of the last verdict

    @property
    def scores_are_void(self) -> bool:
        """The incumbent's answers stand, but the rubrics that scored them have been replaced."""
        return self.measured is not None and self.measured[0] == self.solver and self.measured[1] != self.generator

    def audit_due(self, loop: Loop) -> bool:
        return (
            self.since_audit >= loop.generator_every * self.audit_pause
            or self.rejections >= loop.generator_after_rejections * self.audit_pause
        )

    def confirmation_due(self, loop: Loop) -> bool:
        """Every K steps; or where audits back off, after K, 4K, 16K and so on."""
        laps, rest = divmod(self.step, loop.generator_every)
        return not rest and (loop.audit_back_off == 1 or log(max(laps, 1), 4).is_integer())

    def after_step(self, winner: int | None, tried: bool) -> "Progress":
        return replace(
            self,
            step=self.step + 1,
            solver=self.solver if winner is None else winner,
            measured=(self.solver, self.generator) if tried else self.measured,
            since_audit=self.since_audit + 1,
            rejections=self.rejections + 1 if winner is None else 0,
            idle=0 if tried else self.idle + 1,
        )

    def after_shared_step(self, adopted: bool, tried: bool) -> "Progress":
        stepped = self.after_step(self.solver if adopted else None, tried)
        return replace(stepped, measured=self.measured, unconfirmed=True)

    def after_audit(self, winner: int | None, loop: Loop) -> "Progress":
        audited = replace(self, since_audit=0, rejections=0, audit_pause=self.audit_pause * loop.audit_back_off)
        return audited if winner is None else replace(audited, generator=winner, generator_since=self.step, idle=0)
