import asyncio
import re

import pytest

import coevo
from benchmarks.verdicts import SCENARIOS, wins
from coevo.domain.paired import Pair, Paired
from coevo.domain.report import advice, cannot_learn
from coevo.domain.statistics import compare, holm
from tests.conftest import command

RISING = [0.1, 0.2, 0.15, 0.3, 0.25, 0.05, 0.12, 0.22]


def compared(gains, groups=None):
    rows = zip(groups or range(len(gains)), gains, strict=True)
    return compare(Paired(Pair(group, 0.5, None if gain is None else 0.5 + gain) for group, gain in rows), 0.75)


@pytest.mark.parametrize(
    ("gains", "groups", "verdict", "words"),
    [
        (RISING, None, "improved", "above zero"),
        ([-gain for gain in RISING], None, "worse", "below zero"),
        (RISING[:5], None, "no-evidence", "Wilcoxon's test does not agree.*new test questions"),
        (RISING * 5, [0, 1] * 20, "no-evidence", "Wilcoxon"),
        ([0] * 20, None, "no-evidence", "includes zero No gain is in sight"),
        (RISING + [None] * 4, None, "no-evidence", "only 8 of 12.*Mend"),
        (RISING * 2 + [-0.4, -0.3, None, None], None, "no-evidence", "only one side failed.*Mend"),
    ],
)
def test_the_rule(gains, groups, verdict, words):
    found = compared(gains, groups)
    assert found.verdict == verdict
    assert re.search(words, f"{found.reason} {advice(found)}")


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_a_run_that_cannot_learn_says_why():
    scores = [1, 1], [0, 0], [0.5, 0.5], [0.2, 0.8]
    starts = [[warning[:19] for warning in cannot_learn(seen)] for seen in scores]
    assert starts == [["Every answer passed"], ["Every answer failed"], ["The judge gave all "], []]


@pytest.mark.parametrize(
    ("scenario", "fewest", "most"),
    [("No better, twice as long, judge favours length", 0, 2), ("8 points better", 14, 20)],
)
def test_simulated_verdicts(scenario, fewest, most):
    assert fewest <= asyncio.run(wins(SCENARIOS[scenario], 20)) <= most


def agent(skill, question):
    """Answers at the length that it is told, or else at more length once its skill has been edited."""
    told = re.search(r"about (\d+) words", skill)
    return "Plain. " * int(told[1]) if told else "Edited. " * 20 if "tactic" in skill else "Plain. " * 10


def judge(case):
    return [("Edited" in case.answer) / 2] * len(case.rubric), "It lacks steps."


@pytest.fixture
def edited(evolve):
    """A run whose loop accepts an edit, whatever the verdict then makes of it."""

    def run(**changes):
        settings = {"solver": agent, "judge": judge}
        loop = {"method": "solver-only", "length_cost": 0}
        return evolve(**settings | changes, loop=loop, budget={"steps": 1}, splits={"test": 8})

    return run


@pytest.mark.parametrize(
    ("rewards", "wants_length", "verdict"),
    [("length", False, "no-evidence"), ("length", True, "improved"), ("content", False, "improved")],
)
def test_longer_answers_must_beat_the_seed_at_the_same_length(edited, sim, rewards, wants_length, verdict):
    def evaluator(exchange):
        if exchange.purpose == "gold_criterion":
            met = "Edited" in exchange.text or (rewards == "length" and exchange.text.count("Plain") > 10)
            exchange.say({"explanation": "e", "criteria_met": met})

    sim.meddle = evaluator
    data = [{"question": question, "rubric": "Good"} for question in sim.world.questions(24)]
    report = edited(data=data, wants_length=wants_length).report
    assert (report.comparison.gain, report.verdict) == (1, verdict)
    assert ("wants_length" in report.advice) == (verdict == "no-evidence")


@pytest.mark.parametrize(("likes", "verdict"), [("Plain", "no-evidence"), ("Edited", "improved"), ("", "improved")])
def test_the_blind_preference_has_a_veto_and_position_has_none(edited, sim, likes, verdict):
    def prefer(exchange):
        if exchange.purpose == "preference":
            exchange.say({"reason": "r", "better": "A" if f'id="A">\n{likes}' in exchange.text else "B"})

    sim.meddle = prefer
    report = edited().report
    assert (report.measure, report.comparison.verdict, report.verdict) == ("rubrics", "improved", verdict)
    assert report.preference.neither == (0 if likes else 8)
    assert ("has not been shown to beat the seed" in command("export").stderr) == (verdict == "no-evidence")


def test_after_worse_the_export_is_the_seed(edited):
    result = edited(evaluator=lambda case: "Plain" in case.answer)
    assert (result.verdict, len(result.report.worse_questions)) == ("worse", 8)
    assert command("export").stdout == result.solver_skill == result.seed_skill


def test_a_second_look_widens_the_interval(evolve):
    functions = {
        "solver": lambda skill, question: str(skill.count("tactic")),
        "judge": lambda case: (int(case.answer) / 20, "It lacks steps."),
    }
    first = evolve(**functions, loop={"method": "decoevo"}, budget={"steps": 1}).report
    assert coevo.resume(**functions).report == first
    second = coevo.resume(**functions, budget={"steps": 2}).report
    assert (first.comparison.confidence, second.comparison.confidence) == (0.95, 0.975)
    assert any("look 2" in warning for warning in second.warnings)
