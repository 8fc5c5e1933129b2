"""Which endpoint plays which role."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from coevo.domain.errors import InputError
from coevo.domain.events import Event, Listener
from coevo.domain.task import LITELLM, LOCAL, Model, Role, Task
from coevo.services import local
from coevo.services.models.endpoint import Endpoint
from coevo.services.models.journal import Journal
from coevo.services.models.prices import price_of
from coevo.services.models.server import Server
from coevo.services.models.transport import key_for

Roster = Mapping[Role, list[Endpoint]]  # several for a panel


def check_models(task: Task, roles: Iterable[Role], keys: bool = True) -> None:
    for role in roles:
        for model in task.models_for(role):
            if not model.name:
                raise InputError(f"The {role} has no model. Give --model NAME, or a name under [model].")
            if keys and not model.name.startswith(LOCAL):
                key_for(model, _url(model, task))
            if task.budget.usd and price_of(model) is None:
                raise InputError(
                    f"A usd cap needs the price of {model.name}, which is unknown. Set input_price and output_price "
                    "(dollars for a million tokens) under [model], or cap tokens instead."
                )


def fetch_local_models(task: Task, roles: Iterable[Role], listener: Listener) -> None:
    """Before a run is recorded, so that a wrong name or a missing extra is bad input and leaves nothing behind."""
    for name in {model.name for role in roles for model in task.models_for(role) if model.name.startswith(LOCAL)}:
        local.gguf_file(name.removeprefix(LOCAL), lambda message: listener(Event("notice", message)))


@asynccontextmanager
async def open_roster(roles: Iterable[Role], journal: Journal) -> AsyncIterator[Roster]:
    task = journal.task
    servers: dict[str, Server] = {}
    async with AsyncExitStack() as stack:

        async def server_for(role: Role, model: Model) -> Server:
            shared = {"name", "base_url", "replicas", "api_key_env", "requests_per_minute", "tokens_per_minute"}
            if (identity := model.model_dump_json(include=shared)) not in servers:
                url, concurrency = _url(model, task), task.concurrency
                if model.name.startswith(LOCAL):
                    serving = local.serve(
                        model.name.removeprefix(LOCAL), lambda m: journal.listener(Event("notice", m))
                    )
                    url, concurrency = stack.enter_context(serving), local.SLOTS
                    await asyncio.sleep(0)  # a Ctrl-C during the download takes effect here
                # What was learned is stored by name, and two servers of one model may accept different things.
                namesake = any(server.name == model.name for server in servers.values())
                name = f"{model.name} ({role})" if namesake else model.name
                servers[identity] = Server(name, model, url, journal, concurrency)
                stack.push_async_callback(servers[identity].transport.close)
            return servers[identity]

        roster: dict[Role, list[Endpoint]] = {}
        for role in roles:
            seats = enumerate(task.models_for(role))
            roster[role] = [Endpoint(role, seat, m, await server_for(role, m), journal) for seat, m in seats]
        stack.push_async_callback(journal.close)  # first, while the servers are still there
        yield roster


def _url(model: Model, task: Task) -> str | None:
    if model.replicas:
        return None
    return model.base_url or (None if model.name.startswith(LITELLM) else task.default_base_url)
