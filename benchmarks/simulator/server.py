"""The HTTP side. It counts tokens, and a test can make it misbehave."""

import asyncio
import json
import math
import threading
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from benchmarks.simulator.roles import Player, purpose_of
from benchmarks.simulator.world import World


@dataclass
class Exchange:
    """One request, with the honest reply. A meddler may change the reply, or return another response."""

    number: int
    purpose: str
    body: dict[str, Any]
    http: web.Request
    reply: dict[str, Any]

    @property
    def text(self) -> str:
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def choice(self) -> dict[str, Any]:
        found: dict[str, Any] = self.reply["choices"][0]
        return found

    def say(self, content: Any, finish_reason: str = "stop") -> None:
        self.choice["message"]["content"] = json.dumps(content) if isinstance(content, dict) else content
        self.choice["finish_reason"] = finish_reason


Meddler = Callable[[Exchange], web.StreamResponse | Awaitable[web.StreamResponse | None] | None]


@dataclass
class Simulator:
    world: World = field(default_factory=World)
    meddle: Meddler | None = None
    latency: float = 0.0
    capacity: int | None = None  # requests served at once; the rest queue
    port: int = 0
    keep: bool = True  # every exchange, for a test to look at

    def __post_init__(self) -> None:
        self.seen: list[Exchange] = []
        self.tokens: Counter[str] = Counter()  # of the replies that were sent, by purpose
        self.requests = self.in_flight = self.peak = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def complete(self, body: dict[str, Any]) -> dict[str, Any]:
        """The same reply and the same count without HTTP, for a benchmark that does not measure time."""
        reply = _completion(Player(self.world, body), purpose := purpose_of(body))
        self.requests += 1
        self.tokens[purpose] += reply["usage"]["total_tokens"]
        return reply

    async def _start(self) -> None:
        self._slots = asyncio.Semaphore(self.capacity) if self.capacity else nullcontext()
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        purpose = purpose_of(body)
        self.requests += 1
        exchange = Exchange(self.requests, purpose, body, request, _completion(Player(self.world, body), purpose))
        if self.keep:
            self.seen.append(exchange)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            async with self._slots:
                await asyncio.sleep(self.latency)
            response = self.meddle(exchange) if self.meddle else None
            response = await response if isinstance(response, Awaitable) else response
        finally:
            self.in_flight -= 1
        if response is not None:
            return response
        self.tokens[purpose] += (exchange.reply.get("usage") or {}).get("total_tokens") or 0
        return web.json_response(exchange.reply)


def _completion(player: Player, purpose: str) -> dict[str, Any]:
    reply, choice = player.play(purpose), {"index": 0, "finish_reason": "stop"}
    if isinstance(reply, dict):
        top = [{"token": token, "logprob": math.log(p), "bytes": None} for token, p in reply.items()]
        reply = max(reply, key=reply.__getitem__)
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    cap = player.body.get("max_tokens") or player.body.get("max_completion_tokens") or math.inf
    if _tokens(reply) > cap:
        reply, choice["finish_reason"] = reply.encode()[: 4 * cap - 4].decode(errors="ignore"), "length"
    prompt = _tokens(player.text) + 4 * len(player.body["messages"])
    return {
        "id": "simulated",
        "object": "chat.completion",
        "created": 0,
        "model": player.body["model"],
        "choices": [{**choice, "message": {"role": "assistant", "content": reply}}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": _tokens(reply),
            "total_tokens": prompt + _tokens(reply),
        },
    }


def _tokens(text: str) -> int:
    return len(text.encode()) // 4 + 1
