"""How often a generator candidate that is no better passes the gate: python -m benchmarks.generator_gate"""

import tempfile
from pathlib import Path

import coevo
from benchmarks.simulator import DESCRIPTION, Simulator, World, roles

TRIALS = 40
CANDIDATES = {"reworded": roles.REWORDED, "noise": roles.NOISY, "easier": roles.EASIER}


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
    print(f"Simulated. Candidates that passed, of {TRIALS}, on 12 generator-validation questions.")
    for method in ("coevo", "decoevo"):
        counts = {name: sum(passes(method, rule, seed) for seed in range(TRIALS)) for name, rule in CANDIDATES.items()}
        print(method, counts, flush=True)
