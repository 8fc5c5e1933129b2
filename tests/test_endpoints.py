"""What each refusal of a server leads to: a retry, a lesson, a missing item or a stop."""

import asyncio
import time
from email.utils import formatdate

import pytest
from aiohttp import web

import coevo
from benchmarks.mishaps import TRANSIENT, drop, refusal
from benchmarks.simulator import Simulator
from coevo.domain.errors import Stopped, TooLong, Unusable
from coevo.services.models import attempt, throttle
from coevo.services.models.request import Request
from tests.conftest import command, sql
from tests.reliability import QUESTION, ask, first, only, printed, samples, short_waits, stop_of  # noqa: F401

OK = '{"ok": true}'


def gemini(status, message, name):
    return web.json_response([{"error": {"code": status, "message": message, "status": name}}], status=status)


def vllm(message, status=400):
    return web.json_response({"object": "error", "message": message, "param": None, "code": 400}, status=status)


PASSING = TRANSIENT | {
    "slow down": lambda _: refusal(429, code="slow_down"),
    "529": lambda _: refusal(529, "Overloaded"),
    "402 with a wait": lambda _: refusal(402, "in_flight_budget_exhausted", {"Retry-After": "0.01"}),
    "gemini quota": lambda _: gemini(429, "You exceeded your current quota.", "RESOURCE_EXHAUSTED"),
    "shared window": lambda _: refusal(500, "Context size has been exceeded.", type="server_error"),
    "error as text": lambda _: web.json_response({"error": "busy"}, status=503),
    "odd code in a 200": lambda _: refusal(200, code=0),
    "error in the choice": lambda e: e.choice.update(error={"code": 429, "message": "Slow down"}),
    "aborted": lambda e: e.say("Half", "aborted"),
    "no resources": lambda e: e.say("Half", "insufficient_system_resource"),
    "native finish": lambda e: e.choice.update(native_finish_reason="network_error"),
    "spaces": lambda e: e.say("   "),
    "null": lambda _: web.json_response(None),
    "not utf-8": lambda _: web.Response(body=b"\xff\xfe{", content_type="application/json"),
}


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_fault_is_retried_unchanged(sim, name):
    sim.meddle = first(2, PASSING[name])
    assert ask(sim).reply == OK
    assert [e.body for e in sim.seen] == [sim.seen[0].body] * 3


FATAL = {
    "401": (lambda: refusal(401, code="invalid_api_key"), "api_key_env"),
    "403": (lambda: refusal(403, "Your project lacks access"), "api_key_env"),
    "gemini key": (lambda: gemini(400, "API key not valid.", "INVALID_ARGUMENT"), "api_key_env"),
    "401 in a 200": (lambda: refusal(200, code=401), "api_key_env"),
    "402": (lambda: refusal(402, "Insufficient Balance"), "Add credit"),
    "quota by type": (lambda: refusal(429, type="insufficient_quota", code=None), "Add credit"),
    "quota by code": (lambda: refusal(429, code="credit_balance_exhausted"), "Add credit"),
    "spend limit": (lambda: refusal(429, code="project_spend_limit_exceeded"), "Add credit"),
    "usage limit": (lambda: refusal(429, code="organization_usage_limit_exceeded"), "Add credit"),
    "anthropic 400": (lambda: refusal(400, "Your credit balance is too low"), "Add credit"),
    "anthropic 429": (lambda: refusal(429, type="enforced_spend_limit_reached"), "Add credit"),
    "404": (lambda: web.Response(status=404, text="Not Found"), "model's name"),
    "400 model": (lambda: refusal(400, "x is not a valid model ID"), "model's name"),
    "redirect": (lambda: web.Response(status=307, headers={"Location": "/elsewhere"}), "base URL"),
    "a long wait": (lambda: refusal(429, headers={"Retry-After": "3600"}), "wait of 3600 s"),
}


