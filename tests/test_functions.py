"""Users' own judges, auditors, evaluators and solvers."""

import asyncio
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import coevo
from coevo.services.functions import load_function
from tests.conftest import command, sql

ROWS = [{"question": f"Question {n}?", "answer": f"Answer {n}", "n": n} for n in range(4)]
LIMIT = 1


@pytest.fixture
def grade(task):
    return lambda rows=ROWS, **changes: coevo.grade(rows, **task(**changes))


def purposes(sim):
    return {exchange.purpose for exchange in sim.seen} - {"probe"}


async def later(case):
    await asyncio.sleep(0)
    return 0.25, "why"


class Judge:
    async def __call__(self, case):
        return {"score": 0.25, "reason": "why"}


@pytest.mark.parametrize(
    ("judge", "score", "evidence"),
    [
        (lambda case: True, 1, ""),
        (lambda case: np.float32(0.25), 0.25, ""),
        (later, 0.25, "why"),
        (Judge(), 0.25, "why"),
        ("mine.py:judge", 0.25, "why"),
        ("my_judges:judge", 0.25, "why"),
        (lambda case: [(0.25, "why")] * len(case.rubric), 0.25, "why"),
        (lambda case: {criterion.id: 0.25 for criterion in case.rubric}, 0.25, ""),
    ],
)
def test_every_form_of_judge(grade, judge, score, evidence):
    for name in ("mine.py", "my_judges.py"):
        Path(name).write_text("def judge(case):\n    return 0.25, 'why'\n", encoding="utf-8")
    assert {(row.score, row.grades[0].evidence) for row in grade(judge=judge)} == {(score, evidence)}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("none.py:judge", "There is no file"),
        ("mine.py:judg", "Did you mean 'judge'"),
        ("mine.py:judge", "takes one argument"),
        ("broken.py:judge", r"ZeroDivisionError.*broken\.py, line 1"),
        ("no_such_module:judge", "No module named"),
    ],
)
def test_a_function_that_cannot_be_loaded_costs_nothing(evolve, sim, spec, message):
    Path("mine.py").write_text("def judge(question, answer): ...", encoding="utf-8")
    Path("broken.py").write_text("1 / 0", encoding="utf-8")
    with pytest.raises(coevo.InputError, match=message):
        evolve(judge=spec)
    assert not sim.requests


def test_a_file_that_gives_two_functions_runs_once(grade):
    text = "open('loads', 'a').write('x')\ndef one(case): return 1\ndef two(case): return 0\n"
    Path("mine.py").write_text(text, encoding="utf-8")
    assert grade(judge="mine.py:one", checks=["mine.py:two"])[0].score == 0.5
    assert Path("loads").read_text(encoding="utf-8") == "x"


def test_an_exception_or_a_bad_value_is_unscored(grade):
    def judge(case):
        return [0.5, 7, float("nan")][case.columns["n"]]

    rows = grade(judge=judge)
    assert [row.score for row in rows] == [0.5, None, None, None]
    assert "it gave 7" in rows[1].problem and "IndexError" in rows[3].problem
    assert sql("SELECT 1 FROM journal WHERE reply LIKE 'Traceback%in judge%IndexError%'")


def test_results_are_journalled_and_void_once_the_file_changes(grade):
    def graded_by(score):
        text = f"def judge(case):\n    open('calls', 'a').write('x')\n    return {score}\n"
        Path("mine.py").write_text(text, encoding="utf-8")
        return grade(judge="mine.py:judge")[0].score, Path("calls").stat().st_size

    (_, calls), again, changed = graded_by(0.5), graded_by(0.5), graded_by(1.0)
    assert (again, changed) == ((0.5, calls), (1.0, 2 * calls))


def test_a_python_function_changes_with_its_settings_and_helpers_but_not_its_state(monkeypatch):
    calls = 0

    def helper():
        return LIMIT

    def judge(case, *, share=1):
        nonlocal calls
        calls += 1
        return helper() * share

    first = load_function(judge).source
    judge(None)
    assert load_function(judge).source == first
    assert len({load_function(partial(judge, share=share)).source for share in (0.1, 0.2)}) == 2
    monkeypatch.setitem(globals(), "LIMIT", 0)
    assert load_function(judge).source != first


