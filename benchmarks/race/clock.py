"""Seconds to reach tuned GEPA's final quality, at 100 ms latency and 64 in flight: python -m benchmarks.race.clock"""

from statistics import fmean

from benchmarks.race.__main__ import entrants
from benchmarks.race.runner import Entry, run_all
from benchmarks.race.worlds import REPORTED, SMALL

LATENCY = 0.1


def timed(name: str, optimiser: str, settings: dict[str, object], budget: int) -> None:
    """The time is that of the last change to the skill, so a rival is not charged for its fruitless end."""
    entries = (Entry(optimiser, settings, world, seed, budget, LATENCY) for seed, world in enumerate(REPORTED.values()))
    last = [points[-1] for points in run_all(entries)]
    print(f"{name:36} gain {fmean(p['gain'] for p in last):4.1f} after {fmean(p['seconds'] for p in last):5.1f} s")


if __name__ == "__main__":
    print("Simulated, over HTTP; one seed of each world.")
    _, tuned = entrants(SMALL)["GEPA"]
    timed("GEPA, 1M tokens", "gepa", tuned, SMALL)
    timed("GEPA, 1M tokens, 4 proposals at once", "gepa", tuned | {"proposals": 4}, SMALL)
    for budget in (SMALL // 2, SMALL):
        timed(f"coevo, {budget / 1e6:g}M tokens", "coevo", {}, budget)
