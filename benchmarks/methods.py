"""`coevo compare` on the simulated endpoint, and each method's true gain beside it: python -m benchmarks.methods"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import coevo
from benchmarks.simulator import DESCRIPTION, Simulator, World
from coevo.cli.findings import print_compared
from coevo.cli.reports import gain
from coevo.cli.terminal import line, table
from coevo.domain.statistics import mean_of
from coevo.operations.compare import METHODS
from coevo.operations.results import show


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--tokens", type=int, default=1_500_000, help="for each run, its verdict included")
    options = parser.parse_args()

    world = World()
    with Simulator(world, keep=False) as sim, TemporaryDirectory() as folder:
        store = Path(folder, "runs.db")
        compared = coevo.compare(
            methods=options.methods,
            seeds=options.seeds,
            store=store,
            description=DESCRIPTION,
            data=world.rows_with_gold(100),
            model={"name": "simulated", "base_url": sim.url},
            budget={"steps": 100, "tokens": options.tokens},
            loop={"patience": 100},  # so that the tokens end every run
        )
        runs = {s.method: [show(store, run) for run in s.run_ids] for s in compared.standings}
    print_compared(compared)

    truths = {m: [world.truth(run.solver_skill) - world.truth(run.seed_skill) for run in runs[m]] for m in runs}
    first, rows = next(iter(truths)), []
    for method, gains in truths.items():
        own, lead = mean_of(gains), mean_of([a - b for a, b in zip(gains, truths[first], strict=True)])
        behind = "-" if method == first else gain(lead.value, lead.low, lead.high)
        rows.append([method, gain(own.value, own.low, own.high), behind])
    line("True gain of the exported skill, which only the simulator knows")
    table(["Method", ">True gain", f">Less {first}'s"], rows)


if __name__ == "__main__":
    main()
