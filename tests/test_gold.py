"""The official protocols, on made-up records. Everything gold says SECRET."""

import json
import shutil
from pathlib import Path

import pytest

import coevo
from coevo.domain.gold import Gold, GoldItem, gold_score, headline, usable
from tests.conftest import SMALL

EXAMPLES = Path(__file__).parent.parent / "examples" / "benchmarks"
COUNT = range(18)


def test_the_worked_checks():
    def gold(protocol, *points):
        return Gold(protocol, tuple(GoldItem("", p) for p in points))

    assert gold_score(gold("healthbench", 5, 3, -4), [1, 0, 1]) == 0.125
    assert (headline("healthbench", [-0.5, 0.75]), headline("healthbench", [-0.5, 0.25])) == (0.125, 0)
    assert [usable(ratings) for ratings in ([5, 4, 3], [4, 4, 3], [4], [])] == [True, False, True, False]
    assert headline("llmeval-med", [1.0, None]) == 50
    assert headline("creative-writing", [0.75, None]) == 75


def healthbench():
    rubrics = [{"criterion": f"SECRET {p}", "points": p, "tags": ["axis:accuracy"]} for p in (5, 3, -4)]
    rows = ({"prompt": [{"role": "user", "content": f"Q{n}"}], "rubrics": rubrics, "example_tags": []} for n in COUNT)
    return {"2025-05-07-06-14-12_oss_eval.jsonl": "\n".join(map(json.dumps, rows))}


def llmeval_med():
    rows = [
        {"groupCode": n, "round": turn, "problem": f"问题{n}之{turn}", "sanswer": "SECRET", "checklist": "SECRET"}
        for n in COUNT
        for turn in (1, 2)[: 1 + n % 2]
    ]
    return {"dataset.json": json.dumps({"医疗知识": rows})}


def writingbench():
    bands = dict.fromkeys(["1-2", "3-4", "5-6", "7-8", "9-10"], "SECRET")
    checklist = [{"name": f"worth {n}", "criteria_description": "SECRET", **bands} for n in (8, 7, 9, 6, 5)]
    rows = ({"query": f"Q{n}", "domain1": "Education", "checklist": checklist} for n in COUNT)
    return {"benchmark_all.jsonl": "\n".join(map(json.dumps, rows))}


def creative_writing():
    prompts = {n: {"writing_prompt": f"Tale {n}. <SEED>", "seed_modifiers": ["A", "B", "C"]} for n in COUNT}
    return {
        "creative_writing_prompts_v3.json": json.dumps(prompts),
        "creative_writing_criteria.txt": "SECRET a\nSECRET b\nSECRET fault\nSECRET unused",
        "negative_criteria.txt": "SECRET fault",
    }


def researchqa():
    rubric = [{"rubric_item": f"SECRET {n}", "type": ["Impact"]} for n in range(4)]
    return {"valid.json": json.dumps([{"query": f"Q{n}", "general_domain": "Arts", "rubric": rubric} for n in COUNT])}


def worked_judge():
    """Gives each protocol the verdicts of its worked check."""
    ratings = {}

    def meddle(exchange):
        match exchange.purpose:
            case "gold_criterion":
                exchange.say({"explanation": "e", "criteria_met": "SECRET 3" not in exchange.text})
            case "gold_medical":
                exchange.say({"reason": "r", "score": ratings.setdefault(exchange.body["seed"], 5 - len(ratings))})
            case "gold_writing":
                exchange.say({"reason": "r", "score": int(exchange.text.partition("worth ")[2][0])})
            case "gold_creative":
                exchange.say({"analysis": "a", "g1": 16, "g2": 14, "g3": 5, "g4": None})
            case "gold_coverage":
                labels = enumerate(["Completely", "Barely", "Not at all", "Mostly"], 1)
                exchange.say({f"g{n}": {"evidence": "e", "coverage": label} for n, label in labels})

    return meddle


@pytest.mark.parametrize(
    ("files", "official"),
    [(healthbench, 0.125), (llmeval_med, 100), (writingbench, 70), (creative_writing, 75), (researchqa, 0.5)],
)
def test_each_task_file_runs_and_gives_the_worked_score(sim, files, official):
    name = files.__name__.replace("_", "-")
    for file, text in files().items():
        Path(file).write_text(text, encoding="utf-8")
    sim.meddle = worked_judge()
    settings = SMALL | {"model": {"base_url": sim.url}, "loop": SMALL["loop"] | {"method": "decoevo"}}
    report = coevo.evolve(shutil.copy(EXAMPLES / f"{name}.toml", "."), **settings).report
    assert (report.official.name, report.official.after) == (name, pytest.approx(official))
    assert report.comparison.paired == 6
    assert all(("SECRET" in e.text) == e.purpose.startswith("gold_") for e in sim.seen)
    graded = [e.text for e in sim.seen if e.purpose.startswith("gold_")]
    assert not any("tactic" in text for text in graded)
    assert all(("<SEED>" in text) == (files is creative_writing) for text in graded)


@pytest.mark.parametrize("shared", [False, True])
def test_references_reach_the_judge_and_the_checks_only_if_the_task_says_so(evolve, sim, shared):
    given = set()

    def check(case):
        given.add(case.reference)
        return True

    data = [{"question": question, "reference": "SECRET"} for question in sim.world.questions(24)]
    roles = {role: {"name": role} for role in ("judge", "evaluator")}
    evolve(data=data, checks=[check], judge_sees_reference=shared, roles=roles, budget={"steps": 1})
    assert {e.body["model"] for e in sim.seen if "SECRET" in e.text} == ({*roles} if shared else {"evaluator"})
    assert given == {"SECRET" if shared else ""}
