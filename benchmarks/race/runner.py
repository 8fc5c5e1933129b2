"""Running entries on two processes. Results are kept, so that a stopped benchmark goes on."""

import json
import multiprocessing
import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.race import ours, peers
from benchmarks.race.track import Track
from benchmarks.simulator import Simulator, World
from coevo.domain.text import fingerprint

RESULTS = Path(".coevo/race.jsonl")
Points = list[dict[str, float]]


@dataclass(frozen=True)
class Entry:
    optimiser: str
    settings: dict[str, Any]
    world: World
    seed: int
    budget: int
    latency: float | None = None  # given, the run goes over HTTP

    @property
    def key(self) -> str:
        return fingerprint(asdict(self))


def run_entry(entry: Entry) -> tuple[str, Points]:
    endpoint = Simulator(replace(entry.world, seed=entry.seed), latency=entry.latency or 0.0, keep=False)
    with endpoint if entry.latency else nullcontext():
        track = Track(endpoint, entry.budget, over_http=bool(entry.latency))
        if entry.optimiser == "gepa":
            peers.run_gepa(track, **entry.settings)
        elif entry.optimiser == "accept-all":
            peers.accept_every_edit(track, **entry.settings)
        else:
            ours.run(track, entry.optimiser, **entry.settings)
    return entry.key, track.points


def run_all(entries: Iterable[Entry]) -> list[Points]:
    entries = list(entries)
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.touch()
    known = dict(json.loads(line) for line in RESULTS.read_text("utf-8").splitlines())
    if missing := list({entry.key: entry for entry in entries if entry.key not in known}.values()):
        with multiprocessing.Pool(int(os.environ.get("JOBS", "2"))) as pool:
            for key, points in pool.imap_unordered(run_entry, missing):
                known[key] = points
                with RESULTS.open("a", encoding="utf-8") as file:
                    file.write(json.dumps([key, points]) + "\n")
    return [known[entry.key] for entry in entries]


def at(points: Points, tokens: float) -> dict[str, float]:
    """What the optimiser would have returned after so many tokens."""
    return [point for point in points if point["tokens"] <= tokens][-1]
