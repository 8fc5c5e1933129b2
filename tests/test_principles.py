"""Each principle's birth, its status by rule, and the skill as it stood."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coevo
from benchmarks.simulator import World, roles
from coevo.domain.paired import Pair, Paired
from coevo.domain.principles import Evidence, Source, status_of, tally
from tests.conftest import command, sql

UNLIKE = World().unlike_questions(40)
SOURCES = {str(n): Source(text, n) for n, text in enumerate(UNLIKE)}


@pytest.mark.parametrize(
    ("evidence", "held_up", "status"),
    [
        (Evidence(0.5, 0.4, 0.6, better=("a",)), True, "hypothesised"),
        (Evidence(0.5, 0.4, 0.6, better=("a", "b", "c"), worse=1), True, "hypothesised"),
        (Evidence(0.5, 0.4, 0.6, better=("a", "b")), False, "validated"),
        (Evidence(0.1, -0.1, 0.3, better=("a", "b")), True, "validated"),
        (Evidence(0.5, 0.4, 0.6, shared_by=3, better=("a", "b")), True, "validated"),
        (Evidence(0.5, 0.4, 0.6, better=("a", "b", "c", "d"), worse=1), True, "promoted"),
    ],
)
def test_the_rule(evidence, held_up, status):
    assert status_of(evidence, held_up)[0] == status


@given(st.dictionaries(st.integers(0, 39).map(str), st.sampled_from([-0.5, 0.0, 0.5]), max_size=12), st.integers(1, 3))
def test_repeats_near_copies_and_turns_of_one_dialogue_add_no_evidence(changes, times):
    sources, pairs = dict(SOURCES), [Pair(id, 0.5, 0.5 + change) for id, change in changes.items()]
    alone = tally(Paired(pairs), sources)
    assert (len(alone[0]), alone[1]) == (sum(c > 0 for c in changes.values()), sum(c < 0 for c in changes.values()))
    for pair in list(pairs):
        text, group = sources[pair.group]
        sources |= {
            f"copy {group}": Source(f"Hi! {text.upper()}", -1 - group),
            f"turn {group}": Source(f"a{group}", group),
        }
        pairs += [Pair(id, pair.before, pair.after) for id in (pair.group, f"copy {group}", f"turn {group}")] * times
    assert tally(Paired(pairs), sources) == alone


@pytest.fixture
def scripted(sim, evolve):
    """The rewriter proposes each step's edits in turn. An answer is its skill, and scores by the words in it."""

    def run(*steps, **changes):
        waiting = list(steps)

        def meddle(x):
            if x.purpose == "rewrite_solver":
                edits = waiting.pop(0) if waiting else [{"text": "Be GOOD."}]
                x.say({"edits": [{"reason": "It is dull.", "op": "add", "aspects": ["whole"]} | e for e in edits]})
            elif x.purpose == "answer":
                x.say(x.body["messages"][0]["content"])

        def judge(case):
            worth = 0.19 + 0.02 * (int(case.question.split()[1]) % 2)
            return 0.3 + worth * case.answer.count("GOOD") - 0.2 * ("BAD" in case.answer), "too dull"

        sim.meddle = meddle
        task = {"data": UNLIKE, "skill_text": "Help.\n\nBe calm.\n", "judge": judge, "wants_length": True}
        task |= {"splits": {"train": 16, "solver_validation": 6, "test": 8}, "budget": {"steps": len(steps)}}
        return evolve(**task | changes)

    return run


def summary(found):
    return [(line.text, line.origin, line.status) for line in found.lines]


@pytest.mark.parametrize("method", ["coevo", "decoevo"])
def test_a_line_is_born_proven_replaced_and_can_be_read_at_any_step(scripted, method):
    steps = [{"text": "Be GOOD."}], [{"text": "Be BAD."}], [{"op": "replace", "id": "p3", "text": "GOOD, so GOOD."}]
    result = scripted(*steps, [{"op": "remove", "id": "p2"}], loop={"method": method, "generator_every": 1})
    seeds = [("Help.", "seed", "seed"), ("Be calm.", "seed", "seed")]
    assert summary(coevo.blame(at=0)) == seeds
    assert summary(coevo.blame(at=1)) == summary(coevo.blame(at=2)) == [*seeds, ("Be GOOD.", "rewriter", "promoted")]
    now = coevo.blame()
    last = now.lines[-1]
    assert now.text == result.solver_skill and (last.principle, last.version, last.born_step) == ("p3", 2, 3)
    assert last.effect == pytest.approx(0.2, abs=0.03) and last.reason == "It is dull."
    train = {id for (id,) in sql("SELECT question_id FROM questions WHERE split = 'train'")}
    assert {miss.question_id for miss in last.born_of} <= train and last.born_of[0].evidence == "too dull"

    for step in range(5):
        accepted = "SELECT text FROM skill_versions WHERE kind = 'solver' AND status != 'rejected' AND step <= ?"
        assert command("show", "--at", step).stdout == sql(f"{accepted} ORDER BY version", step)[-1][0]
    history = "SELECT recorded_step, valid_from, valid_to, status FROM principle_history WHERE text = ? ORDER BY id"
    assert sql(history, "Be GOOD.") == [
        (1, None, None, "hypothesised"), (1, None, None, "validated"), (1, 1, None, "promoted"),
        (3, 1, 3, "invalidated"),
    ]  # fmt: skip
    assert sql(history, "Be BAD.")[-1] == (2, None, None, "invalidated")
    in_sql = sql("SELECT text, origin, status FROM blame WHERE kind = 'solver' ORDER BY principle")
    assert in_sql == summary(now)
    assert f"{100 * last.effect:+.1f} (" in command("blame").stdout
    story = command("blame", "--principle", "P3").stdout
    assert "from step 1 until 3" in story and "too dull" in story and "Customer" in story


