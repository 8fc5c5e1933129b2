"""Caps that hold, prices that are known or unknown, and estimates before a run."""

import pytest

import coevo
from benchmarks.simulator import World
from tests.conftest import command, sql
from tests.reliability import ask, only, printed, short_waits, stop_of  # noqa: F401

PRICES = {"input_price": 2, "output_price": 8}
WIDE = {"train": 8, "solver_validation": 4, "generator_validation": 2, "test": 40}


def billed(sim):
    usages = [exchange.reply["usage"] for exchange in sim.seen]
    return sum(2 * usage["prompt_tokens"] + 8 * usage["completion_tokens"] for usage in usages) / 1e6


@pytest.mark.parametrize("cap", ["tokens", "usd"])
def test_a_run_that_reaches_its_cap_still_ends_with_a_verdict(sim, task, cap):
    settings = task(concurrency=64, model=PRICES | {"max_tokens": 3000})
    limit = 2 * getattr(coevo.estimate(**settings | {"budget": {"steps": 2}}), cap)
    result = coevo.evolve(**settings | {"budget": {"steps": 100, cap: limit}, "loop": {"patience": 100}})
    assert (result.status, bool(result.verdict)) == ("finished", True)
    assert cap in result.stop_reason and result.steps >= 1
    assert (result.tokens, result.usd) == (sim.tokens.total(), pytest.approx(billed(sim)))
    assert getattr(result, cap) <= limit
    assert {exchange.body["max_tokens"] for exchange in sim.seen} == {3000}


@pytest.mark.parametrize("cap", ["tokens", "usd"])
def test_the_cap_holds_when_every_reply_in_flight_is_as_long_as_it_may_be(sim, task, cap):
    def longest(exchange):
        usage = exchange.reply["usage"]
        usage.update(completion_tokens=20_000, total_tokens=usage["prompt_tokens"] + 20_000)

    sim.meddle, sim.latency = only("answer", longest), 0.02
    model, limit = PRICES | {"max_tokens": 20_000}, {"tokens": 600_000, "usd": 4}[cap]
    settings = task(data=sim.world.questions(60), splits=WIDE, concurrency=64, model=model)
    stop = stop_of(coevo.evolve, **settings | {"budget": {"steps": 0, cap: limit}})
    assert isinstance(stop, coevo.Stopped) and f"--{cap}" in str(stop)
    assert 0.9 * limit < {"tokens": sim.tokens.total(), "usd": billed(sim)}[cap] <= limit

    if cap == "tokens":
        result = coevo.resume(budget={cap: 10 * limit})
        assert result.status == "finished" and result.calls == sim.requests


def test_replies_that_could_not_be_used_are_counted(sim, evolve):
    sim.meddle = only("judge", lambda e: e.say("Half", "error") if e.number % 3 == 0 else None)
    assert evolve(budget={"steps": 0}).tokens == sim.tokens.total()
    assert sql("SELECT count(*) FROM calls WHERE status = 'lost'")[0][0]


@pytest.mark.parametrize(("flags", "says"), [(["--usd", 5], "input_price"), (["--tokens", 2000], "buys no step")])
def test_a_budget_that_cannot_work_is_refused_up_front(sim, task_file, flags, says):
    result = command("run", task_file(), *flags)
    assert (result.exit_code, sim.requests) == (2, 0) and says in result.stderr


def test_cost_is_by_role_and_an_unknown_price_is_not_zero(evolve):
    result = evolve(budget={"steps": 0}, model=PRICES, roles={"evaluator": {"name": "unlisted"}})
    assert result.usd is None and result.roles["evaluator"].usd is None and result.roles["solver"].usd > 0


def test_a_listed_price_is_used_with_its_discount_for_cached_tokens(sim):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}}
    sim.meddle = lambda exchange: exchange.reply.update(usage=usage)
    assert ask(sim, name="gpt-4.1-mini").usd == pytest.approx((600 * 0.4 + 400 * 0.1 + 100 * 1.6) / 1e6)


def test_a_usd_cap_added_later_covers_the_earlier_calls(sim, evolve):
    evolve(budget={"steps": 1})
    assert isinstance(stop_of(coevo.resume, budget={"usd": 1}), coevo.InputError)
    spent = billed(sim)
    result = coevo.resume(model=PRICES, budget={"steps": 3, "usd": 1.01 * spent})
    assert result.usd == pytest.approx(spent) == billed(sim)


def test_the_dry_run_is_within_a_quarter(sim, task_file):
    sim.world = World(useful=1.0, harmful=0.0)  # a run that adopts nothing has one skill to test, and costs less
    file = task_file(splits={"train": 12}, loop={"batch": 4}, budget={"steps": 3}, model=PRICES)
    estimate = printed(command("run", file, "--dry-run", "--json"))
    assert sim.requests == 0 and "answers of" in estimate["assumes"]
    assert printed(command("run", file, "--json"))["steps"] == estimate["steps"]
    counted = {"calls": sim.requests, "tokens": sim.tokens.total(), "usd": billed(sim)}
    assert {name: estimate[name] for name in counted} == pytest.approx(counted, rel=0.25)


def test_the_preview_shows_five_graded_answers_and_pays_once(sim, task_file):
    shown = command("run", task_file(), "--preview")
    assert shown.stdout.count("Score: ") == 5 and "Headroom" in shown.stdout and "budget buys" in shown.stdout
    assert (calls := sim.requests) <= 20
    assert len(printed(command("run", "task.toml", "--preview", "--json"))["rollouts"]) == 5
    assert sim.requests == calls and not sql("SELECT * FROM runs")
