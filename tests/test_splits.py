from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coevo
from coevo.domain.errors import InputError
from coevo.domain.question import Example, Message, Question
from coevo.domain.splits import CAPS, independent_groups, split_examples, unrelated
from coevo.domain.task import SplitSizes
from coevo.domain.text import words


def plain(count, first=0, **fields):
    return [Example(Question.of(f"Question {n}?"), **fields) for n in range(first, first + count)]


def chat(*turns):
    return Example(Question(tuple(Message("user", turn) for turn in turns)))


def sizes(examples, **asked):
    return Counter(placed.split for placed in split_examples(examples, SplitSizes(**asked), 0))


@st.composite
def related(draw):
    """Families of rows that belong together: copies, later turns and named groups."""
    families = []
    for n in range(draw(st.integers(12, 30))):
        text = f"What's part {n}?"
        relatives = [chat(f" WHAT'S  part {n}!"), chat(text, "And?"), chat(text, "And?", "Why?")]
        relatives += [Example(Question.of(f"Aside {n}"), group=f"g{n}")]
        families.append([Example(Question.of(text), group=f"g{n}"), *draw(st.lists(st.sampled_from(relatives)))])
    return families


@given(related(), st.integers(), st.randoms())
def test_relatives_share_a_split_whatever_the_order_of_the_rows(families, seed, rng):
    rows = [example for family in families for example in family]
    placed = split_examples(rows, SplitSizes(), seed)
    family_of = {example.question.id: n for n, family in enumerate(families) for example in family}
    homes = defaultdict(set)
    for p in placed:
        homes[family_of[p.example.question.id]].add((p.split, p.group))
    assert [len(home) for home in homes.values()] == [1] * len(families)
    assert len({p.group for p in placed}) == len(families)
    assert {p.split for p in placed} == set(CAPS)
    assert split_examples(rng.sample(rows, len(rows)), SplitSizes(), seed) == placed


@given(st.text(st.characters(max_codepoint=127)).filter(words))
def test_punctuation_of_any_script_makes_no_new_question(text):
    assert len(independent_groups([chat(text), chat(f"¿{text}？")], 0)) == 1


def test_shares_caps_and_seeds():
    assert sizes(plain(100)) == {"train": 40, "solver_validation": 20, "generator_validation": 15, "test": 25}
    assert sizes(plain(3000)) == CAPS
    assert sizes(plain(1000), test=500)["test"] == 500
    assert split_examples(plain(50), SplitSizes(), 0) != split_examples(plain(50), SplitSizes(), 1)


def test_a_files_own_labels_hold_and_test_wins_a_conflict():
    placed = split_examples(plain(30, split="train") + plain(8, first=28, split="test"), SplitSizes(), 0)
    assert {p.example.question for p in placed if p.split == "test"} == {e.question for e in plain(8, first=28)}


@pytest.mark.parametrize(
    ("examples", "asked", "message"),
    [
        (plain(11) * 5, {}, "has 11 independent questions.*needs 12"),
        (plain(20), {"test": 30}, "asks for 30"),
        (plain(20, split="test"), {}, "mark more rows train"),
    ],
)
def test_too_few_questions(examples, asked, message):
    with pytest.raises(InputError, match=message):
        sizes(examples, **asked)


def test_a_later_turn_of_a_seen_dialogue_is_seen_but_a_groups_number_means_nothing():
    fresh = Example(Question.of("New?"), group="1")
    assert unrelated([chat("Old?", "And?"), fresh], [Example(Question.of("Old?"), group="1")]) == [fresh]


def test_the_plan_names_the_smallest_gain_and_a_better_split():
    notes = coevo.estimate(description="Good.", model="m", data=[f"Question {n}?" for n in range(200)]).notes
    assert "50 independent test questions can show a gain of about 10 points" in notes[0]
    assert any("test = " in note for note in notes)