@pytest.mark.parametrize("name", FATAL)
def test_a_lasting_fault_stops_at_once_and_names_the_cure(sim, name):
    response, cure = FATAL[name]
    sim.meddle = lambda _: response()
    stop = stop_of(ask, sim)
    assert isinstance(stop, Stopped) and "The judge" in str(stop) and cure in str(stop)
    assert sim.requests == 1


ONE_ITEM = {
    "openai": (lambda _: refusal(400, "Too long.", code="context_length_exceeded"), TooLong),
    "huge message": (lambda _: refusal(400, code="string_above_max_length", param="messages[1].content"), TooLong),
    "vllm": (lambda _: vllm("This model's maximum context length is 4096 tokens."), TooLong),
    "old vllm": (lambda _: vllm("max_tokens must be at least 1, got -186."), TooLong),
    "flat in a 200": (lambda _: vllm("This model's maximum context length is 4096 tokens.", 200), TooLong),
    "llama.cpp": (lambda _: refusal(400, type="exceed_context_size_error"), TooLong),
    "old llama.cpp": (lambda _: refusal(500, type="exceed_context_size_error"), TooLong),
    "ollama": (lambda _: web.json_response({"error": "input is longer than the context length"}, status=400), TooLong),
    "anthropic": (lambda _: refusal(400, "prompt is too long: 210000 tokens > 200000"), TooLong),
    "gemini": (lambda _: gemini(400, "It exceeds the maximum number of tokens allowed", "INVALID_ARGUMENT"), TooLong),
    "proxy": (lambda _: web.Response(status=413, text="<html>Too Large</html>"), TooLong),
    "a minute's worth": (lambda _: refusal(429, "Request too large for gpt on tokens per min (TPM)"), TooLong),
    "azure prompt": (lambda _: refusal(400, code="content_filter", param="prompt", type=None), Unusable),
    "azure inner": (lambda _: refusal(400, inner_error={"code": "ResponsibleAIPolicyViolation"}), Unusable),
    "azure output": (lambda e: e.say("Part of it", "content_filter"), Unusable),
    "moderation": (lambda _: refusal(403, "Your input was flagged by moderation", code=403), Unusable),
    "refusal": (lambda e: e.choice["message"].update(content=None, refusal="I cannot."), Unusable),
    "other 400": (lambda _: refusal(400, "Bad."), Unusable),
}


@pytest.mark.parametrize("name", ONE_ITEM)
def test_a_fault_of_one_request_fails_that_item_and_is_replayed(sim, name):
    sim.meddle, kind = ONE_ITEM[name]
    assert [type(ask(sim, max_tokens=100)) for _ in range(2)] == [kind, kind]
    assert sim.requests == 1


def has(name):
    return lambda body: name in body


def formatted(*kinds):
    return lambda body: body.get("response_format", {}).get("type") in kinds


def with_system(body):
    return body["messages"][0]["role"] == "system"


def capped_above(most):
    return lambda body: body["max_tokens"] > most


LESSONS = {
    "cap field": (has("max_tokens"), lambda: refusal(400, "Unsupported parameter", param="max_tokens"), "cap_field"),
    "temperature": (has("temperature"), lambda: refusal(400, "Only 1.", param="temperature"), "temperature"),
    "403 about one": (has("temperature"), lambda: refusal(403, "You may not set temperature"), "temperature"),
    "top_p": (has("top_p"), lambda: refusal(422, "top_p is not supported"), "top_p"),
    "seed": (has("seed"), lambda: gemini(400, 'Unknown name "seed"', "INVALID_ARGUMENT"), "seed"),
    "upstream": (has("seed"), lambda: refusal(400, "Provider error", metadata={"raw": "no seed here"}), "seed"),
    "schema": (formatted("json_schema"), lambda: refusal(400, "This response_format is off"), "response_format"),
    "any format": (has("response_format"), lambda: refusal(400, "No response_format"), "response_format"),
    "system": (with_system, lambda: refusal(400, "Unsupported value", param="messages[0].role"), "system_role"),
    "template": (with_system, lambda: refusal(500, "System role not supported"), "system_role"),
    "output limit": (capped_above(1024), lambda: refusal(400, "max_tokens is too large"), "highest_cap"),
}


