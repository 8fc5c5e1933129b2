"""The one test that downloads: the smallest real model, through every part of the embedded path."""

import pytest

import coevo
from coevo.resources import DATA
from tests.conftest import sql

TINY = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.real_model
def test_a_real_model_plays_every_role():
    result = coevo.evolve(
        DATA / "examples" / "demo" / "task.toml",
        model={"name": TINY, "temperature": 0},
        splits={"train": 2, "solver_validation": 1, "generator_validation": 1, "test": 2},
        budget={"steps": 1},
        loop={"generator_every": 1, "trial_questions": 2, "max_edits": 1},
    )
    assert result.status == "finished" and result.report.comparison.paired == 2
    usable = {role for (role,) in sql("SELECT role FROM calls WHERE purpose != 'probe' AND status = 'ok'")}
    assert {"solver", "generator", "judge", "structural_auditor", "rewriter"} <= usable
    assert all(0 < score < 1 for (score,) in sql("SELECT score FROM rollouts WHERE split = 'train'"))


def test_a_name_that_is_no_repository_is_refused():
    with pytest.raises(coevo.InputError, match="not a repo"):
        coevo.evolve(DATA / "examples" / "demo" / "task.toml", model="local:not a repo")
