"""The rules that accept or reject."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.domain import generator_gates, solver_gates
from coevo.domain.audits import near_ties, resolution
from coevo.domain.effects import Contrast, Effect, estimate, halves
from coevo.domain.paired import Pair, Paired
from coevo.domain.question import Question
from coevo.domain.rubric import Answer, Criterion, Grade, Marks, Rollout
from coevo.domain.task import Loop

LOOP = Loop()
unit = st.floats(0, 1)


def paired(before, after):
    return Paired(Pair(n, old, new) for n, (old, new) in enumerate(zip(before, after, strict=True)))


def moved(by, count=8):
    return paired([0.5] * count, [0.5 + by] * count)


def rollout(answer="An answer.", **values):
    grades = [Grade(Criterion(name, name, 1, name), value) for name, value in values.items()]
    return Rollout(Question.of("Why?"), Answer(answer), Marks.of(grades))


@given(st.lists(st.tuples(unit | st.none(), unit | st.none()), min_size=1))
def test_the_paired_gate_never_accepts_both_ways_round(scores):
    before, after = zip(*scores, strict=True)
    assert not (
        solver_gates.paired_gate(paired(before, after), LOOP).accepted
        and solver_gates.paired_gate(paired(after, before), LOOP).accepted
    )


@given(st.lists(unit, min_size=4), st.data())
def test_failing_on_its_worst_questions_gains_a_candidate_nothing(scores, data):
    failed = sorted(scores)[data.draw(st.integers(0, len(scores) - 1))]
    assert not solver_gates.paired_gate(paired(scores, [s if s > failed else None for s in scores]), LOOP).accepted


def test_the_gain_must_exceed_epsilon_and_pay_for_longer_answers():
    assert not solver_gates.paired_gate(moved(0.01), LOOP).accepted
    assert solver_gates.paired_gate(moved(0.03), LOOP, growth=1.2).accepted
    assert not solver_gates.paired_gate(moved(0.03), LOOP, growth=2.5).accepted
    assert solver_gates.paired_gate(moved(0.07), LOOP, growth=2.5).accepted


def test_no_gain_makes_up_for_inventing_more():
    before, after = [rollout(supported=1, a=0, b=0)] * 6, [rollout(supported=0.5, a=1, b=1)] * 6
    decision = solver_gates.paired_gate(moved(0.4), LOOP, breach=solver_gates.breach(before, after))
    assert not decision.accepted and "invents more" in decision.reason
    assert not solver_gates.breach(after, before)


@given(st.integers(-50, 50), st.integers(-50, 50))
def test_the_pareto_gate_needs_one_gain_and_no_loss(structural, contrastive):
    objectives = {"structural": moved(structural / 1000), "contrastive": moved(contrastive / 1000)}
    expected = max(structural, contrastive) >= 20 and min(structural, contrastive) >= -10
    assert generator_gates.pareto_gate(objectives, LOOP).accepted == expected


def test_a_weighted_sum_lets_a_gain_buy_a_loss():
    objectives = {"structural": moved(0.3), "contrastive": moved(-0.1)}
    assert generator_gates.weighted_sum_gate(objectives, LOOP).accepted
    assert not generator_gates.pareto_gate(objectives, LOOP).accepted


def test_without_pairs_the_structural_objective_decides_alone():
    assert generator_gates.pareto_gate({"structural": moved(0.05)}, LOOP).accepted
    assert not generator_gates.pareto_gate({}, LOOP).accepted


def test_noise_passes_a_fixed_delta_far_more_often_than_a_scaled_one():
    rng = random.Random(0)
    noise = [{"contrastive": paired([0] * 24, [rng.uniform(-1, 1) for _ in range(24)])} for _ in range(300)]
    assert sum(generator_gates.pareto_gate(o, LOOP).accepted for o in noise) > 100
    assert sum(generator_gates.noise_scaled_pareto_gate(o, LOOP).accepted for o in noise) < 30


@given(st.floats(-1, 1))
def test_a_pairs_resolution_is_symmetric_about_zero(margin):
    assert resolution(margin, 0.05) == -resolution(-margin, 0.05)
    assert abs(resolution(margin, 0.05)) <= 1


def test_near_ties_are_different_answers_within_the_rubrics_smallest_step():
    answers = [rollout("A", a=1, b=0), rollout("A", a=1, b=0), rollout("B", a=1, b=0.5), rollout("C", a=0, b=0)]
    assert near_ties(answers, tau=0.05, most=5) == [("A", "B")]


@given(st.integers(1, 16), st.integers(0, 100))
def test_no_two_edits_are_confounded(count, seed):
    design = halves(range(count), 16, str(seed))
    assert all(sum(row[a] * row[b] for row in design) == 0 for a in range(count) for b in range(a))


def test_a_shared_trial_tells_each_edits_effect():
    rng, names = random.Random(1), list("abcdef")
    effects = {0: ("a", 0.45), 1: ("b", -0.45), 2: ("c", 0.0), 3: ("d", 0.25)}

    def answer(on):
        chances = dict.fromkeys(names, 0.5) | {effects[n][0]: 0.5 + effects[n][1] for n in on}
        return rollout("word " * (20 if 2 in on else 10), **{k: float(rng.random() < p) for k, p in chances.items()})

    contrasts = [
        Contrast(signs, *(answer([n for n in signs if signs[n] == side]) for side in (1, -1)))
        for signs in halves(range(4), 256, "seed")
    ]
    found, _ = estimate(contrasts, {n: [aspect] for n, (aspect, _) in effects.items()})
    for n, (_, change) in effects.items():
        low, high = found[n].interval
        assert low < change / len(names) < high < low + 0.06
    assert [round(found[n].growth) for n in effects] == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("effect", "last_call", "outcome"),
    [
        (Effect(0.03, 0.01), False, True),
        (Effect(0.03, 0.01, growth=1.0), False, False),
        (Effect(0.002, 0.01), False, None),
        (Effect(0.001, 0.01), True, False),
        (Effect(0.005, 0.01), True, True),
        (Effect(-0.01, 0.01), False, False),
    ],
)
def test_an_edit_is_adopted_dropped_or_kept_on_trial(effect, last_call, outcome):
    decision = solver_gates.edit_gate(effect, Effect(0.0, 0.02), LOOP, last_call)
    assert (decision and decision.accepted) == outcome


def test_edits_that_clash_as_a_whole_are_not_confirmed():
    promised = [Effect(0.05, 0.01)] * 3
    noisy = [0.2, -0.2] * 4
    assert solver_gates.confirming_gate(paired([0.5] * 8, [0.5 + n for n in noisy]), promised, LOOP).accepted
    assert not solver_gates.confirming_gate(paired([0.5] * 8, [0.35 + n for n in noisy]), promised, LOOP).accepted
    assert not solver_gates.confirming_gate(moved(-0.05), promised, LOOP).accepted
    assert solver_gates.confirming_gate(moved(0, count=4), promised, LOOP).accepted
