import csv
import re
import tomllib
from pathlib import Path

import pytest

import coevo
from coevo.services.task_file import build_task
from tests.conftest import command


def test_the_file_holds_every_flag_and_its_comments_are_valid_settings(sim):
    Path("q.csv").write_text("Id,Body\n" + "".join(f"{n},Why {n}?\n" for n in range(20)), encoding="utf-8")
    described = 'Say "hi" \\ 你好\nplease'
    flags = ["--question-column", "Body", "--model", "m", "--max-tokens", 99, "--concurrency", 3]
    assert command("init", "q.csv", "--describe", described, *flags, "-o", "tasks/t.toml").exit_code == 0
    text = Path("tasks/t.toml").read_text(encoding="utf-8")
    task = tomllib.loads(text)
    assert (task["description"], task["concurrency"], task["model"]["max_tokens"]) == (described, 3, 99)
    assert sum(coevo.estimate("tasks/t.toml").splits.values()) == 20
    uncommented = tomllib.loads(re.sub(r"(?m)^# (?=\w+ = |\[)", "", text))
    assert build_task(uncommented).roles["judge"].name


def test_written_questions_are_labelled_and_distinct(sim):
    command("init", "--write-questions", 30, "--describe", "Good.", "--model", "m", "--base-url", sim.url)
    rows = list(csv.DictReader(Path("questions.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (len({row["question"] for row in rows}), {row["source"] for row in rows}) == (30, {"model-written"})
    assert "30 model-written questions" in Path("task.toml").read_text(encoding="utf-8")


def test_too_few_questions_are_warned_of():
    Path("q.txt").write_text("Why?\nHow?", encoding="utf-8")
    assert "a run needs 12" in command("init", "q.txt").output


@pytest.mark.parametrize(
    "words",
    [["q.csv", "-o", "q.csv"], ["q.csv", "--write-questions", 5, "--describe", "Good."], ["--write-questions", 5], []],
)
def test_nothing_is_overwritten_or_guessed(words):
    Path("q.csv").write_text("question\nWhy?", encoding="utf-8")
    assert command("init", *words).exit_code == 2
    assert [(p.name, p.read_text(encoding="utf-8")) for p in Path().iterdir()] == [("q.csv", "question\nWhy?")]
