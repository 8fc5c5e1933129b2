import asyncio
import csv
import json
from pathlib import Path

import pytest

import coevo
from tests.conftest import command

BRIEF = {"use": "length", "max_words": 2}


def answers(*texts, header=("question", "answer")):
    with Path("answers.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *((f"Question {n}?", text) for n, text in enumerate(texts))])
    return "answers.csv"


def test_a_runs_judge_grades_a_file_with_other_columns(evolve, sim):
    data = [{"Ticket": question, "Ideal": "42"} for question in sim.world.questions(24)]
    columns = {"question": "Ticket", "reference": "Ideal"}
    result = evolve(data=data, columns=columns, solver=lambda skill, question: "Hm.", budget={"steps": 0})
    sim.seen.clear()
    [row] = map(json.loads, command("grade", answers("This shows steps."), "--json").stdout.splitlines())
    assert 0 <= row["score"] <= 1 and all(grade["evidence"] for grade in row["grades"])
    [rubric] = [e.text for e in sim.seen if e.purpose == "rubric"]
    assert result.generator_skill.splitlines()[-1].removeprefix("- ") in rubric


@pytest.mark.parametrize(
    ("texts", "settings", "status", "message"),
    [
        (["Yes", "Far too long"], {}, 0, "mean 0.500"),
        (["Yes", "Far too long", "Far too long"], {}, 1, "0.333, is under 0.5"),
        (["Yes", "", ""], {}, 1, "2 answers are unscored"),
        (["Yes", "No"], {"constraints": [{"use": "contains", "text": "Yes"}]}, 1, "break a hard constraint"),
        (["", ""], {}, 2, "every answer is blank"),
    ],
)
def test_fail_under_with_a_code_judge_and_no_model(task_file, sim, texts, settings, status, message):
    task = task_file(judge=BRIEF, model={"name": ""}, **settings)
    result = command("grade", answers(*texts), "--task", task, "--fail-under", 0.5)
    assert (result.exit_code, sim.requests) == (status, 0)
    assert message in result.output


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(task_file):
    Path("in.jsonl").write_text(json.dumps({"question": "Q", "answer": "=1+1", "score": -2}), encoding="utf-8")
    command("grade", "in.jsonl", "--task", task_file(judge=BRIEF), "-o", "out.csv")
    [row] = csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["answer"], row["score"], row["coevo_score"]) == ("'=1+1", "-2", "1.0")


def test_a_bad_last_row_is_found_before_any_call(task_file, sim):
    Path("in.csv").write_text("question,answer\n" + "Q,A\n" * 1100 + "Q,A,extra\n", encoding="utf-8")
    assert (command("grade", "in.csv", "--task", task_file()).exit_code, sim.requests) == (2, 0)


def test_a_cap_is_each_commands_own_and_no_row_is_paid_for_twice(task_file, sim):
    words = ["grade", answers(*["Fine."] * 30), "--task", task_file(concurrency=2), "-o", "out.jsonl"]
    words += ["--tokens", 40_000, "--max-tokens", 1000]
    assert command(*words).exit_code == 3
    assert not Path("out.jsonl").exists()
    assert command(*words).exit_code == 0
    assert sum(e.purpose == "judge" for e in sim.seen) == 30
    assert "Spent 0 calls" in command(*words).output


def test_a_slow_row_holds_up_no_other_and_the_order_is_kept(task, sim):
    rest_done = asyncio.Event()

    async def first_goes_last(exchange):
        if sum(e.purpose == "judge" for e in sim.seen) == 20:
            rest_done.set()
        if exchange.purpose == "judge" and "Question 0?" in exchange.text:
            await rest_done.wait()

    sim.meddle = first_goes_last
    rows = coevo.grade(answers(*["Fine."] * 20), **task(concurrency=2, model={"timeout": 20, "outage": 0}))
    assert [(row.row, row.problem) for row in rows] == [(n, "") for n in range(2, 22)]


def test_a_judge_that_stops_working_ends_the_job_and_its_rows_are_tried_again(task):
    outage, calls = [True], []

    def judge(case):
        calls.append(case)
        return None if outage and case.answer != "First" else 1

    file = answers("First", *["Next"] * 400)
    with pytest.raises(coevo.CoevoError, match="in a row could not be scored"):
        coevo.grade(file, **task(judge=judge, concurrency=2))
    assert len(calls) < 200
    outage.clear()
    assert {row.score for row in coevo.grade(file, **task(judge=judge))} == {1}