def test_evidence_from_near_copies_leaves_a_line_hypothesised(sim, scripted):
    result = scripted([{"text": "Be GOOD."}], data=sim.world.questions(40))
    line = coevo.blame().lines[-1]
    assert "GOOD" in result.solver_skill and (line.status, len(line.better)) == ("hypothesised", 1)


def test_an_adopted_edit_is_pending_until_it_is_confirmed(scripted):
    scripted([{"text": "Be GOOD."}], [{"text": "Be BAD."}], loop={"generator_every": 2})
    early = coevo.blame(at=1)
    assert early.version == 0 and [(line.text, line.status) for line in early.pending][:1] == [
        ("Be GOOD.", "validated")
    ]
    assert "awaiting" in command("blame", "--at", 1).stdout and not coevo.blame().pending


def test_rewriters_see_the_statuses_only_if_asked(sim, scripted):
    for shown in (True, False):
        sim.seen.clear()
        scripted([{"text": "Be GOOD."}], [{"text": "Be BAD."}], loop={"show_statuses": shown})
        skill = roles.tagged("skill", [x.text for x in sim.seen if x.purpose == "rewrite_solver"][1])[0]
        assert ("(seed) Help." in skill, "(validated) Be GOOD." in skill) == (shown, shown)


@pytest.mark.parametrize(("method", "seed"), [("coevo", 0), ("coevo", 1), ("decoevo", 2)])
def test_in_a_turbulent_run_blame_matches_every_version_of_both_skills(sim, evolve, method, seed):
    sim.world = World(seed=seed, replaces=0.8, replaces_proven=0.8, flip=0.2, answer_words=30)
    loop = {"method": method, "generator_every": 2, "confidence": 0.55, "delta": 0.0, "eta": 1.0, "epsilon": 0.0}
    evolve(data=UNLIKE, splits={"generator_validation": 3}, budget={"steps": 3}, loop=loop)
    coevo.resume(budget={"steps": 6})
    for kind, step in ((kind, step) for kind in ("solver", "generator") for step in range(7)):
        found = coevo.blame(kind=kind, at=step)
        assert all(line.text in found.text and line.valid_from <= step >= line.recorded_step for line in found.lines)
        assert all((line.origin == "seed") == (line.status == "seed") for line in found.lines)
    in_force = sql("SELECT principle FROM blame WHERE kind = 'solver'")
    assert sorted(id for (id,) in in_force) == sorted(line.principle for line in coevo.blame(at=6).lines)
    assert {line.status for line in coevo.blame(kind="generator", at=0).lines} == {"seed", "hypothesised"}


def test_a_step_or_a_principle_that_never_was_is_named(evolve):
    evolve(budget={"steps": 1})
    assert [command(*words).exit_code for words in (["show", "--at", 2], ["blame", "--principle", "p99"])] == [2, 2]
    assert json.loads(command("show", "--at", 0, "--kind", "generator", "--json").stdout)["kind"] == "generator"


def test_a_line_is_not_promoted_if_its_skill_fell_on_validation(scripted):
    rows = [
        {"question": q, "split": ("train", "solver_validation", "train", "test")[n % 4]} for n, q in enumerate(UNLIKE)
    ]

    def judge(case):
        worth = 0.2 if case.columns["split"] == "train" else -0.005
        return 0.5 + worth * ("GOOD" in case.answer)

    scripted([{"text": "- Be\n GOOD."}], data=rows, judge=judge)
    assert ("Be GOOD.", "rewriter", "validated") in summary(coevo.blame(at=1))


def test_a_removed_line_says_what_its_removal_gained(scripted):
    scripted([{"op": "remove", "id": "p2"}], skill_text="Help.\n\nBe BAD.\n")
    assert "its removal was accepted: effect +" in command("blame", "--principle", "p2").stdout
