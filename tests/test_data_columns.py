"""What the columns of a row mean, for questions, answers and labels."""

import json
from datetime import date

import pytest

from coevo.domain.columns import Columns
from coevo.domain.errors import InputError
from coevo.domain.gold import Gold, GoldItem
from coevo.domain.question import Message
from coevo.services.data import limits, read_examples, read_labelled, spreadsheet_safe, stream_answers

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}, {"role": "user", "content": "Why"}]


def one(row, **columns):
    [example] = read_examples([row], Columns(**columns))
    return example


def test_reference_and_gold_stay_out_of_the_question():
    row = {"Prompt": " A? ", "Reference Answer": "R", "Gold-Rubric": "G", "answer": 4, "Split": "DEV", "group": 7}
    example = one({**row, "context": ["P1", "P2"], "day": date(2024, 2, 1)})
    assert (example.question.text, example.question.context) == ("A?", "P1\n\nP2")
    assert (example.reference, example.split, example.group) == ("R", "validation", "7")
    assert example.question.columns == {"answer": 4, "Split": "DEV", "group": 7, "day": "2024-02-01"}


def test_a_named_column_loses_its_usual_meaning():
    example = one({"context": "A?", "Answer": "R"}, question="context", reference="answer")
    assert (example.question.text, example.question.context, example.reference) == ("A?", "", "R")
    assert not example.question.columns


def test_a_named_column_must_exist_but_not_in_every_record():
    rows = [{"question": "A?"}, {"question": "B?", "doc": "D"}]
    assert [example.question.context for example in read_examples(rows, Columns(context="doc"))] == ["", "D"]
    with pytest.raises(InputError, match="no column 'docs', only 'question', 'doc'"):
        read_examples(rows, Columns(context="docs"))


@pytest.mark.parametrize("row", [CHAT, {"messages": CHAT}, {"question": json.dumps(CHAT)}, {"question": repr(CHAT)}])
def test_a_question_can_be_a_chat(row):
    assert one(row).question.messages == (Message("user", "Hi"), Message("assistant", "Yes?"), Message("user", "Why"))


@pytest.mark.parametrize("text", ["[urgent] help", "[1, 2]", '[{"id": 1}]'])
def test_brackets_alone_do_not_make_a_chat(text):
    assert one(text).question.text == text


@pytest.mark.parametrize(
    ("cell", "points"),
    [("- Kind\n\n2. Brief", 1), ('["Kind", "Brief"]', 1), (["Kind", {"criterion": "Brief", "points": -2}], -2)],
)
def test_a_gold_rubric_is_lines_or_a_list(cell, points):
    expected = Gold("checklist", (GoldItem("Kind"), GoldItem("Brief", points)))
    assert one({"question": "A?", "rubric": cell}).gold == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (CHAT[:2], "must end with the user's"),
        ([{"role": "tool", "content": "x"}], "role 'tool'"),
        (json.dumps(CHAT)[:-5], "starts like a JSON list"),
        ({"question": "A?", "split": "later"}, "'later' is not a split"),
        ({"question": "A?", "rubric": [{"criterion": "Kind", "points": "many"}]}, "points must be a number"),
        ({"question": "A?", "rubric": [{"criterion": "Rude", "points": -1}]}, "positive points"),
    ],
)
def test_a_bad_value_is_refused_with_its_place(row, cause):
    with pytest.raises(InputError, match=f"data, item 2: .*{cause}"):
        read_examples(["Fine?", row], Columns())


def test_a_table_of_columns_is_not_read_as_its_names():
    with pytest.raises(InputError, match="a path or a list"):
        read_examples({"question": ["A?"]}, Columns())


def test_answers_stream_past_the_limits_and_keep_blanks(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 1)
    monkeypatch.setattr(limits, "FILE_BYTES", 1)
    path = tmp_path / "answers.csv"
    path.write_text("id,question,Reply\n1,A?,Yes\n\n2,B?,\n" + "3,C?,No\n" * 2000 + "broken\n", encoding="utf-8")
    answers = stream_answers(path, Columns())
    first, second = next(answers), next(answers)
    assert (first.row, first.answer, second.row, second.answer) == (2, "Yes", 4, "")
    assert first.cells == {"id": "1", "question": "A?", "Reply": "Yes"}
    assert first.example.question.columns == {"id": "1"}
    with pytest.raises(InputError, match="row 2005"):
        list(answers)


@pytest.mark.parametrize("cells", [{"mine": "Yes"}, {"mine": "Yes", "answer": "1", "output": "2"}])
def test_an_unclear_answer_column_must_be_named(cells):
    rows = [{"question": "A?", **cells}]
    with pytest.raises(InputError, match="--answer-column NAME"):
        list(stream_answers(rows, Columns()))
    assert [row.answer for row in stream_answers(rows, Columns(answer="mine"))] == ["Yes"]


@pytest.mark.parametrize(
    ("cells", "answers", "label"),
    [
        ({"output_1": "x", "output_2": "y", "label": 2}, ("x", "y"), 2.0),
        ({"Answer B": "y", "Answer A": "x", "label": "A"}, ("x", "y"), 1.0),
        ({"answer_1": "x", "answer_2": "y", "label": "Tie"}, ("x", "y"), 0.0),
        ({"answer_1": "x", "answer_2": "y"}, ("x", "y"), None),
        ({"answer": "x", "score": 0}, ("x",), 0.0),
        ({"answer": "x", "score": "2,5"}, ("x",), 2.5),
        ({"answer": "x", "score": ""}, ("x",), None),
        ({}, (), None),
    ],
)
def test_labelled_rows_hide_answers_and_label_from_the_question(cells, answers, label):
    [row] = read_labelled([{"input": "A?", **cells}], Columns())
    assert (row.question.text, row.question.columns, row.answers, row.label) == ("A?", {}, answers, label)


def test_a_bare_question_may_have_a_topic_as_its_label():
    [row] = read_labelled([{"question": "A?", "label": "billing"}], Columns())
    assert (row.answers, row.label) == ((), None)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"answer_1": "x", "answer_2": "y", "label": 0}, "Use 1, 2, A, B or tie"),
        ({"answer_1": "x"}, "no partner"),
        ({"answer": "x", "score": "2,500"}, "must be a number"),
        ({"mine": "x", "score": 3}, "--answer-column"),
    ],
)
def test_an_unclear_label_is_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        read_labelled([{"question": "A?", **cells}], Columns())


def test_text_stays_text_in_a_spreadsheet():
    assert all(spreadsheet_safe(text) == f"'{text}" for text in ["=1+1", "+1", "- item", "@me", " =A1", "\tx"])
    assert all(spreadsheet_safe(text) == text for text in ["", "a = b", "1-2"])
