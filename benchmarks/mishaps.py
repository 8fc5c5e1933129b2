"""Ways for the simulated endpoint to misbehave, shared by the tests and the benchmarks."""

import random
from typing import Any

from aiohttp import web

from benchmarks.simulator.server import Exchange, Meddler


def refusal(status: int, message: str = "No.", headers: dict[str, str] | None = None, **more: Any) -> web.Response:
    return web.json_response({"error": {"message": message, **more}}, status=status, headers=headers)


def drop(exchange: Exchange) -> web.Response:
    assert exchange.http.transport
    exchange.http.transport.abort()
    return web.Response()


TRANSIENT: dict[str, Meddler] = {
    "408": lambda _: refusal(408),
    "409": lambda _: refusal(409),
    "429": lambda _: refusal(429, "Rate limit reached.", type="tokens", code="rate_limit_exceeded"),
    "500": lambda _: refusal(500, type="server_error"),
    "502 page": lambda _: web.Response(status=502, text="<html>Bad Gateway</html>"),
    "503": lambda _: refusal(503, "Loading model", type="unavailable_error"),
    "dropped": drop,
    "error in a 200": lambda _: refusal(200, "Provider returned error", code=502),
    "page in a 200": lambda _: web.Response(text="<html>Just a moment</html>"),
    "blank lines": lambda _: web.Response(text="\n\n\n"),
    "no choice": lambda exchange: exchange.reply.update(choices=[]),
    "broken off": lambda exchange: exchange.say("Half of an ans", "error"),
}


def flaky(share: float, seed: int = 0) -> Meddler:
    rng = random.Random(seed)
    return lambda exchange: rng.choice(list(TRANSIENT.values()))(exchange) if rng.random() < share else None
