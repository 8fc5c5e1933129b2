"""How busy `coevo grade` keeps an endpoint, and its memory on a large file: python -m benchmarks.grading"""

import argparse
import asyncio
import csv
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.simulator import DESCRIPTION, Simulator
from benchmarks.simulator.server import Exchange

CONCURRENCY = 32
SECONDS_A_CALL = 0.5


def grade(rows: int, settings: str, answer: str = "This shows steps. " * 50) -> tuple[float, float]:
    """In a process of its own. Gives its seconds of CPU and its peak megabytes."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "answers.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["question", "answer"])
            table.writerows([f"Question {n}?", answer] for n in range(rows))
        task = f'description = "{DESCRIPTION}"\nconcurrency = {CONCURRENCY}\n{settings}'
        (folder / "task.toml").write_text(task, encoding="utf-8")
        words = ["grade", "answers.csv", "--task", "task.toml", "--output", "graded.csv"]
        process = subprocess.Popen([sys.executable, "-m", "coevo", *words], cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("coevo grade failed.")
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def share_in_flight(rows: int) -> float:
    """From the first rubric's request to the last reply. Latency is log-normal, so some rows lag far behind."""
    spans: list[tuple[float, float]] = []

    async def delay(exchange: Exchange) -> None:
        start = time.monotonic()
        await asyncio.sleep(SECONDS_A_CALL * random.Random(exchange.number).lognormvariate(0, 0.5))
        if exchange.purpose in ("rubric", "judge"):
            spans.append((start, time.monotonic()))

    with Simulator(meddle=delay, keep=False) as sim:
        grade(rows, f'model = {{ name = "simulated", base_url = "{sim.url}" }}')
    starts, ends = zip(*spans, strict=True)
    return (sum(ends) - sum(starts)) / (max(ends) - min(starts)) / CONCURRENCY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1500, help="graded by the simulated model")
    parser.add_argument("--large", type=int, nargs="*", default=[10_000, 100_000], help="graded by a code check")
    options = parser.parse_args()
    print(f"{options.rows:,} rows: {share_in_flight(options.rows):.1%} of {CONCURRENCY} calls in flight")
    for rows in options.large:
        seconds, megabytes = grade(rows, 'judge = { use = "length", max_words = 200 }')
        print(f"{rows:,} rows: {seconds:.0f} s of CPU, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
