"""Every format, as people really save it, gives the same examples or says what is wrong."""

import csv
import io
import json
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevo.domain.columns import Columns
from coevo.domain.errors import InputError
from coevo.domain.question import Example, Message, Question
from coevo.services.data import limits, read_examples

QUICK = settings(derandomize=True, max_examples=40, deadline=None, database=None)
HEADER = ["question", "context", "tier"]
ROWS = [["Where is it, then; lost?", "Order 7", "gold"], ['Is the "café"\nopen?', "", "basic"]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
EXPECTED = [Example(Question((Message("user", text),), context, {"tier": tier})) for text, context, tier in ROWS]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def read(folder, name, text, **columns):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_examples(folder / name, Columns(**columns))


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


CLEAN = table([HEADER, *ROWS])
JSONL = "\n".join(map(json.dumps, RECORDS))
SAME = {
    "clean.csv": CLEAN,
    "UPPER.CSV": table([["QUESTION", " Context ", "tier "], *ROWS]),
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons.csv": table([HEADER, *ROWS], delimiter=";"),
    "declared.csv": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "title.csv": table([["Questions"], ["Exported", "Monday"], [], HEADER, *ROWS], delimiter=";"),
    "gaps.csv": table([HEADER, [], ROWS[0], ["", "", ""], ROWS[1], []]),
    "margins.csv": table([["", *row, "", ""] for row in [HEADER, *ROWS]]),
    "joined.csv": table([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "tabs.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "list.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "lines.json": JSONL,
    "lines.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "book.xlsx": workbook(Notes=[["Read me"]], Data=[["March tickets"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_saved_reads_like_the_clean_one(tmp_path, name):
    assert read(tmp_path, name, SAME[name]) == EXPECTED


REFUSED = {
    "long.csv": ("question,tier\nHi, there?,gold\n", "row 2: this row has 3 cell"),
    "short.csv": ("question,tier\nA?,gold\n\nB?\n", "row 4: this row has 1 cell"),
    "commas.csv": ("Why?\nHi, there?\n", r"row 2: .* as \.txt"),
    "twice.csv": ("question,tier,tier\nA?,1,2\n", "row 1: the header has 2 columns called 'tier'"),
    "quote.csv": ('question,tier\n"A?,gold\nB?,gold\n', "row 2: a quote is not closed"),
    "blank.csv": ("question,tier\n,gold\n", "row 2: the question is blank"),
    "total.csv": ("question,count\nA?,2\nTotal,2\n", "row 3: .* totals"),
    "unknown.csv": ("ticket,kind\nHello,question\nBye,thanks\n", "'ticket', 'kind'.*--question-column NAME"),
    "two.csv": ("prompt,query\nA?,B?\n", r"'prompt', 'query'.*question = \"NAME\" under \[columns\]"),
    "unsure.csv": ("reset my password\ncancel my order\n", "row 1: cannot tell whether 'reset my password'"),
    "header.csv": ("question,tier\n", "no questions"),
    "latin.csv": ("question\nCafé?\n".encode("cp1252"), "Save it again as UTF-8"),
    "wide.txt": ("Why?\n".encode("utf-16-le"), "Save it again as UTF-8"),
    "cut.jsonl": ('{"question": "A?"}\n{"question": ', "line 2: not valid JSON"),
    "twice.jsonl": ('{"id": 1, "question": "A?", "question": "B?"}', "line 1: the key 'question' appears twice"),
    "deep.jsonl": ('{"question": "A?", "x": ' + "[" * 60 + "]" * 60 + "}", "line 1: .* nested"),
    "deeper.json": ("[" * 100_000, "nested"),
    "cut.json": ('[\n{"question": "A?"},\n]', "line 3: not valid JSON"),
    "splits.json": ('{"train": ["A?"], "test": ["B?"]}', "one list of records"),
    "renamed.xlsx": ("question\nA?\n", "cannot be read as a workbook"),
    "sheets.xlsx": (workbook(A=[["question"], ["A?"]], B=[["question"], ["B?"]]), "sheets 'A', 'B'"),
    "stray.xlsx": (workbook(A=[["question"], ["A?", "note"]]), "row 2: a value stands to the right"),
    "old.xls": ("", "Save it as one of"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, name):
    text, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, name, text)


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*gone\.csv"):
        read_examples(tmp_path / "gone.csv", Columns())


@pytest.mark.parametrize("name", ["q.csv", "q.txt"])
@pytest.mark.parametrize("header", ["", "Question\n"])
def test_one_column_keeps_its_first_question(tmp_path, name, header):
    examples = read(tmp_path, name, header + "Why; and how?\n\nProblem\nOne\u2028line?\n")
    assert [example.question.text for example in examples] == ["Why; and how?", "Problem", "One\u2028line?"]


def test_a_workbook_gives_the_values_of_its_csv(tmp_path):
    header = ["question", "count", "share", "paid", "day", "note"]
    typed = workbook(A=[header, ["A_x000D_\nB?", 3.0, 0.1 + 0.2, True, datetime(2024, 2, 1), None]])
    saved = table([header, ["A\nB?", "3", "0.3", "TRUE", "2024-02-01", ""]])
    assert read(tmp_path, "q.xlsx", typed) == read(tmp_path, "q.csv", saved)


def test_json_that_utf8_cannot_hold_does_not_get_through(tmp_path):
    [example] = read(tmp_path, "q.jsonl", r'{"question": "Hi \ud83d", "x\udc00": [NaN, "\ud83d\ude00"]}')
    assert example.question.text == "Hi \ufffd"
    assert example.question.columns == {"x\ufffd": [None, "😀"]}


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("FILE_BYTES", "clean.csv"),
        ("ROWS", "clean.csv"),
        ("LINE_CHARS", "lines.jsonl"),
        ("QUESTION_CHARS", "list.json"),
        ("UNPACKED_BYTES", "book.xlsx"),
    ],
)
def test_a_limit_is_stated_when_it_is_passed(tmp_path, monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="over the limit of 1 "):
        read(tmp_path, name, SAME[name])


def test_too_many_rows_are_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 5)
    assert len(read(tmp_path, "tall.csv", table([["question"], ["line\n" * 50]]) + "\n" * 50)) == 1
    with pytest.raises(InputError, match="limit of 5 rows"):
        read(tmp_path, "many.jsonl", "broken\n" * 50)


CELLS = st.text("ab ,;|\t\n\"'=é问?", max_size=12).map(str.strip)


@QUICK
@given(rows=st.lists(st.tuples(CELLS.filter(bool), CELLS), min_size=1, max_size=4), separator=st.sampled_from(",;\t"))
def test_any_text_survives_a_table(tmp_path_factory, rows, separator):
    text = table([("question", "context"), *rows], delimiter=separator)
    examples = read(tmp_path_factory.getbasetemp(), "any.csv", text)
    assert [(example.question.text, example.question.context) for example in examples] == rows


@QUICK
@given(name=st.sampled_from(list(SAME)), at=st.floats(0, 1), noise=st.binary(max_size=3), cut=st.integers(0, 9))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, name, at, noise, cut):
    whole = SAME[name] if isinstance(SAME[name], bytes) else SAME[name].encode()
    index = int(at * len(whole))
    try:
        assert read(tmp_path_factory.getbasetemp(), name, whole[:index] + noise + whole[index + cut :])
    except InputError as error:
        assert name in str(error)
