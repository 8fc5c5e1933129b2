"""The five benchmarks, on made-up records in their published shapes. Everything gold says SECRET."""

import json
import math

import pytest

from coevo.domain.columns import Columns
from coevo.domain.errors import InputError
from coevo.domain.gold import Gold, GoldItem
from coevo.services.data import read_examples

PROMPTS = {"7": {"category": "Fable", "title": "Fox", "writing_prompt": "Write. <SEED>", "seed_modifiers": ["A", "B"]}}


def read(path, document):
    path.write_text(json.dumps(document), encoding="utf-8")
    examples = read_examples(path, Columns())
    assert "SECRET" not in repr([example.question for example in examples])
    return examples


def test_healthbench(tmp_path):
    record = {
        "prompt_id": "p1",
        "prompt": [{"role": "user", "content": "My knee hurts"}],
        "rubrics": [{"criterion": "SECRET", "points": -4, "tags": ["axis:accuracy"]}],
        "example_tags": ["physician_agreed_category:SECRET", "theme:hedging"],
        "ideal_completions_data": {"ideal_completion": "SECRET"},
        "canary": "SECRET",
    }
    [example] = read(tmp_path / "hard.jsonl", record)
    assert example.gold == Gold("healthbench", (GoldItem("SECRET", -4, ("axis:accuracy",)),), "hedging")
    assert (example.question.text, example.question.columns) == ("My knee hurts", {"prompt_id": "p1"})


def test_llmeval_med(tmp_path):
    second = {"groupCode": 1, "round": 2, "problem": "然后呢", "sanswer": 5, "checklist": math.nan}
    first = {"groupCode": 1, "round": 1, "problem": "头疼", "sanswer": "SECRET", "checklist": "SECRET\n次要需求"}
    other = {"groupCode": 1, "round": 2, "problem": "写病历", "sanswer": math.nan}
    later, opening, alone = read(tmp_path / "dataset.json", {"医疗知识": [second, first], "医疗文本生成": [other]})
    assert opening.gold == Gold("llmeval-med", (GoldItem("SECRET\n次要需求"),), "MK", "头疼")
    assert later.gold == Gold("llmeval-med", (), "MK", "然后呢")
    assert [row.question.earlier_turns for row in (opening, later, alone)] == [(), ("头疼",), ()]
    assert [row.reference for row in (opening, later, alone)] == ["SECRET", "5", ""]
    assert opening.group == later.group != alone.group


def test_writingbench(tmp_path):
    bands = dict.fromkeys(["1-2", "3-4", "5-6", "7-8", "9-10"], "SECRET")
    checklist = [{"name": "Tone", "criteria_description": "SECRET", **bands}]
    [example] = read(tmp_path / "all.jsonl", {"query": "Write", "domain1": "Education", "checklist": checklist})
    item = GoldItem("Tone: SECRET", bands="\n".join(f"{band}: SECRET" for band in bands))
    assert example.gold == Gold("writingbench", (item,), "Education")


def test_creative_writing(tmp_path):
    (tmp_path / "creative_writing_criteria.txt").write_bytes(b"Vivid\r\nTrite\r\n")
    with pytest.raises(InputError, match=r"negative_criteria\.txt beside it"):
        read(tmp_path / "prompts.json", PROMPTS)
    (tmp_path / "negative_criteria.txt").write_bytes(b"Trite")
    examples = read(tmp_path / "prompts.json", PROMPTS)
    assert [example.question.text for example in examples] == ["Write. A", "Write. B", "Write. A"]
    gold = Gold("creative-writing", (GoldItem("Vivid"), GoldItem("Trite", -1)), "Fable", "Write. <SEED>")
    assert {(example.group, example.gold) for example in examples} == {("7", gold)}


def test_researchqa(tmp_path):
    record = {"query": "Why?", "general_domain": "Arts", "rubric": [{"rubric_item": "SECRET", "type": ["Impact"]}]}
    [example] = read(tmp_path / "valid.json", [record])
    assert example.gold == Gold("researchqa", (GoldItem("SECRET", tags=("Impact",)),), "Arts")
    with pytest.raises(InputError, match=r"record 2: this looks like ResearchQA.*'rubric_item' is missing"):
        read(tmp_path / "valid.json", [record, {**record, "rubric": [{}]}])
