"""One optimiser's run: the endpoint that counts its tokens, and the skill that it would return at each moment."""

import time
from dataclasses import dataclass, field

from benchmarks.simulator import Simulator
from benchmarks.simulator.world import TACTIC
from coevo.resources import DATA
from coevo.services.materials import read_skill

SEED_SKILL = read_skill(DATA / "skills" / "solver")


@dataclass
class Track:
    endpoint: Simulator
    budget: int
    over_http: bool = False  # only where time is measured; otherwise the same replies come by a plain call
    points: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._started = time.monotonic()
        self._best = ""
        self.would_return(SEED_SKILL)

    @property
    def tokens(self) -> int:
        return self.endpoint.tokens.total()

    def would_return(self, skill: str) -> None:
        if skill == self._best or self.tokens > self.budget:
            return
        self._best, truth = skill, self.endpoint.world.truth
        edits = [found[0] for found in TACTIC.finditer(skill)]
        self.points.append(
            {
                "tokens": self.tokens,
                "seconds": time.monotonic() - self._started,
                "gain": 100 * (truth(skill) - truth(SEED_SKILL)),
                "edits": len(edits),
                "useless": sum(truth(skill) <= truth(skill.replace(f"{edit},", "")) + 1e-9 for edit in edits),
            }
        )