def test_a_slow_judge_blocks_no_other(grade):
    others_done = threading.Barrier(len(ROWS))

    def check(case):
        return others_done.wait(timeout=20) >= 0

    assert [row.score for row in grade(judge=lambda case: 1, checks=[check])] == [1] * len(ROWS)


def test_a_judge_that_hangs_is_unscored_and_the_setting_is_named(grade):
    async def judge(case):
        await asyncio.sleep(60 * (case.columns["n"] == 3))
        return 1

    last = grade(judge=judge, roles={"judge": {"timeout": 0.5}})[3]
    assert last.score is None and "raise timeout under [roles.judge]" in last.problem


@pytest.mark.parametrize(
    "broken",
    [
        {"judge": lambda case: 1 / 0},
        {"evaluator": lambda case: 1 / 0},
        {"solver": lambda skill, question: 1 / 0},
        {"checks": [lambda case: True, lambda case: 1 / 0]},
    ],
)
def test_a_function_that_always_fails_stops_the_run_early(evolve, broken):
    with pytest.raises(coevo.CoevoError, match="ZeroDivisionError") as caught:
        evolve(budget={"steps": 30}, **broken)
    assert caught.value.result.steps <= 2


def test_a_judge_with_one_score_needs_no_rubrics_and_gives_the_verdict(task_file, sim):
    Path("mine.py").write_text("def judge(case):\n    return case.answer.count('shows') / 9\n", encoding="utf-8")
    output = command("run", task_file(judge="mine.py:judge")).output
    assert "outer loop is skipped" in output and "by the task's own function" in output
    assert purposes(sim) == {"answer", "rewrite_solver"}


def test_a_panel_with_repeats_is_averaged(grade, sim):
    def by_name(exchange):
        if exchange.purpose == "judge":
            level = "fully_met" if exchange.body["model"] == "kind" else "not_met"
            ids = exchange.body["response_format"]["json_schema"]["schema"]["required"]
            exchange.say({id: {"evidence": level, "grade": level} for id in ids})

    sim.meddle = by_name
    [row] = grade(ROWS[:1], grading={"panel": [{"name": "kind"}, {"name": "harsh"}], "repeats": 3})
    assert (row.score, row.grades[0].evidence) == (0.5, "not_met")
    assert len({(e.body["model"], e.body["seed"]) for e in sim.seen if e.purpose == "judge"}) == 6


@pytest.mark.parametrize("method", ["coevo", "decoevo"])
def test_no_accepted_skill_breaks_a_constraint(evolve, method):
    settings = {
        "solver": lambda skill, question: f"{skill.count('tactic')} tactics",
        "judge": lambda case: (min(1, int(case.answer.split()[0]) / 20), "It lacks steps. It lacks risks."),
        "loop": {"method": method, "length_cost": 0},
    }
    assert "tactic" in evolve(**settings).solver_skill
    bound = evolve(**settings, constraints=[{"use": "pattern", "regex": "^0 "}], checks=["valid_json"])
    assert bound.solver_skill == bound.seed_skill


def test_own_auditors_solver_and_evaluator_replace_the_models_and_stay_blind(evolve, sim):
    seen = {}

    def noting(role, result):
        def function(case):
            seen[role] = set(vars(case))
            return result

        return function

    answers = iter(range(10**6))
    result = evolve(
        solver=lambda skill, question: f"This shows steps. Take {next(answers)}.",
        structural_auditor=noting("structural", (0.5, "It lacks risks.")),
        contrastive_auditor=noting("contrastive", "neither"),
        evaluator=noting("evaluator", 0.5),
        loop={"method": "decoevo", "tau": 1},
    )
    assert seen == {
        "structural": {"asked", "description", "rubric"},
        "contrastive": {"asked", "description", "first", "second"},
        "evaluator": {"asked", "answer", "rubric", "reference"},
    }
    assert not purposes(sim) & {"answer", "structural_audit", "preference"}
    assert (result.report.measure, result.report.comparison.after) == ("function", 0.5)


def test_resume_does_not_call_a_judge_again(task):
    cases = []

    def judge(case):
        cases.append((case.question, case.answer, case.rubric))
        return case.answer.count("shows") / 9

    coevo.evolve(**task(judge=judge, budget={"steps": 1}, loop={"method": "decoevo"}))
    with pytest.raises(coevo.InputError, match="judge in Python"):
        coevo.resume()
    assert coevo.resume(judge=judge, budget={"steps": 2}).steps == 2
    assert len(cases) == len(set(cases))
