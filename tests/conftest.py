import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner
from hypothesis import settings

import coevo
from benchmarks.simulator import DESCRIPTION, Simulator, World
from coevo.cli import cli
from coevo.services.task_file import merged

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

# Small enough that a whole run, with one outer round, takes about a hundred calls.
SMALL = {
    "splits": {"train": 6, "solver_validation": 4, "generator_validation": 2, "test": 6},
    "budget": {"steps": 2},
    "loop": {"batch": 2, "generator_every": 2, "samples": 2},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test works in an empty folder, with no key or endpoint from the environment."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    return tmp_path


@pytest.fixture
def sim():
    with Simulator(World()) as simulator:
        yield simulator


@pytest.fixture
def task(sim):
    """The settings of a small run on `sim`, with any changes laid over them."""

    def settings(**changes):
        model = {"name": "simulated", "base_url": sim.url}
        return merged({"description": DESCRIPTION, "data": sim.world.questions(24), "model": model, **SMALL}, changes)

    return settings


@pytest.fixture
def evolve(task):
    return lambda **changes: coevo.evolve(**task(**changes))


@pytest.fixture
def task_file(task, folder):
    """Writes task.toml and questions.txt for the same run."""

    def write(**changes):
        found = task(**changes)
        if isinstance(found["data"], list):
            (folder / "questions.txt").write_text("\n".join(found["data"]), encoding="utf-8")
            found["data"] = "questions.txt"
        lines = (f"{key} = {toml(value)}\n" for key, value in found.items())
        (folder / "task.toml").write_text("".join(lines), encoding="utf-8")
        return "task.toml"

    return write


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def command(*words):
    """The command line, in this process."""
    return CliRunner().invoke(cli, [str(word) for word in words], catch_exceptions=False)


def process(*words, **options):
    """The command line, in a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([sys.executable, "-m", "coevo", *map(str, words)], **pipes, **options)


def sql(query, *values, store=".coevo/runs.db"):
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute(query, values).fetchall()
