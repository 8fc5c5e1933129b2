"""A run on the simulated endpoint, and what it decided: the parts that the reliability benchmarks share."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.simulator import DESCRIPTION, World
from coevo.services.task_file import merged


def settings(model: dict[str, Any], /, **changes: Any) -> dict[str, Any]:
    """Both loops and a verdict, in a few hundred calls."""
    small = {
        "description": DESCRIPTION,
        "data": World().questions(40),
        "splits": {"train": 8, "solver_validation": 6, "generator_validation": 3, "test": 8},
        "model": {"name": "simulated", **model},
        "budget": {"steps": 3},
        "loop": {"batch": 3, "generator_every": 2, "samples": 2},
    }
    return merged(small, changes)


def outcome(store: str | Path) -> list[Any]:
    """All that a store's one run decided."""
    queries = [
        "SELECT kind, version, status, text FROM skill_versions ORDER BY 1, 2",
        "SELECT step, kind, accepted, reason FROM decisions ORDER BY id",
        "SELECT status, verdict, report FROM runs",
    ]
    with closing(sqlite3.connect(store)) as connection:
        return [connection.execute(query).fetchall() for query in queries]
