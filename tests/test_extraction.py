"""Extraction: the six rewards and their traps, the train groups, and whole runs. The texts are model-written."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coevo
from coevo.domain.question import Question
from coevo.domain.rubric import Answer, Grade, Marks, Rollout
from coevo.extraction.events import read_labels
from coevo.extraction.f1 import f1_scores
from coevo.extraction.groups import advantages, contrasted
from coevo.extraction.rewards import RUBRIC, rewards
from coevo.extraction.schema import Schema
from coevo.operations.setup import Setup
from tests.conftest import command, sql

EXAMPLES = Path(__file__).parent.parent / "examples" / "extraction"
TYPES = {name: {"roles": ["Person", "Place"]} for name in ("Arrest", "Attack", "Meet", "Marry", "Sue", "Elect")}
SCHEMA = Schema.of(TYPES)
TEXT = "Police arrested a tall man at the old station for 2조 원."
ARREST = {"type": "Arrest", "trigger": "arrested", "Person": ["a tall man"], "Place": ["the old station"]}


def marks(reply, labels=(ARREST,), text=TEXT):
    reply = reply if isinstance(reply, str) else json.dumps(reply)
    found = rewards(text, reply, read_labels(json.dumps(labels), SCHEMA), SCHEMA)
    return Marks.of([Grade(criterion, *reward) for criterion, reward in zip(RUBRIC, found, strict=True)])


def faults(*args, **options):
    return {g.criterion.aspect: g.evidence for g in marks(*args, **options).grades if g.value < 1}


@pytest.mark.parametrize(
    ("change", "rewards_lost", "named"),
    [
        ({}, "", ""),
        ({"Person": "A  tall\nman", "type": "arrest"}, "", ""),
        ({"Person": ["a tall man at"]}, "accuracy boundaries", "should be 'a tall man'"),
        ({"Place": []}, "accuracy coverage", "missed: Place 'the old station'"),
        ({"Person": ["a tall man", "Police"]}, "accuracy over-generation", "not labelled: Person 'Police'"),
        ({"Person": ["a tall man", "a tall man"]}, "accuracy over-generation", "not labelled"),
        ({"Person": ["a tall man", "Bob"]}, "accuracy grounding over-generation", "not in the text: Person 'Bob'"),
        ({"Person": ["the old station"], "Place": ["a tall man"]}, "accuracy", "'a tall man' is labelled Person"),
        ({"type": "Attack"}, "accuracy", "the labels have Arrest with"),
        ({"type": "Arest"}, "format accuracy", "Did you mean 'Arrest'?"),
    ],
)
def test_each_kind_of_mistake_loses_its_own_reward_and_is_named(change, rewards_lost, named):
    found = faults([ARREST | change])
    assert list(found) == rewards_lost.split() and named in " ".join(found.values())


def test_the_six_f1_scores_on_a_worked_example():
    given = ARREST | {"trigger": "Police arrested", "Person": ["a tall man"], "Place": ["Police"]}
    sides = (read_labels(json.dumps([event]), SCHEMA) for event in (given, ARREST))
    assert f1_scores([tuple(sides)]) == {"TI": 0, "TC": 0, "AI": 0.5, "AC": 0.5, "AI+": 0, "AC+": 0}
    assert marks([given]).grades[1].value == pytest.approx(1 / 6)


def test_spacing_is_not_invention():
    labels = [ARREST | {"Place": ["2조 원"]}]
    assert not faults([ARREST | {"Place": ["2 조 원"]}], labels)
    assert "grounding" not in faults([ARREST | {"Person": ["2 조원"]}])


spans = st.builds(lambda a, b: TEXT[a : a + b], st.integers(0, len(TEXT)), st.integers(0, 30)) | st.text(max_size=8)
events = st.fixed_dictionaries(
    {"type": st.sampled_from(["Arrest", "Meet"]), "trigger": spans.filter(str.strip)},
    optional={"Person": st.lists(spans, max_size=3), "Place": st.lists(spans, max_size=2)},
)


@given(st.lists(events, max_size=3), st.lists(events, max_size=3))
def test_a_perfect_answer_is_never_beaten_on_any_reward(labels, other):
    assert [g.value for g in marks(labels, labels).grades] == [1] * 6
    assert all(0 <= g.value <= 1 for g in marks(other, labels).grades)


@given(st.lists(events, min_size=1, max_size=3))
def test_extracting_nothing_loses_to_any_answer_that_finds_something(labels):
    one_trigger = [{"type": "Sue", "trigger": labels[0]["trigger"]}]
    assert marks([], labels).score == 0.1 < marks(one_trigger, labels).score
    assert marks([{"type": "Arrest"}] * 9, labels).score < 0.1


def test_a_text_without_events_rewards_silence_but_not_a_broken_reply():
    assert [marks(reply, []).score for reply in ("[]", "No events.")] == [1, 0]
    assert marks([ARREST], []).score < 0.5
    assert {marks(reply, []).score for reply in ('{"events": []}', "None: []", "```JSON\n[]\n```")} == {0.9}


@given(
    st.text()
    | st.recursive(
        st.text(max_size=8) | st.none(),
        lambda x: st.lists(x) | st.dictionaries(st.sampled_from([*ARREST, "arguments", "events", "text"]), x),
    ).map(json.dumps)
)
def test_any_reply_gets_rewards(reply):
    assert 0 <= marks(reply).score <= 1


def test_a_reply_is_parsed_and_never_run(folder):
    for reply in ("[open('ran', 'w')]", "[" * 100_000, '[{"a": ' * 5000, '[{"type": "Arrest", "Place": []'):
        assert marks(reply).score == marks(reply, []).score == 0
    assert not (folder / "ran").exists()
    assert list(faults(f"Here you are:\n```json\n{json.dumps([ARREST])}\n```")) == ["format"]


def test_rewards_are_standardised_one_by_one_to_choose_the_contrast():
    group = [[1.0, 0.50, 0.50], [0.0, 0.52, 0.52], [0.5, 0.51, 0.51]]  # the raw sums rank the first best
    assert advantages(group) == pytest.approx([-(1.5**0.5), 1.5**0.5, 0])
    rollouts = [
        Rollout(Question.of("q"), Answer(str(n)), Marks.of([Grade(c, v) for c, v in zip(RUBRIC, row, strict=False)]))
        for n, row in enumerate(group)
    ]
    worst = contrasted(rollouts)
    assert (worst.answer, worst.better, worst.marks) == ("0", "1", rollouts[0].marks)
    assert not contrasted([rollouts[0]] * 3).better


def rows(count, with_events=1):
    """One in `with_events` has an arrest."""
    return [
        {"text": f"Police arrested suspect{n} in town{n}.", "reference": [labelled(n)]}
        if n % with_events == 0
        else {"text": f"Nothing happened in town{n}.", "reference": []}
        for n in range(count)
    ]


def labelled(n):
    return {"type": "Arrest", "trigger": "arrested", "Person": [f"suspect{n}"], "Place": [f"town{n}"]}


def listed_types(x):
    return re.findall(r"^(\w+): Roles:", x.body["messages"][0]["content"], re.MULTILINE)


@pytest.fixture
def extract(sim, evolve, folder):
    """`solver` is given the request and the text's number; the rewriter proposes `guidelines`."""

    def run(solver, *guidelines, **changes):
        def meddle(x):
            if x.purpose == "answer":
                x.say(json.dumps(solver(x, int(re.search(r"town(\d+)", x.text)[1]))))
            elif x.purpose == "rewrite_solver":
                x.say({"edits": [{"reason": "", "op": "add", "text": g, "aspects": ["accuracy"]} for g in guidelines]})

        sim.meddle = meddle
        (folder / "schema.json").write_text(json.dumps(TYPES), encoding="utf-8")
        splits = {"train": 12, "solver_validation": 6, "generator_validation": 1, "test": 12}
        return evolve(**{"data": rows(32), "event_schema": "schema.json", "splits": splits} | changes)

    return run


