"""The dry run against what the endpoint counted: python -m benchmarks.estimate"""

from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.simulator import DESCRIPTION, Simulator, World
from coevo import estimate, evolve

CASES: dict[str, dict[str, Any]] = {
    "defaults": {},
    "another seed": {"seed": 1},
    "decoevo": {"loop": {"method": "decoevo"}},
    "solver-only": {"loop": {"method": "solver-only"}},
    "batch 16, 4 steps": {"loop": {"batch": 16}, "budget": {"steps": 4}},
    "3 repeats, 4 steps": {"grading": {"repeats": 3}, "budget": {"steps": 4}},
    "logprobs, 2 steps": {"grading": {"mode": "logprobs"}, "budget": {"steps": 2}},
    "gold rubrics, 4 steps": {"data": World().rows_with_gold(60), "budget": {"steps": 4}},
    "two attempts, 8 steps": {"attempts": 2, "budget": {"steps": 8}},
    "600,000 tokens": {"budget": {"steps": 100, "tokens": 600_000}},
}


def main() -> None:
    print("Simulated, on 60 questions: estimated / counted (error).")
    for name, changes in CASES.items():
        with Simulator(keep=False) as sim, TemporaryDirectory() as folder:
            model = {"name": "simulated", "base_url": sim.url}
            task = {"description": DESCRIPTION, "data": sim.world.questions(60), "model": model} | changes
            guess, result = estimate(**task), evolve(**task, store=f"{folder}/runs.db")
        counts = {"calls": (guess.calls, sim.requests), "tokens": (guess.tokens, sim.tokens.total())}
        errors = (f"{what} {said:,} / {seen:,} ({said / seen - 1:+.0%})" for what, (said, seen) in counts.items())
        print(f"{name:24}steps {guess.steps} / {result.steps}", *errors, sep="   ", flush=True)


if __name__ == "__main__":
    main()
