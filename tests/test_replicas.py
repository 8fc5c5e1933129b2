"""Through litellm: several replicas of one model, and a provider with a wire format of its own."""

import json

import pytest
from aiohttp import web

from benchmarks.mishaps import TRANSIENT, drop, refusal
from benchmarks.simulator import Simulator
from coevo.domain.errors import Stopped, TooLong
from tests.conftest import sql
from tests.reliability import KEY, ask, first, samples, short_waits, stop_of  # noqa: F401

OK = '{"ok": true}'


def routed(*sims):
    return {"base_url": None, "replicas": [sim.url for sim in sims]}


def test_replicas_share_the_work_and_a_dead_one_loses_nothing(sim):
    with Simulator() as gone:
        pass
    with Simulator(latency=0.02) as dying:
        sim.latency, dying.meddle = 0.02, lambda exchange: drop(exchange) if exchange.number > 5 else None
        calls = ask(None, samples(30), concurrency=6, **routed(sim, dying, gone))
    assert {call.reply for call in calls} == {OK}
    assert dying.requests > 5 and sim.requests == 25


@pytest.mark.parametrize("name", [*TRANSIENT, "aborted"])
def test_a_passing_fault_is_retried_once_by_one_layer(sim, name):
    sim.meddle = first(1, TRANSIENT.get(name, lambda exchange: exchange.say("Half", "insufficient_system_resource")))
    assert ask(None, **routed(sim)).reply == OK and sim.requests == 2


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (lambda: refusal(401), Stopped),
        (lambda: refusal(404), Stopped),
        (lambda: refusal(429, "Out of funds.", type="insufficient_quota", code="insufficient_quota"), Stopped),
        (lambda: refusal(429, headers={"Retry-After": "3600"}), Stopped),
        (lambda: refusal(400, "Too long.", code="context_length_exceeded"), TooLong),
    ],
)
def test_a_lasting_fault_keeps_its_meaning(sim, response, kind):
    sim.meddle = lambda _: response()
    found = stop_of(ask, None, **routed(sim)) if kind is Stopped else ask(None, max_tokens=9, **routed(sim))
    assert isinstance(found, kind) and sim.requests == 1


def test_the_request_and_its_lessons_pass_through(sim):
    extra = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}
    sim.meddle = lambda e: refusal(400, "Unsupported", param="seed") if "seed" in e.body else e.reply.update(usage=None)
    call = ask(None, extra_body=extra, **routed(sim))
    assert call.estimated and call.tokens
    assert extra.items() <= sim.seen[-1].body.items() and sim.seen[-1].body["response_format"]["json_schema"]["strict"]


class Anthropic(Simulator):
    """Anthropic's Messages API, as far as one JSON reply needs it."""

    async def _start(self):
        app = web.Application()
        app.router.add_post("/v1/messages", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]

    async def _handle(self, request):
        self.seen.append((request.headers, body := await request.json()))
        if request.headers["x-api-key"] != KEY:
            return refusal(401, "invalid x-api-key", type="authentication_error")
        if len(self.seen) == 1:
            return refusal(529, "Overloaded", type="overloaded_error")
        part = {"type": "text", "text": OK}
        if body.get("tools"):
            part = {"type": "tool_use", "id": "t1", "name": body["tools"][0]["name"], "input": json.loads(OK)}
        usage = {"input_tokens": 30, "output_tokens": 7}
        message = {"id": "m", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
        return web.json_response(message | {"content": [part], "stop_reason": "end_turn"})


def test_a_provider_that_is_not_openai_compatible(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "meant-for-anthropic")
    with Anthropic() as server:
        model = {"name": "litellm:anthropic/claude-sonnet-4-5", "base_url": server.url.removesuffix("/v1")}
        call = ask(None, api_key_env="MY_KEY", **model)
        assert (json.loads(call.reply), call.tokens, call.usd > 0) == ({"ok": True}, 37, True)
        assert "Reply with JSON." in str(server.seen[-1][1]["system"])
        assert sql("SELECT setting FROM adaptations") == [("seed",)]
        assert "api_key_env" in str(stop_of(ask, None, samples(1), **model))
    assert "meant-for-anthropic" not in str(server.seen)


def test_an_unknown_provider_is_bad_input(sim):
    assert stop_of(ask, sim, name="litellm:nobody/x").exit_status == 2
