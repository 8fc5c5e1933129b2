"""The whole race, as a table and a plot: python -m benchmarks.race [--seeds N] [--plot FILE]"""

import argparse
import json
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.race.plot import draw
from benchmarks.race.runner import Entry, Points, at, run_all
from benchmarks.race.tune import TUNED
from benchmarks.race.worlds import LARGE, REPORTED, SMALL
from coevo.domain.statistics import mean_of

RIVALS = {"GEPA": "gepa", "solver-only": "solver-only", "decoevo": "decoevo"}
COEVO_BUDGETS = SMALL // 2, SMALL, LARGE // 2, LARGE
Runs = dict[str, list[Points]]  # by world, one for each seed


def entrants(budget: int) -> dict[str, tuple[str, dict[str, Any]]]:
    tuned = {name: found[str(budget)] for name, found in json.loads(TUNED.read_text("utf-8")).items()}
    return {
        "coevo": ("coevo", {}),
        **{name: (optimiser, tuned[optimiser]) for name, optimiser in RIVALS.items()},
        "GEPA, 3 edits": ("gepa", tuned["gepa"] | {"edits": 3}),
        "GEPA, true metric": ("gepa", tuned["gepa"] | {"true_metric": True}),
        "accept all": ("accept-all", {"edits": 3}),
    }


def race(optimiser: str, settings: dict[str, Any], budget: int, seeds: int) -> Runs:
    entries = (Entry(optimiser, settings, world, seed, budget) for world in REPORTED.values() for seed in range(seeds))
    found = run_all(entries)
    return {world: found[n * seeds : (n + 1) * seeds] for n, world in enumerate(REPORTED)}


def by_seed(runs: Runs, tokens: float, what: str = "gain") -> list[float]:
    """Each seed's mean over the worlds."""
    return [fmean(at(points, tokens)[what] for points in of_seed) for of_seed in zip(*runs.values(), strict=True)]


def cell(values: list[float]) -> str:
    mean = mean_of(values)
    return f"{mean.value:.1f} ± {(mean.high or mean.value) - mean.value:.1f}"


def report(budget: int, field: dict[str, Runs]) -> None:
    print(f"\nSimulated. True gain in points at {budget:,} tokens, with 95% intervals over seeds.\n")
    print(f"| World | {' | '.join(field)} |\n|---{'|---:' * len(field)}|")
    for world in REPORTED:
        print(f"| {world} | {' | '.join(cell(by_seed({world: runs[world]}, budget)) for runs in field.values())} |")
    print(f"| mean | {' | '.join(cell(by_seed(runs, budget)) for runs in field.values())} |")
    useless = (sum(by_seed(runs, budget, "useless")) / sum(by_seed(runs, budget, "edits")) for runs in field.values())
    print(f"| edits no better | {' | '.join(f'{share:.0%}' for share in useless)} |")
    means = {name: {w: fmean(by_seed({w: runs[w]}, budget)) for w in REPORTED} for name, runs in field.items()}
    best = max(RIVALS, key=lambda name: sum(means[name].values()))
    lost = [w for w in REPORTED if means["coevo"][w] < max(means[name][w] for name in RIVALS)]
    print(f"\ncoevo gains {sum(means['coevo'].values()) / sum(means[best].values()):.2f} times what {best} does.")
    print(f"Worlds in which some rival's mean is higher: {', '.join(lost) or 'none'}.")


def tokens_to_reach(curve: list[tuple[float, float]], gain: float) -> float | None:
    for (x0, y0), (x1, y1) in pairwise(curve):
        if y0 < gain <= y1:
            return x0 + (x1 - x0) * (gain - y0) / (y1 - y0)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    fields = {
        b: {name: race(*entrant, b, options.seeds) for name, entrant in entrants(b).items()} for b in (SMALL, LARGE)
    }
    # coevo plans for its budget, so each of its points is a run of its own.
    ours = {budget: by_seed(race("coevo", {}, budget, options.seeds), budget) for budget in COEVO_BUDGETS}
    curve = [(0.0, 0.0), *((float(budget), fmean(gains)) for budget, gains in ours.items())]
    for budget, field in fields.items():
        report(budget, field)
        for name in RIVALS:
            needed = tokens_to_reach(curve, fmean(by_seed(field[name], budget)))
            print(
                f"Share of its tokens to reach {name}'s final gain: {f'{needed / budget:.2f}' if needed else 'never'}."
            )
    if options.plot:
        rivals = {name: {b: by_seed(fields[SMALL if b <= SMALL else LARGE][name], b) for b in ours} for name in RIVALS}
        draw({"coevo": ours, **rivals}, options.plot)


if __name__ == "__main__":
    main()
