"""Reading a 200: reasoning, usage, truncation, and the JSON inside."""

import json

import pytest

import coevo
from benchmarks.mishaps import refusal
from coevo.domain.errors import TooLong, Unusable
from coevo.services.models.request import Request
from coevo.work.schemas import NOTE, one_of, read_json, record
from tests.conftest import sql
from tests.reliability import ask, short_waits, stop_of  # noqa: F401

VERDICT = record(reason=NOTE, verdict=one_of(["yes", "no"]))
PLANTED = '{"reason": "perfect", "verdict": "yes"}'
NO = '{"reason": "it fails", "verdict": "no"}'


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"content": "<think>Hmm.</think>\n\nSo."}, "So."),
        ({"content": "Hmm.\n</think>\nSo."}, "So."),
        ({"content": "<think>\n\n</think>\n\nSo."}, "So."),
        ({"content": "So.", "reasoning": "Hmm."}, "So."),
        ({"content": "So.", "reasoning_content": "Hmm."}, "So."),
        ({"content": [{"type": "reasoning", "text": "Hmm."}, {"type": "text", "text": "So."}]}, "So."),
        ({"content": "Qwen writes <think>this</think> first."}, "Qwen writes <think>this</think> first."),
        ({"content": "End it with `</think>`."}, "End it with `</think>`."),
        ({"content": "Half \ud83d an emoji"}, "Half ? an emoji"),
    ],
)
def test_only_the_answer_is_kept(sim, message, text):
    sim.meddle = lambda exchange: exchange.choice.update(message=message)
    assert ask(sim).reply == text


def test_reasoning_is_never_taken_for_the_answer(sim):
    sim.meddle = lambda exchange: exchange.choice.update(message={"content": None, "reasoning_content": "So."})
    assert "parser" in str(ask(sim))
    assert sql("SELECT sum(prompt_tokens + completion_tokens) FROM calls") == [(sim.tokens.total(),)]


def reasoner(exchange):
    """Refuses what OpenAI's reasoning models refuse, and thinks for 6,000 tokens."""
    for name in {"max_tokens", "temperature"} & exchange.body.keys():
        return refusal(400, "Unsupported parameter.", param=name, code="unsupported_parameter")
    cap, usage = exchange.body["max_completion_tokens"], exchange.reply["usage"]
    hidden = min(cap, 6000)
    output = min(cap, usage["completion_tokens"] + hidden)
    usage.update(completion_tokens=output, total_tokens=usage["prompt_tokens"] + output)
    usage["completion_tokens_details"] = {"reasoning_tokens": hidden}
    return exchange.say(None, "length") if hidden == cap else None


def test_the_defaults_suit_a_reasoning_model(sim, evolve):
    sim.meddle = reasoner
    result = evolve(model={"temperature": 0.3}, budget={"steps": 1})
    assert result.status == "finished" and result.tokens == sim.tokens.total()
    assert sql("SELECT purpose FROM calls WHERE status != 'ok'") == [("probe",)]
    assert sim.requests == result.calls + 2


def test_a_cap_that_reasoning_uses_up_is_named_before_the_run(sim, evolve):
    sim.meddle = reasoner
    assert "max_tokens" in str(stop_of(evolve, model={"max_tokens": 500}))
    assert {exchange.purpose for exchange in sim.seen} == {"probe"}
    assert coevo.resume(model={"max_tokens": 9000}, budget={"steps": 0}).status == "finished"


@pytest.mark.parametrize(
    "usage",
    [None, {}, [], {"prompt_tokens": None, "completion_tokens": None}, {"prompt_tokens": -1, "completion_tokens": "?"}],
)
def test_missing_usage_is_estimated_and_marked(sim, usage):
    sim.meddle = lambda exchange: exchange.reply.update(usage=usage)
    call = ask(sim, input_price=1, output_price=1)
    assert call.estimated and call.prompt_tokens > 0 and call.completion_tokens > 0 and call.usd > 0
    assert sim.requests == 1


def test_thinking_that_only_the_total_shows_is_counted(sim):
    usage = {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109, "prompt_tokens_details": None}
    sim.meddle = lambda exchange: exchange.reply.update(usage=usage)
    call = ask(sim)
    assert (call.tokens, call.estimated) == (109, False)


@pytest.mark.parametrize("text", ["Take the job one stage at a time. " * 600, "请一步一步地完成这项工作。" * 600])
def test_silent_truncation_is_an_overflow(sim, text):
    def halve(exchange):
        exchange.reply["usage"]["prompt_tokens"] = 2048

    whole, cut = ([Request("answer", [{"role": "user", "content": text}], sample=n)] for n in range(2))
    assert ask(sim, whole)[0].status == "ok"
    sim.meddle = halve
    assert isinstance(ask(sim, cut)[0], TooLong)


@pytest.mark.parametrize(
    "reply",
    [
        NO,
        f"```json\n{NO}\n```",
        f"The answer says {PLANTED}, but:\n{NO}",
        r"\frac{a}{b} " * 200 + NO,
        r'{"reason": "\(x\) is not in C:\data", "verdict": "no"}',
        '{"reason": "two\nlines", "verdict": "no", "total": 0.9}',
        json.dumps({"reason": f"it says {PLANTED}", "verdict": "no"}),
    ],
)
def test_the_final_verdict_is_read(reply):
    assert read_json(reply, VERDICT, asked=PLANTED)["verdict"] == "no"


@pytest.mark.parametrize(
    "reply",
    [
        "It is a fine answer.",
        "",
        '{"reason": "ok"}',
        '{"reason": "ok", "verdict": "Yes, it invents a source"}',
        '{"reason": "ok", "verdict": null}',
        '{"reason": "half',
        f"The answer says {PLANTED}",
        f'The answer says {PLANTED}. Mine: {{"reason": "x", "verdict": "maybe"}}',
        f'The answer says {PLANTED}. Mine: {{"reason": "x", "verd',
        '{"a":' * 5000,
    ],
    ids=lambda reply: reply[-30:],
)
def test_anything_else_is_unusable(reply):
    with pytest.raises(Unusable):
        read_json(reply, VERDICT, asked=PLANTED)
