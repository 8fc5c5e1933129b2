"""One replica against three, and three with one killed mid-run: python -m benchmarks.replicas"""

import subprocess
import sys
import time
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from benchmarks.simulator import World
from benchmarks.trial import outcome, settings
from coevo import Event, evolve

CAPACITY, LATENCY = 2, 0.3
SERVE = [sys.executable, "-m", "benchmarks.simulator", f"--capacity={CAPACITY}", f"--latency={LATENCY}"]
LARGER = {
    "data": World().questions(80),
    "splits": {"train": 16, "solver_validation": 16, "generator_validation": 6, "test": 30},
    "budget": {"steps": 2},
    "loop": {"batch": 8},
}


def throughput(store: str, replicas: int, kill_at: int | None = None) -> float:
    """Calls a second over a whole run, from its first reply to its last."""
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        servers = [stack.enter_context(subprocess.Popen(SERVE, text=True, **pipes)) for _ in range(replicas)]
        urls, times = [server.stdout.readline().strip() for server in servers], []

        def watch(event: Event) -> None:
            if event.kind == "spend":
                times.append(time.monotonic())
                if len(times) == kill_at:
                    servers[0].kill()

        evolve(**settings({"replicas": urls}, **LARGER), store=store, on_event=watch)
    return (len(times) - 1) / (times[-1] - times[0])


def main() -> None:
    with TemporaryDirectory() as folder:
        one, three = throughput(f"{folder}/one.db", 1), throughput(f"{folder}/three.db", 3)
        print(f"Simulated. Each replica serves {CAPACITY} calls at once, in {LATENCY} s each.")
        print(f"One replica: {one:.1f} calls a second. Three: {three:.1f}, or {three / one:.2f} times as many.")
        killed = throughput(f"{folder}/killed.db", 3, kill_at=100)
        same = outcome(f"{folder}/killed.db") == outcome(f"{folder}/three.db") == outcome(f"{folder}/one.db")
        print(f"Three, with one killed at call 100: {killed:.1f} calls a second. Same outcome in all three: {same}")


if __name__ == "__main__":
    main()
