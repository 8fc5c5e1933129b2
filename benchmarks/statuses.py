"""Whether showing statuses to the rewriter helps, and what a status is worth: python -m benchmarks.statuses"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import coevo
from benchmarks.race.ours import without_http
from benchmarks.race.worlds import QUESTIONS, TUNING
from benchmarks.simulator import DESCRIPTION, Simulator, World
from benchmarks.simulator.world import TACTIC
from coevo.cli.reports import gain
from coevo.domain.statistics import mean_of

# Whether statuses are shown, and how often the simulated rewriter then rewords a proven line. The rates are a real
# model's (docs/principles.md), but for the last: a rewriter that never touches such a line.
REPLACES = 0.44
ARMS = {"hidden": (False, REPLACES), "shown": (True, REPLACES * 15 / 18), "shown and obeyed": (True, 0.0)}


def run(world: World, show_statuses: bool, tokens: int) -> tuple[float, list[tuple[str, float]]]:
    """The true gain; and each evolved line's status, with what the skill would truly lose without it."""
    with without_http(Simulator(world, keep=False)) as url, TemporaryDirectory() as folder:
        result = coevo.evolve(
            description=DESCRIPTION,
            data=world.unlike_questions(QUESTIONS),
            splits={"test": 1},
            model={"name": "simulated", "base_url": url},
            budget={"steps": 1000, "tokens": tokens},
            loop={"show_statuses": show_statuses},
            seed=world.seed,
            store=Path(folder, "runs.db"),
        )
        found = coevo.blame(store=result.store)
    truth = world.truth(found.text)
    lines = (line for line in found.lines if TACTIC.search(line.text))
    worths = [(line.status, truth - world.truth(found.text.replace(line.text, ""))) for line in lines]
    return truth - world.truth(result.seed_skill), worths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--tokens", type=int, default=2_000_000)
    options = parser.parse_args()
    worlds = [replace(world, seed=seed) for world in TUNING.values() for seed in range(options.seeds)]
    gains, worths = defaultdict(list), defaultdict(list)
    for world, (arm, (shown, rate)) in product(worlds, ARMS.items()):
        gained, lines = run(replace(world, replaces=REPLACES, replaces_proven=rate), shown, options.tokens)
        gains[arm].append(gained)
        for status, worth in () if shown else lines:
            worths[status].append(worth)
    print(f"Simulated: true gain in points at {options.tokens:,} tokens, over {len(worlds)} runs each.")
    for arm, values in gains.items():
        own, lead = mean_of(values), mean_of([a - b for a, b in zip(values, gains["hidden"], strict=True)])
        print(f"{arm:18}{gain(own.value, own.low, own.high):24}less hidden: {gain(lead.value, lead.low, lead.high)}")
    for status, values in sorted(worths.items()):
        helping = fmean(value > 1e-9 for value in values)
        print(
            f"{status:14}{len(values):5} lines, {helping:.0%} truly help, worth {100 * fmean(values):+.2f} on average"
        )


if __name__ == "__main__":
    main()
