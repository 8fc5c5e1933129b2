"""What the tests of endpoints, money and resuming share."""

import asyncio
import json

import pytest

import coevo
from benchmarks.simulator import DESCRIPTION
from coevo.domain.errors import Unusable
from coevo.resources import DEFAULT_STORE
from coevo.services.models import endpoint, setbacks
from coevo.services.models.journal import Journal
from coevo.services.models.request import Request
from coevo.services.models.roster import open_roster
from coevo.services.store.database import Store
from coevo.services.task_file import build_task
from coevo.work.flow import together
from coevo.work.schemas import BOOLEAN, record

KEY = "k3y-0123456789abcdefghijklmnop"
QUESTION = Request(
    "question",
    [{"role": "system", "content": "Reply with JSON."}, {"role": "user", "content": "Is it so?"}],
    record(ok=BOOLEAN),
)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(setbacks, "FIRST_BACKOFF", 0.001)
    monkeypatch.setattr(setbacks, "LONGEST_BACKOFF", 0.02)
    monkeypatch.setattr(endpoint, "FIRST_CONTACT_SECONDS", 0.05)


def ask(sim, *waves, concurrency=32, **model):
    """Sends each wave of requests at once, by the path that every role takes. A failure is given, not raised."""
    model = {"name": "simulated", "base_url": sim and sim.url, "outage": 10} | model
    task = build_task({"description": DESCRIPTION, "model": model, "concurrency": concurrency})

    async def one(judge, request):
        try:
            return await judge.ask(request, lambda call: call)
        except Unusable as error:
            return error

    async def send():
        with Store(DEFAULT_STORE, create=True) as store:
            async with open_roster(["judge"], Journal(store, "job", task, lambda _: None)) as roster:
                (judge,) = roster["judge"]
                return [c for wave in waves or [[QUESTION]] for c in await together(one(judge, r) for r in wave)]

    found = asyncio.run(send())
    return found if waves else found[0]


def samples(count, first=0):
    return [Request("question", QUESTION.messages, sample=n) for n in range(first, first + count)]


def first(count, meddle):
    return lambda exchange: meddle(exchange) if exchange.number <= count else None


def only(purpose, meddle):
    return lambda exchange: meddle(exchange) if exchange.purpose == purpose else None


def stop_of(operation, *args, **settings):
    with pytest.raises(coevo.CoevoError) as caught:
        operation(*args, **settings)
    return caught.value


def printed(result):
    return json.loads(result.stdout)
