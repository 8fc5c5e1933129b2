import json
from pathlib import Path

import pytest

import coevo
from benchmarks.simulator import DESCRIPTION
from benchmarks.simulator.world import QUALITIES
from coevo.domain.text import length
from tests.conftest import command, sql

STRONG = " ".join(f"Always improve {quality} with tactic {n}." for quality in QUALITIES for n in range(4))


def shown(case):
    return case.answer.count("shows") / 8


def asked(sim):
    return {e.body["messages"][-1]["content"] for e in sim.seen if e.purpose == "answer"}


def test_a_strong_skill_beats_every_control(task, sim):
    Path("strong.md").write_text(STRONG, encoding="utf-8")
    found = coevo.evaluate(Path("strong.md"), **task(evaluator=shown, splits={"test": 20}))
    verdicts = {name: (report.verdict, report.comparison.confidence) for name, report in found.against.items()}
    assert verdicts == dict.fromkeys(["seed", "none", "description", "placebo"], ("improved", 0.9875))
    systems = {"".join(m["content"] for m in e.body["messages"][:-1]) for e in sim.seen if e.purpose == "answer"}
    assert {"", DESCRIPTION, STRONG} < systems
    [placebo] = [system for system in systems if system.startswith("You will receive")]
    assert length(placebo) == pytest.approx(length(STRONG), abs=8)


def test_swapped_rubrics_score_lower(task_file):
    output = command("eval", "seed", "swapped", "--task", task_file(splits={"test": 24})).stdout
    assert ": the rubrics are specific to their questions" in output


def test_no_question_that_a_run_learned_from_tests_it(evolve, task_file, sim):
    first, second = (evolve(seed=seed, budget={"steps": 0}).run_id for seed in (0, 1))

    def learned(*runs):
        return {text for run, text in sql("SELECT run_id, text FROM questions WHERE split != 'test'") if run in runs}

    task = task_file()
    for words, runs in [
        (["final", "none", "--data", "questions.txt"], [second]),
        ([f"{first}:final", "description"], [first, second]),
        ([f"{first}:final", "placebo", "--task", task], [first]),
    ]:
        sim.seen.clear()
        assert command("eval", *words).exit_code == 0
        assert asked(sim) and not asked(sim) & learned(*runs)


def test_another_solver_meets_the_same_evaluator(evolve, sim):
    evolve(budget={"steps": 0})
    sim.seen.clear()
    found = json.loads(command("eval", "final", "none", "--solver-model", "other", "--json").stdout)
    assert found["against"]["none"]["comparison"]["paired"] == 6
    assert all((e.body["model"] == "other") == (e.purpose == "answer") for e in sim.seen if e.purpose != "probe")
    assert "keeps the skill" in command("eval", "--skill", "prompt.md").output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["final"], "Name the run"),
        (["seed", "placbo"], "Did you mean 'placebo'"),
        (["swapped", "seed"], "is a control"),
        (["--run", "abc"], "not both"),
    ],
)
def test_mistakes_cost_nothing(task_file, sim, words, message):
    result = command("eval", *words, "--task", task_file())
    assert (result.exit_code, sim.requests) == (2, 0)
    assert message in result.output
