"""The command line and the Python interface, as a user meets them."""

import asyncio
import json
import subprocess
import sys

import pytest
import yaml

import coevo
from benchmarks.simulator import World
from coevo.cli import cli
from coevo.resources import DATA
from tests.conftest import command, process, sql


@pytest.fixture
def finished(sim, task_file):
    sim.world = World(useful=1.0, harmful=0.0, flip=0.0, start=-1, answer_words=40)
    ran = command("run", task_file(splits={"train": 10}), "--json")
    assert ran.exit_code == 0
    return json.loads(ran.stdout)


def test_a_run_from_flags_prints_one_json_object_and_progress_apart(sim, folder):
    (folder / "q.csv").write_text("question\n" + "\n".join(f'"{q}"' for q in sim.world.questions(12)), encoding="utf-8")
    ran = process(
        "run",
        "--data",
        "q.csv",
        "--describe",
        "Helpful.",
        "--model",
        "m",
        "--base-url",
        sim.url,
        "--steps",
        1,
        "--json",
    )
    out, err = ran.communicate()
    result = json.loads(out)
    assert (ran.returncode, result["status"], result["calls"]) == (0, "finished", len(sim.seen))
    assert {"run_id", "stop_reason", "verdict", "tokens", "solver_skill", "generator_skill"} < result.keys()
    assert "Step 1 of 1" in err


def test_a_run_is_read_back_by_runs_show_diff_and_export(finished):
    assert finished["run_id"] in command("runs").stdout
    shown = command("show", finished["run_id"][:3]).stdout
    assert f"Verdict: {finished['verdict']}" in shown and "solver v1" in shown
    assert json.loads(command("show", "--json").stdout) == finished
    assert "+- Where a request" in command("diff").stdout
    assert command("export").stdout == finished["solver_skill"] != finished["seed_skill"]
    assert command("export", "--version", 0).stdout == finished["seed_skill"]
    assert command("export", "--kind", "generator").stdout == finished["generator_skill"]


def test_an_exported_folder_is_a_valid_skill_and_can_seed_a_run(sim, evolve, folder):
    first = evolve(description="Help --- and: 'be' #kind. " * 80, budget={"steps": 1})
    assert command("export", "--folder", "out/shop-replies").exit_code == 0
    _, header, _ = (folder / "out/shop-replies/SKILL.md").read_text("utf-8").split("---", 2)
    front = yaml.safe_load(header)
    assert front.keys() == {"name", "description", "metadata"} and front["name"] == "shop-replies"
    assert len(front["description"]) <= 1024 and front["metadata"]["coevo-run"] == first.run_id
    assert all(isinstance(value, str) for value in front["metadata"].values())
    assert evolve(skill="out/shop-replies", budget={"steps": 0}).seed_skill == first.solver_skill
    assert command("export", "--folder", "Shop_Replies").exit_code == 2


def test_the_example_queries_answer(evolve):
    seed = evolve(loop={"samples": 4, "tau": 0.5}).seed_skill
    queries = (DATA / "store" / "queries.sql").read_text("utf-8").split(";")[:-1]
    assert len(queries) > 3 and all(sql(query) for query in queries)
    assert sql("SELECT text FROM skill_versions WHERE kind = 'solver' AND status = 'seed'") == [(seed,)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"descripton": "x"}, "Did you mean 'description'?"),
        ({"loop": {"epsilom": 0.1}}, "'loop.epsilom'. Did you mean 'epsilon'?"),
        ({"roles": {"juge": {"name": "m"}}}, "Did you mean 'judge'?"),
        ({"roles": {"judge": {"temprature": 0}}}, "Did you mean 'temperature'?"),
        ({"steps": 3}, "It belongs under [budget]"),
        ({"loop": {"checks": []}}, "above the first table"),
        ({"loop": {"method": "best"}}, "'decoevo'"),
        ({"budget": {"steps": -1}}, "budget.steps"),
        ({"description": " "}, "--describe"),
        ({"data": "missing.csv"}, "missing.csv"),
        ({"skill": "missing.md"}, "missing.md"),
        ({"model": {"base_url": "localhost:8000"}}, "must look like http"),
        ({"model": {"name": ""}}, "--model"),
        ({"prompts": "mine"}, "'anser' is undefined"),
    ],
)
def test_bad_input_exits_2_and_spends_nothing(sim, task_file, folder, changes, message):
    (folder / "mine").mkdir()
    (folder / "mine" / "judge.j2").write_text("Grade {{ anser }}", encoding="utf-8")
    ran = command("run", task_file(**changes))
    assert (ran.exit_code, sim.seen) == (2, [])
    assert message in ran.stderr and not (folder / ".coevo").exists()


def test_a_task_overrides_a_prompt_and_an_audit_with_paths_relative_to_its_file(sim, task_file, folder, monkeypatch):
    (folder / "mine").mkdir()
    shipped = (DATA / "prompts" / "judge.j2").read_text("utf-8")
    (folder / "mine" / "judge.j2").write_text(f"{shipped}Be stern.", encoding="utf-8")
    (folder / "mine" / "structural.md").write_text("Look for jargon.", encoding="utf-8")
    task_file(prompts="mine", audits="mine")
    monkeypatch.chdir(folder / "mine")
    assert command("run", "../task.toml", "--model", "other").exit_code == 0
    assert all("Be stern." in x.text for x in sim.seen if x.purpose == "judge")
    assert any("Look for jargon." in x.text for x in sim.seen if x.purpose == "structural_audit")
    assert {x.body["model"] for x in sim.seen} == {"other"}


def test_evolve_works_inside_a_running_loop_as_in_a_notebook(task):
    async def cell():
        return coevo.evolve(**task(budget={"steps": 1})), await coevo.aevolve(**task(budget={"steps": 1}))

    blocking, awaited = asyncio.run(cell())
    assert isinstance(blocking, coevo.Result) and blocking.report == awaited.report


def test_the_demo_takes_any_endpoint(sim):
    ran = command("demo", "--base-url", sim.url, "--model", "simulated", "--steps", 1)
    assert ran.exit_code == 0 and "Verdict:" in ran.stdout


def test_a_models_text_cannot_restyle_the_terminal(sim, evolve):
    evolve(description="[bold]\x1b[2JHelp.", budget={"steps": 0})
    listed = command("runs").stdout
    assert "[bold]" in listed and "\x1b" not in listed


def test_help_imports_no_heavy_library_and_every_command_has_an_example():
    code = "import sys, coevo.cli; print({'langgraph', 'openai', 'sqlmodel', 'pydantic', 'rich'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert all(f"coevo {name}" in command(name, "--help").stdout.partition("Example")[2] for name in cli.commands)