def learner(x, n):
    """It needs a guideline for the place, and is fooled whenever Attack is listed first."""
    event = labelled(n) | ({} if "Name the PLACE." in x.text else {"Place": []})
    return [event | ({"type": "Attack"} if listed_types(x)[0] == "Attack" else {})]


@pytest.mark.parametrize("method", ["coevo", "decoevo"])
def test_guidelines_are_learned_without_a_judge_model_or_a_generator(sim, extract, method):
    result = extract(learner, "Name the PLACE.", loop={"method": method, "batch": 6, "negative_schemas": 2})
    assert result.verdict == "improved" and result.report.measure == "rewards" and "PLACE" in result.solver_skill
    assert set(result.roles) == {"solver", "rewriter"}
    f1 = {change.name: (round(change.before, 2), change.after) for change in result.report.f1}
    assert (f1["TI"], f1["AC+"], f1["mean"]) == ((1, 1), (0.67, 1), (0.78, 1))
    assert 0 < result.report.collapse.collapsed < result.report.collapse.groups == 12
    shown = next(x.text for x in sim.seen if x.purpose == "rewrite_solver")
    assert re.search(
        r'"Attack".*?</answer>\s<misses>.*?missed: Place.*?"better">\s\[{"type": "Arrest"', shown, re.DOTALL
    )
    printed = command("show").stdout
    assert all(word in printed for word in ["Collapse", "AC+", *(criterion.aspect for criterion in RUBRIC)])


