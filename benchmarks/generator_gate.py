"""How often a generator candidate that is no better passes the gate: python -m benchmarks.generator_gate"""

import tempfile
from pathlib import Path

import coevo
from benchmarks.simulator import DESCRIPTION, Simulator, World, roles

CANDIDATES = {
    "reworded": (roles.REWORDED, 100),
    "noise": (roles.NOISY, 20),
    "easier": (roles.EASIER, 20),
}  # with trials


def passes(method: str, rule: str, seed: int) -> bool:
    edits = {"edits": [{"reason": "", "op": "add_rule", "text": rule}]}
    world = World(seed=seed, answer_words=40)
    with (
        Simulator(world, lambda x: x.say(edits) if x.purpose == "rewrite_generator" else None, keep=False) as endpoint,
        tempfile.TemporaryDirectory() as folder,
    ):
        result = coevo.evolve(
            description=DESCRIPTION,
            data=world.questions(24),
            model={"name": "simulated", "base_url": endpoint.url},
            splits={"train": 1, "solver_validation": 1, "generator_validation": 12, "test": 1},
            budget={"steps": 1},
            loop={"method": method, "generator_every": 1},
            store=Path(folder) / "runs.db",
        )
    return result.generator_version > 0


if __name__ == "__main__":
    print("Simulated. Candidates that passed, on 12 generator-validation questions.")
    for method in ("coevo", "decoevo"):
        for name, (rule, trials) in CANDIDATES.items():
            print(
                f"{method}, {name}: {sum(passes(method, rule, seed) for seed in range(trials))} of {trials}", flush=True
            )