@pytest.mark.parametrize("name", LESSONS)
def test_a_refusal_is_learned_once_and_remembered(sim, name):
    refused, response, setting = LESSONS[name]
    sim.meddle = lambda exchange: response() if refused(exchange.body) else None
    assert ask(sim, temperature=0.2, top_p=0.9).reply == OK
    assert sql("SELECT setting FROM adaptations") == [(setting,)]
    assert "Reply with JSON." in sim.seen[-1].text

    before = sim.requests
    ask(sim, [Request("question", QUESTION.messages, QUESTION.schema, sample=1)], temperature=0.2, top_p=0.9)
    assert sim.requests == before + 1


def test_two_limits_on_the_cap_do_not_loop(sim):
    replies = [vllm("maximum context length: 4096 in the completion")]
    limit = capped_above(512)
    sim.meddle = lambda e: replies.pop() if replies else vllm("max_tokens is too large") if limit(e.body) else None
    assert ask(sim).reply == OK
    assert [e.body["max_tokens"] for e in sim.seen] == [4096, 2048, 1024, 512]


def test_a_cap_that_the_user_set_is_never_lowered(sim):
    sim.meddle = lambda _: refusal(400, "max_tokens is too large")
    assert "max_tokens is too large" in str(ask(sim, max_tokens=9000))
    assert sim.requests == 1


def test_a_request_holds_only_what_was_set_and_samples_differ(sim):
    ask(sim, samples(5), extra_body={"top_k": 3})
    assert {frozenset(e.body) for e in sim.seen} == {frozenset({"model", "messages", "max_tokens", "seed", "top_k"})}
    assert len({e.body["seed"] for e in sim.seen}) == 5


@pytest.mark.parametrize("header", ["retry-after", "retry-after-ms", "date"])
def test_retry_after_is_waited_for(sim, monkeypatch, header):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    date = {"retry-after": formatdate(time.time() + 101, usegmt=True)}
    headers = {"retry-after": {header: "100"}, "retry-after-ms": {header: "100000"}, "date": date}[header]
    sim.meddle = first(1, lambda _: refusal(429, headers=headers))
    assert ask(sim, outage=300).reply == OK
    assert 90 < max(waits) < 102


async def drip(exchange):
    response = web.StreamResponse()
    await response.prepare(exchange.http)
    while True:
        await response.write(b"\n")
        await asyncio.sleep(0.05)


def test_keep_alive_bytes_do_not_defeat_the_deadline_and_the_loss_is_charged(sim):
    sim.meddle = first(1, drip)
    assert ask(sim, timeout=0.4).reply == OK
    assert sql("SELECT status, estimated, prompt_tokens > 0 FROM calls")[0] == ("lost", 1, 1)


def test_a_hung_connection_is_given_up_long_before_the_timeout(sim, monkeypatch):
    monkeypatch.setattr(attempt, "SHORTEST_DEADLINE", 0.1)
    sim.meddle = lambda exchange: drip(exchange) if exchange.number == 7 else None
    assert ask(sim, *([request] for request in samples(7)), timeout=3600)[-1].reply == OK


@pytest.mark.parametrize("fault", ["500", "503", "dropped"])
def test_an_outage_loses_no_item(sim, fault):
    sim.meddle = lambda exchange: TRANSIENT[fault](exchange) if 1 < exchange.number < 60 else None
    assert {call.reply for call in ask(sim, samples(1), samples(3, first=1))} == {OK}
    assert sql("SELECT count(*) FROM calls WHERE status = 'lost'")[0][0] <= 6


def test_a_request_that_always_breaks_a_working_server_is_given_up(sim):
    sim.meddle = lambda exchange: drop(exchange) if "Is it so?" in exchange.text else None
    assert "kept failing" in str(ask(sim))