def test_train_samples_draw_and_shuffle_their_schemas_while_gates_and_the_test_show_all(sim, extract):
    result = extract(learner, "Name the PLACE.", loop={"batch": 6, "negative_schemas": 2})
    answers = [x for x in sim.seen if x.purpose == "answer"]
    drawn = [x for x in answers if listed_types(x) != list(TYPES)]
    train = {text for (text,) in sql("SELECT text FROM questions WHERE split = 'train'")}
    assert len(drawn) == 2 * 6 * 4 and {x.body["messages"][1]["content"] for x in drawn} <= train
    assert {len(listed_types(x)) for x in drawn} == {3}
    assert min(Counter(listed_types(x).index("Arrest") for x in drawn)[place] for place in range(3)) > 8
    assert len({(x.body["messages"][1]["content"], *listed_types(x)) for x in drawn}) > 40
    exported = command("export").stdout
    assert exported == result.solver_skill and any(x.body["messages"][0]["content"] == exported for x in answers)
    assert not any("suspect" in x.body["messages"][0]["content"] for x in answers)


@pytest.mark.parametrize("method", ["coevo", "decoevo"])
def test_extracting_nothing_does_not_win_where_most_texts_have_no_event(extract, method):
    def eager(x, n):
        return [] if "Say NOTHING." in x.text else [labelled(n)]

    splits = {"train": 24, "solver_validation": 16, "generator_validation": 1, "test": 60}
    loop = {"method": method, "trial_questions": 24}
    result = extract(eager, "Say NOTHING.", data=rows(110, with_events=8), splits=splits, loop=loop)
    assert "NOTHING" not in result.solver_skill
    Path("silent.md").write_text("Say NOTHING.", encoding="utf-8")
    against_seed = coevo.evaluate(["silent.md", "seed"]).against["seed"]
    assert (against_seed.comparison.verdict, against_seed.verdict) == ("improved", "no-evidence")
    assert "mean F1" in against_seed.reason


def test_the_head_of_the_skill_is_never_offered_for_editing_and_an_export_can_seed_a_run(sim, extract):
    first = extract(learner, "Name the PLACE.", skill_text="Be exact.")
    offered = next(x.text for x in sim.seen if x.purpose == "rewrite_solver")
    assert "[fixed] Extract the events" in offered and "[fixed] Event types" in offered and "] Be exact." in offered
    again = extract(learner, "Stay calm.", skill_text=first.solver_skill, budget={"steps": 0})
    assert again.seed_skill == first.solver_skill


