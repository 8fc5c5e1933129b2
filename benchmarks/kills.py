"""Kills runs with SIGKILL at random points, and resumes them: python -m benchmarks.kills"""

import multiprocessing
import os
import random
import signal
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.simulator import Simulator
from benchmarks.simulator.server import Exchange
from benchmarks.trial import outcome, settings
from coevo import evolve, resume

KILLS = 50
SMALL = {
    "splits": {"train": 4, "solver_validation": 3, "generator_validation": 2, "test": 4},
    "model": {"input_price": 1, "output_price": 1},
    "budget": {"steps": 2},
    "loop": {"batch": 2},
}


def killed_run(sim: Simulator, store: Path, at: int, delay: float, concurrency: int) -> bool:
    """Killed a moment after its call number `at` arrives, so that some kills land inside a write."""
    processes: Any = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["coevo.api"])  # else importing would take most of the time
    child = processes.Process(
        target=_evolve, kwargs=settings({"base_url": sim.url}, **SMALL, store=store, concurrency=concurrency)
    )
    timer = threading.Timer(delay, lambda: os.kill(child.pid, signal.SIGKILL))

    def meddle(exchange: Exchange) -> None:
        if exchange.number == at:
            timer.start()

    sim.meddle = meddle
    child.start()
    child.join()
    timer.cancel()
    return bool(child.exitcode == -signal.SIGKILL)


def _evolve(**task: Any) -> None:
    evolve(**task)


def main() -> None:
    rng, same, within, repeats = random.Random(0), 0, 0, []
    with TemporaryDirectory() as folder:
        with Simulator(keep=False) as sim:
            calls = evolve(**settings({"base_url": sim.url}, **SMALL, store=f"{folder}/unbroken.db")).calls
        while len(repeats) < KILLS:
            store, concurrency = Path(folder, f"{rng.random()}.db"), rng.choice([1, 4, 16, 64])
            with Simulator(keep=False) as sim:
                if not killed_run(sim, store, rng.randint(1, calls), rng.uniform(0, 0.02), concurrency):
                    continue
                resume(store=store, concurrency=rng.choice([1, 4, 16, 64]))
            repeats.append(sim.requests - calls)
            within += repeats[-1] <= concurrency
            same += outcome(store) == outcome(f"{folder}/unbroken.db")
    print(f"Simulated. {KILLS} runs of {calls} calls, each killed at a random point, at concurrency 1, 4, 16 or 64.")
    print(f"Same skills, decisions and report as an unbroken run: {same} of {KILLS}")
    print(f"Repeated no more calls than could be in flight: {within} of {KILLS}")
    print(f"Repeated calls: mean {sum(repeats) / KILLS:.1f}, most {max(repeats)}")


if __name__ == "__main__":
    main()
