"""Finds each rival's best settings for each budget, on the tuning worlds: python -m benchmarks.race.tune"""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.race.runner import Entry, at, run_all
from benchmarks.race.worlds import LARGE, SMALL, TUNING

TUNED = Path(__file__).with_name("tuned.json")

# The first value of each setting is where the search starts.
_PAPER = {"max_edits": [12, 3, 6], "validation": [16, 8, 32], "epsilon": [0.02, 0.0, 0.05], "batch": [8, 2]}
GRIDS: dict[str, dict[str, list[Any]]] = {
    "gepa": {"edits": [6, 1, 3, 12], "validation": [32, 8, 16, 64], "batch": [8, 3, 16]},
    "solver-only": _PAPER,
    "decoevo": {**_PAPER, "audited": [4, 12]},
}
SEEDS = {"gepa": 6, "solver-only": 2, "decoevo": 2}  # as many as each one's speed allows


def mean_gain(optimiser: str, settings: dict[str, Any], budget: int) -> float:
    seeds = range(100, 100 + SEEDS[optimiser] * (2 if budget == SMALL else 1))
    runs = run_all(Entry(optimiser, settings, world, seed, budget) for world in TUNING.values() for seed in seeds)
    gain = fmean(at(points, budget)["gain"] for points in runs)
    print(f"{optimiser} at {budget:,}: {gain:+.2f} with {settings}", flush=True)
    return gain


def best_settings(optimiser: str, budget: int) -> dict[str, Any]:
    """One setting at a time, keeping each that is better."""
    best = {name: values[0] for name, values in GRIDS[optimiser].items()}
    for name, values in GRIDS[optimiser].items():
        best = max((best | {name: value} for value in values), key=lambda s: mean_gain(optimiser, s, budget))
    return best


if __name__ == "__main__":
    tuned = {name: {budget: best_settings(name, budget) for budget in (SMALL, LARGE)} for name in GRIDS}
    TUNED.write_text(json.dumps(tuned, indent=2) + "\n", encoding="utf-8")