def test_a_wrong_address_stops_without_waiting_out_an_outage(sim):
    with Simulator() as gone:
        pass
    assert "not answering" in str(stop_of(ask, gone, outage=3600))
    sim.meddle = TRANSIENT["page in a 200"]
    assert "base URL" in str(stop_of(ask, sim, outage=3600))


def test_concurrency_backs_off_under_429s_and_recovers(sim):
    sim.latency, crowds, refused = 0.03, [], []

    def meddle(exchange):
        crowds.append(sim.in_flight)
        if exchange.number < 60 and sim.in_flight > 2:
            refused.append(exchange.number)
            return refusal(429)
        return None

    sim.meddle = meddle
    assert {call.reply for call in ask(sim, samples(130), concurrency=12)} == {OK}
    assert max(crowds[40:55]) <= 5 and len(refused) < 40
    assert max(crowds[-60:]) >= 10


def test_rate_limits_pace_every_attempt(sim, monkeypatch):
    taken = {}

    class Limiter(throttle.AsyncLimiter):
        async def acquire(self, amount=1):
            assert amount <= self.max_rate
            per_minute = round(60 * self.max_rate / self.time_period)
            taken[per_minute] = taken.get(per_minute, 0) + amount

    monkeypatch.setattr(throttle, "AsyncLimiter", Limiter)
    sim.meddle = first(1, TRANSIENT["500"])
    ask(sim, samples(3), requests_per_minute=30, tokens_per_minute=600)
    assert taken[30] == sim.requests == 4
    assert taken[600] >= sum(e.reply["usage"]["prompt_tokens"] for e in sim.seen)


def test_a_run_tries_each_role_before_it_spends(sim, task_file):
    sim.meddle = lambda e: refusal(404, code="model_not_found") if e.body["model"] == "typo" else None
    result = command("run", task_file(roles={"rewriter": {"name": "typo"}}), "--json")
    assert (result.exit_code, printed(result)["status"]) == (3, "stopped")
    assert "The rewriter (typo" in result.stderr and "coevo resume" in result.stderr
    assert {e.purpose for e in sim.seen} == {"probe"}

    task_file(roles={"rewriter": {"name": "simulated"}})
    assert command("resume", "--steps", 1).exit_code == 0


def test_the_doctor_tries_every_role_and_goes_on_past_a_failure(sim, task_file):
    assert command("doctor", task_file()).exit_code == 0
    assert sim.requests == 7
    sim.meddle = lambda e: refusal(401) if e.body["model"] == "locked" else None
    result = command("doctor", task_file(roles={"judge": {"name": "locked"}}), "--json")
    roles = printed(result)["roles"]
    assert result.exit_code == 1 and len(roles) == 7
    assert [role["role"] for role in roles if not role["ok"]] == ["judge"]


@pytest.mark.parametrize(
    "meddle", [lambda e: e.choice.pop("logprobs") and None, lambda _: refusal(403, "You may not request logprobs")]
)
def test_an_endpoint_without_logprobs_is_found_before_the_run(sim, evolve, meddle):
    sim.meddle = lambda exchange: meddle(exchange) if exchange.body.get("logprobs") else None
    assert 'mode = "structured"' in str(stop_of(evolve, grading={"mode": "logprobs"}))
    assert coevo.resume(grading={"mode": "structured"}, budget={"steps": 0}).status == "finished"


def test_evidence_shrinks_until_it_fits(sim, evolve):
    sizes = []

    def small_window(exchange):
        sizes.append(len(exchange.text))
        return refusal(400, code="context_length_exceeded") if sizes[-1] > 0.8 * sizes[0] else None

    sim.meddle = only("rewrite_solver", small_window)
    result = evolve(budget={"steps": 1}, loop={"batch": 6})
    assert sizes[-1] < sizes[0] and result.decisions[0].edits
