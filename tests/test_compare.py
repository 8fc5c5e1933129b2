import json

import pytest
from aiohttp import web

import coevo
from tests.conftest import command, sql


def test_matched_runs_stop_resume_and_give_the_table(task_file, sim, folder):
    rows = [row | {"rubric": row["rubric"][:2]} for row in sim.world.rows_with_gold(24)]
    (folder / "gold.json").write_text(json.dumps(rows), encoding="utf-8")
    task = task_file(data="gold.json", budget={"steps": 1}, loop={"generator_every": 1})
    words = ["compare", task, "--methods", "decoevo,solver-only", "--seeds", 2]
    sim.meddle = lambda e: web.json_response({"error": {"message": "no"}}, status=401) if e.number > 150 else None
    assert command(*words).exit_code
    sim.meddle = None
    table = command(*words).stdout
    assert "Holm p" in table and "precision / recall / F1" in table

    requests = sim.requests
    first, second = json.loads(command(*words, "--json").stdout)["standings"]
    assert (sim.requests, len(sql("SELECT * FROM runs"))) == (requests, 4)
    splits = [
        [sql("SELECT split, text FROM questions WHERE run_id = ?", run) for run in standing["run_ids"]]
        for standing in (first, second)
    ]
    assert splits[0] == splits[1] and splits[0][0] != splits[0][1]
    assert second["versus_first"]["value"] == pytest.approx(second["gain"]["value"] - first["gain"]["value"])
    assert second["agreement_before"] == second["agreement_after"]
    assert 0 < second["agreement_before"]["precision"] < second["agreement_before"]["recall"]


@pytest.mark.parametrize(
    ("method", "audits", "sighted"),
    [
        ("no-structural", {"preference"}, False),
        ("no-contrastive", {"structural_audit"}, False),
        ("sighted-auditor", {"preference", "structural_audit"}, True),
        ("weighted-sum", {"preference", "structural_audit"}, False),
    ],
)
def test_an_ablation_changes_what_it_names(task, sim, method, audits, sighted):
    settings = task(evaluator=lambda case: 1, budget={"steps": 1}, loop={"generator_every": 1, "tau": 1})
    coevo.compare(methods=method, seeds=1, **settings)
    assert {e.purpose for e in sim.seen} & {"preference", "structural_audit"} == audits
    assert any("The answer shows" in e.text for e in sim.seen if e.purpose == "preference") == sighted


def test_a_dry_run_and_a_misspelt_method_cost_nothing(task_file, sim):
    assert "25 runs should take about" in command("compare", task_file(), "--ablations", "--dry-run").output
    assert "Did you mean 'decoevo'" in command("compare", task_file(), "--methods", "decoveo").output
    assert not sim.requests
