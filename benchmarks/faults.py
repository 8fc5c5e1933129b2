"""Runs through transient faults, a two-minute outage and a hung connection: python -m benchmarks.faults"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory
from threading import Event

from benchmarks.mishaps import flaky
from benchmarks.simulator import Simulator
from benchmarks.simulator.server import Meddler
from benchmarks.trial import outcome, settings
from coevo import evolve

OUTAGE_SECONDS = 120
HALFWAY = 80  # calls


def meddled(store: str, meddle: Meddler | None) -> tuple[int, float]:
    started = time.monotonic()
    with Simulator(meddle=meddle, keep=False) as sim:
        evolve(**settings({"base_url": sim.url}, store=store))
    return sim.requests, time.monotonic() - started


def outage(store: str) -> tuple[int, float]:
    """The server goes away with calls in flight, and comes back on the same port."""
    started, halfway = time.monotonic(), Event()
    with ThreadPoolExecutor(1) as thread:
        with Simulator(meddle=lambda e: halfway.set() if e.number == HALFWAY else None, latency=0.05) as before:
            run = thread.submit(evolve, **settings({"base_url": before.url}, store=store))
            halfway.wait()
        time.sleep(OUTAGE_SECONDS)
        with Simulator(port=before.port) as after:
            run.result()
    return before.requests + after.requests, time.monotonic() - started


def main() -> None:
    with TemporaryDirectory() as folder:
        calls, seconds = meddled(clean := f"{folder}/clean.db", None)
        print(f"Simulated, with default settings. A clean run takes {calls} requests and {seconds:.0f} s.")
        trials = {
            **{f"Faults on 20% of calls, seed {n}": lambda s, n=n: meddled(s, flaky(0.2, n)) for n in range(5)},
            "One hung connection": lambda s: meddled(s, lambda e: asyncio.sleep(3600) if e.number == HALFWAY else None),
            f"An outage of {OUTAGE_SECONDS} s": outage,
        }
        with ThreadPoolExecutor(len(trials)) as threads:  # they mostly wait
            futures = {name: threads.submit(trial, f"{folder}/{name}.db") for name, trial in trials.items()}
        for name, future in futures.items():
            requests, seconds = future.result()
            same = "the same" if outcome(f"{folder}/{name}.db") == outcome(clean) else "DIFFERENT"
            print(f"{name}: {same} skills, decisions and report, in {requests} requests and {seconds:.0f} s")


if __name__ == "__main__":
    main()