@pytest.mark.parametrize(
    ("row", "schema", "cause"),
    [
        ({"reference": ""}, TYPES, "Write \\[\\]"),
        ({"reference": "arrested"}, TYPES, "not JSON"),
        ({"reference": [ARREST | {"Persons": ["x"]}]}, TYPES, "Did you mean 'Person'"),
        ({"reference": [{"type": "Arrest"}]}, TYPES, "one trigger"),
        ({}, {}, "no event type"),
        ({}, {"Arrest": {"role": []}}, "Arrest.role"),
        ({}, {"Arrest": ["Trigger"]}, "Rename"),
        ({}, {"Arrest": [], "arrest": []}, "distinct"),
    ],
)
def test_bad_labels_and_schemas_are_refused_before_any_call(sim, evolve, folder, row, schema, cause):
    (folder / "schema.json").write_text(json.dumps(schema), encoding="utf-8")
    with pytest.raises(coevo.InputError, match=cause):
        evolve(data=[*rows(24), rows(25)[-1] | row], event_schema="schema.json")
    assert not sim.requests


def test_labels_as_people_save_them_read_alike(folder):
    nested = {"Event Type": "arrest", "trigger": {"text": "arrested"}}
    spellings = [
        repr([ARREST]),
        [nested | {"arguments": {"person": "a tall man", "PLACE": ["the old station"]}}],
        [nested | {"arguments": [{"role": r, "text": ARREST[r][0]} for r in ("Person", "Place")]}],
    ]
    (folder / "schema.toml").write_text('Arrest = ["Person", "Place"]', encoding="utf-8")
    data = [{"text": TEXT, "reference": labels} for labels in [[ARREST], *spellings]]
    examples = Setup.from_settings(None, {"description": "d", "data": data, "event_schema": "schema.toml"}).examples()
    assert len({read_labels(example.reference, SCHEMA) for example in examples}) == 1


def test_grading_counts_an_empty_extraction(folder):
    (folder / "schema.json").write_text(json.dumps(TYPES), encoding="utf-8")
    given = [([ARREST], [ARREST]), (repr([ARREST]), []), ([], [])]
    answers = [{"text": TEXT, "reference": labels, "answer": answer} for labels, answer in given]
    assert [row.score for row in coevo.grade(answers, description="d", event_schema="schema.json")] == [1, 0.1, 1]


def test_a_users_own_lines_under_the_heading_are_kept():
    framed = SCHEMA.framed("Event types and their roles:\nArrest: means custody.\n\nBe exact.", "")
    assert (
        framed.endswith("Person, Place.\nArrest: means custody.\n\nBe exact.") and SCHEMA.framed(framed, "") == framed
    )


def span(*pieces, **parts):
    return {"text": [list(pieces)], "start": [[0] * len(pieces)], "entity_id": ["T1"], **parts}


def phee(count):
    """Made-up records in PHEE's shape."""
    event = {
        "event_id": "E1", "event_type": "Adverse_event", "Trigger": span("caused"), "Effect": span("rash", "hands"),
        "Treatment": span("Zol and Pex", Drug=span("Zol"), Combination=[{"Trigger": span("and"), "Drug": span("Pex")}]),
        "Severity": span("mild", value="Low"),
    }  # fmt: skip
    text = "Zol and Pex caused a mild rash on the hands of patient {}."
    records = (
        {"id": f"{n}_1", "context": text.format(n), "is_mult_event": False, "annotations": [{"events": [event]}]}
        for n in range(count)
    )
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.mark.parametrize("name", ["phee.toml", "phee-local.toml"])
def test_phee_is_read_as_published_with_its_labels_kept_from_the_question(folder, name):
    (folder / "phee.jsonl").write_text(phee(2), encoding="utf-8")
    example, _ = Setup.from_settings(EXAMPLES / name, {"data": "phee.jsonl"}).examples()
    assert (example.question.context, dict(example.question.columns)) == ("", {"id": "0_1", "group": "0"})
    assert json.loads(example.reference) == [
        {
            "type": "Adverse_event", "trigger": "caused", "Treatment": ["Zol and Pex"], "Treatment_Drug": ["Zol"],
            "Combination_Drug": ["Pex"], "Effect": ["rash", "hands"],
        }
    ]  # fmt: skip


def test_another_task_loads_neither_extraction_nor_self_correction(task_file):
    loaded = "[name for name in sys.modules if name.startswith(('coevo.extraction', 'coevo.work.correction'))]"
    program = f"import coevo, sys; coevo.evolve({task_file(budget={'steps': 1})!r}); print({loaded})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
