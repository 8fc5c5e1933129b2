import pytest

import coevo
from coevo.domain.reliability import kappa
from tests.conftest import command

GOOD, LONG = "Right.", "Wrong, and at some length."
PAIRS = [
    {"input": f"Question {n}?", "output_1": (GOOD, LONG)[n % 2], "output_2": (LONG, GOOD)[n % 2], "label": 1 + n % 2}
    for n in range(10)
]


@pytest.fixture
def findings(task):
    return lambda rows, **changes: {f.name: f for f in coevo.calibrate(rows, **task(**changes)).findings}


def test_kappa():
    assert kappa("y" * 25 + "n" * 25, "y" * 20 + "n" * 5 + "y" * 10 + "n" * 15) == pytest.approx(0.4)
    assert kappa("yy", "yy") is None


def test_a_sound_judge_raises_no_concern(findings):
    found = findings(
        PAIRS,
        judge=lambda case: "Right" in case.answer,
        contrastive_auditor=lambda case: "first" if case.first == GOOD else "second",
    )
    assert [found[f"{who}: {what}"].value for who in ("judge", "auditor") for what in ("accuracy", "kappa")] == [1] * 4
    assert not any(finding.concern for finding in found.values())


def test_length_and_position_bias_are_named(findings):
    found = findings(PAIRS, judge=lambda case: len(case.answer) / 100, contrastive_auditor=lambda case: "first")
    concerns = {name for name, finding in found.items() if finding.concern}
    assert concerns == {"judge: kappa", "auditor: kappa", "judge: gain from padding", "auditor: picks the first shown"}
    assert (found["judge: prefers the longer"].value, found["labels: prefer the longer"].value) == (1, 0)


def test_scored_answers_with_references(findings):
    rows = [
        {"question": f"Half of {2 * n}?", "answer": n + n % 2, "reference": n, "score": 5 - 4 * (n % 2)}
        for n in range(8)
    ]
    found = findings(rows, judge="exact_answer", judge_sees_reference=True)
    assert (found["judge: accuracy"].value, found["judge: rank correlation"].value) == (1, pytest.approx(1))


def test_without_labels_it_gives_what_it_can(task_file):
    output = command("calibrate", "--task", task_file(), "--limit", 4).stdout
    assert "change when asked again" in output and "Scored 4 of 4" in output and "accuracy" not in output
