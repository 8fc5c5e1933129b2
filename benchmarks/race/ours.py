"""coevo's methods, through its public interface."""

import asyncio
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import coevo
from benchmarks.race.track import Track
from benchmarks.race.worlds import QUESTIONS
from benchmarks.simulator import DESCRIPTION, Simulator
from coevo.services.store.database import Store


class _Direct:
    def __init__(self, endpoint: Simulator) -> None:
        self._endpoint = endpoint

    async def send(self, body: dict[str, Any]) -> str:
        await asyncio.sleep(0)
        return json.dumps(self._endpoint.complete(body))

    async def close(self) -> None: ...


@contextmanager
def without_http(endpoint: Simulator) -> Iterator[str]:
    """Yields an address to give coevo, whose calls then reach the endpoint directly."""
    with patch("coevo.services.models.server.OpenAITransport", lambda *_, **__: _Direct(endpoint)):
        yield "http://127.0.0.1:1/v1"


def run(track: Track, method: str, validation: int | None = None, audited: int | None = None, **loop: Any) -> None:
    """Every token counts against the budget. The peers test nothing at the end, so our test split is one question."""
    endpoint = track.endpoint
    reaching = nullcontext(endpoint.url) if track.over_http else without_http(endpoint)
    with tempfile.TemporaryDirectory() as folder, reaching as url, suppress(coevo.Stopped):
        store = Path(folder) / "runs.db"

        def note(event: coevo.Event) -> None:
            if event.kind == "accepted" and " solver v" in event.message:
                with Store(store, read_only=True) as opened:
                    latest = "SELECT text FROM skill_versions WHERE kind = 'solver' ORDER BY version DESC"
                    track.would_return(opened.execute(latest).fetchone()[0])

        coevo.evolve(
            description=DESCRIPTION,
            data=endpoint.world.questions(QUESTIONS),
            splits={"test": 1, "solver_validation": validation, "generator_validation": audited},
            model={"name": "simulated", "base_url": url},
            budget={"steps": 10_000, "tokens": track.budget},
            loop={"method": method, **loop},
            seed=endpoint.world.seed,
            concurrency=64,
            store=store,
            on_event=note,
        )
