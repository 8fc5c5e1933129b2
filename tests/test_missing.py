"""A failure is missing data. It is never a score, never a winner and never a clean exit."""

import json

import pytest

import coevo
from benchmarks.mishaps import refusal
from coevo.work.asking import ASKINGS
from tests.conftest import command, sql
from tests.reliability import only, printed, short_waits, stop_of  # noqa: F401

ONE_STEP = {"steps": 1}


def prose(exchange):
    exchange.say("It all looks fine to me.")


def test_an_unusable_grade_is_asked_again_and_then_unscored(sim, evolve):
    evolve(budget={"steps": 0}, store="first.db")
    (question,) = sql("SELECT text FROM questions WHERE split = 'test'", store="first.db")[0]
    sim.seen.clear()
    sim.meddle = only("judge", lambda exchange: prose(exchange) if question in exchange.text else None)
    comparison = evolve(budget={"steps": 0}).report.comparison
    asked = [e for e in sim.seen if e.purpose == "judge" and question in e.text]
    assert len({e.body["seed"] for e in asked}) == len(asked) == ASKINGS
    assert (comparison.paired, comparison.total) == (5, 6)
    assert sql("SELECT count(*) FROM rollouts WHERE score IS NULL AND problem LIKE '%JSON%'") == [(1,)]
    assert sql("SELECT DISTINCT reply FROM calls WHERE status = 'unusable'") == [("It all looks fine to me.",)]


def test_a_second_asking_can_mend_a_reply(sim, evolve):
    sim.meddle = only("judge", lambda exchange: None if "could not be used" in exchange.text else prose(exchange))
    assert evolve(budget={"steps": 0}).report.comparison.paired == 6


def test_the_total_is_computed_in_code(sim, evolve):
    def unmet(exchange):
        ids = json.loads(exchange.choice["message"]["content"])
        exchange.say({id: {"evidence": "none", "grade": "not_met"} for id in ids} | {"total": 0.9})

    sim.meddle = only("judge", unmet)
    assert evolve(budget={"steps": 0}).report.comparison.before == 0


@pytest.mark.parametrize(
    ("purpose", "role"),
    [("judge", "judge"), ("rubric", "generator"), ("rewrite", "rewriter")],
)
def test_a_role_that_always_fails_never_exits_0(sim, task_file, purpose, role):
    sim.meddle = lambda exchange: prose(exchange) if exchange.purpose.startswith(purpose) else None
    result = command("run", task_file(budget=ONE_STEP), "--json")
    found = printed(result)
    assert (result.exit_code, found["status"], found["verdict"]) == (1, "failed", None)
    assert "JSON" in found["stop_reason"] and (role in found["stop_reason"] or purpose == "rubric")
    assert command("resume").exit_code == 1

    sim.meddle = None
    assert command("resume", "--steps", 2).exit_code == 0


def test_a_failing_role_can_be_given_another_model(sim, evolve):
    sim.meddle = lambda e: prose(e) if e.body["model"] == "weak" and e.purpose != "probe" else None
    assert "The evaluator (weak)" in str(stop_of(evolve, budget=ONE_STEP, roles={"evaluator": {"name": "weak"}}))
    assert coevo.resume(roles={"evaluator": {"name": "strong"}}).report.comparison.paired == 6


@pytest.mark.parametrize("purpose", ["answer", "judge"])
def test_a_cut_off_reply_names_the_cap(sim, evolve, purpose):
    sim.meddle = only(purpose, lambda exchange: exchange.say('{"c1": {"evid', "length"))
    assert "max_tokens under [roles." in str(stop_of(evolve, budget=ONE_STEP))
    assert sql("SELECT count(score) FROM rollouts") == [(0,)]


@pytest.mark.parametrize("method", ["coevo", "decoevo"])
def test_failures_on_one_side_make_no_winner(sim, evolve, method):
    """The candidate is perfect where it answers, and is filtered on half of the questions."""
    evolve(budget={"steps": 0}, store="first.db")
    hard = [q for (q,) in sql("SELECT text FROM questions ORDER BY split, position", store="first.db")][::2]

    def meddle(exchange):
        question = exchange.body["messages"][-1]["content"]
        if "with tactic" in exchange.text:
            if question in hard:
                return refusal(400, code="content_filter")
            exchange.say(" ".join(f"This shows {quality}." for quality in sim.world.needs(question)))
        return None

    sim.meddle = only("answer", meddle)
    result = evolve(budget=ONE_STEP, loop={"method": method})
    assert sql("SELECT count(*) FROM calls WHERE status = 'unusable'")[0][0]
    assert (result.solver_version, result.verdict) == (0, "no-evidence")


def test_missing_logprobs_never_fall_back_to_the_text(sim, evolve):
    def omit(exchange):
        if "Customer 1" in exchange.text:
            del exchange.choice["logprobs"]

    sim.meddle = only("criterion", omit)
    evolve(budget={"steps": 0}, grading={"mode": "logprobs"})
    rows = sql("SELECT text LIKE 'Customer 1%', score IS NULL FROM rollouts JOIN questions USING (question_id)")
    assert set(rows) == {(0, 0), (1, 1)}
