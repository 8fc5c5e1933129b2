"""Two attempts: a skill's parts, the two stages, the bonus, and the report with its control."""

import asyncio
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coevo
from benchmarks.simulator import World
from coevo.domain.attempts import Stages
from coevo.domain.edits import Edit, Limits, apply_edits
from coevo.domain.question import Question
from coevo.domain.rubric import Answer, Criterion, Grade, Marks, Rollout
from coevo.domain.skill import parse_skill, parts_of
from coevo.domain.task import Loop
from tests.conftest import command, sql

SEED = "Solve it.\n\n<!-- revision -->\nLook again.\n"
blocks = st.lists(st.sampled_from(["Be kind.", "- One.", "# Title", "```\ncode", "", "  indented", "> q"]), max_size=4)
texts = st.builds(str.join, st.sampled_from(["\n", "\n\n", "\r\n"]), blocks)


@given(texts, texts, st.sampled_from(["main", "revision"]), st.integers(1, 9))
def test_an_edit_to_one_part_leaves_the_other_as_it_was(main, revision, part, number):
    text = f"{main}\n<!-- revision -->\n{revision}\n\nCheck."
    skill = parse_skill(text)
    assert skill.text == text and parts_of(text)["main"] in (main, main.removesuffix("\r"))
    edits = [Edit("add", text="Count twice.", part=part), Edit("remove", id=f"p{number}", part=part)]
    before, after = parts_of(text), parts_of(apply_edits(skill, edits, Limits(99, 9, (), ""), 0).skill.text)
    other = "revision" if part == "main" else "main"
    assert "Count twice." in after[part] and after[other].strip() == before[other].strip()


def test_the_revision_cannot_be_emptied():
    (edit,) = apply_edits(parse_skill(SEED), [Edit("remove", id="p3", part="revision")], Limits(99, 9, (), ""), 0).edits
    assert "second attempt" in edit.refused


def attempts(first, second):
    def one(value):
        return Rollout(Question.of("q"), Answer("a"), Marks.of([Grade(Criterion("c", "c"), value)]))

    return Rollout(**vars(one(second)) | {"first": one(first)})


def test_the_bonus_is_the_papers_and_reaches_only_the_second_attempt_in_stage_two():
    stages, paths = Stages(Loop(stage_one=2), 2), [attempts(a, b) for a, b in ((0, 1), (1, 1), (0, 0), (1, 0))]
    assert [stages.part(step) for step in range(1, 7)] == ["revision"] * 2 + ["main", "revision"] * 2
    assert [11 * stages.credited(r, "revision", 4).score for r in paths] == pytest.approx([11, 1, 0, -10])
    assert [stages.credited(r, "revision", 2).score for r in paths] == [1, 1, 0, 0]
    assert [stages.credited(r, "main", 3).score for r in paths] == [0, 1, 0, 1]


@pytest.fixture
def correct(sim, evolve):
    """Problem n has the answer n. `first` and `second` say whether an attempt is right; a wrong one gives n + 1."""

    def run(first, second, revision_edits=("Stay calm.",), main_edits=("Sit up.",), **changes):
        def meddle(x):
            if x.purpose == "rewrite_solver":
                texts = revision_edits if "<system_prompt>" in x.text else main_edits
                x.say({"edits": [{"reason": "", "op": "add", "text": text, "aspects": ["whole"]} for text in texts]})
            elif x.purpose == "answer":
                system, question, *later = (message["content"] for message in x.body["messages"])
                n = int(question.split()[1])
                right = second(later[1], n, later[0].endswith(f" {n}")) if later else first(system, n)
                x.say(f"{'Checked, and it' if later else 'It'} is {n if right else n + 1}")

        sim.meddle = meddle
        task = {
            "data": [{"question": f"Problem {n}", "reference": f"SECRET #### {n}"} for n in range(80)],
            "splits": {"train": 24, "solver_validation": 15, "generator_validation": 1, "test": 40},
            "skill_text": SEED, "judge": "exact_answer", "judge_sees_reference": True,
        }  # fmt: skip
        return evolve(**task | changes)

    return run


def half(system, n):
    return n % 2 == 0 or (n % 4 == 1 and "THINK" in system)


def careful(revision, n, was_right):
    """The seed's revision spoils a third of what was right. RECOUNT keeps it, and mends two thirds of the rest."""
    return (was_right or n % 3 > 0) if "RECOUNT" in revision else was_right and n % 3 > 0


@pytest.mark.parametrize("method", ["coevo", "decoevo"])
def test_stage_one_evolves_only_the_revision_and_the_report_adds_up(sim, correct, method):
    result = correct(half, careful, ["RECOUNT."], ["THINK."], loop={"method": method, "batch": 8})
    assert result.prompts["main"] == parts_of(SEED)["main"] and "RECOUNT" in result.prompts["revision"]
    assert result.verdict == "improved" and not result.report.warnings
    test = [int(text.split()[1]) for (text,) in sql("SELECT text FROM questions WHERE split = 'test'")]

    def share(holds):
        return pytest.approx(sum(map(holds, test)) / len(test))

    seed, final = result.report.correction.before, result.report.correction.after
    assert final.comparison.before == seed.comparison.before == share(lambda n: n % 2 == 0)
    assert (seed.wrong_to_right, seed.right_to_wrong) == (0, share(lambda n: n % 6 == 0))
    assert (final.wrong_to_right, final.right_to_wrong) == (share(lambda n: n % 2 and n % 3 > 0), 0)
    assert final.comparison.gain == pytest.approx(final.wrong_to_right) == final.changed
    control, tokens = result.report.correction.control, result.report.correction.tokens
    assert control.before == final.comparison.before and control.verdict == "improved"
    assert tokens.after <= tokens.before < 1.5 * tokens.after
    assert re.search(r"Final +[\d.]+ +[\d.]+ +\+", command("show").stdout)


def test_the_second_attempt_is_told_nothing_but_the_exported_prompts(sim, correct):
    result = correct(half, careful, ["RECOUNT."])
    main, revision = (command("export", "--part", part).stdout for part in ("main", "revision"))
    whole = command("export")
    assert whole.stdout == result.solver_skill and "assistant's turn" in whole.stderr
    sent = [[m["content"] for m in x.body["messages"]] for x in sim.seen if x.purpose == "answer"]
    for (text,) in sql("SELECT text FROM questions WHERE split = 'test'"):
        n = int(text.split()[1])
        assert [main, text] in sent and [main, text, f"It is {n + n % 2}", revision] in sent
    assert not any("SECRET" in x.text for x in sim.seen)


@pytest.mark.parametrize("method", ["coevo", "decoevo"])
def test_stage_two_evolves_both_and_a_bad_first_attempt_never_pays(correct, method):
    def first(system, n):
        return half(system, n) and "FUMBLE" not in system

    def second(revision, n, was_right):  # it mends every wrong answer and spoils some right ones, so fumbling would pay
        return not was_right or n % 3 > 0 or "KEEP" in revision

    loop = {"method": method, "stage_one": 0, "batch": 12, "trial_questions": 24}
    fumbled = correct(first, second, main_edits=["FUMBLE."], budget={"steps": 1}, loop=loop)
    assert "FUMBLE" not in fumbled.solver_skill
    result = correct(first, second, ["KEEP what is right."], ["THINK."], budget={"steps": 2}, loop=loop)
    assert "THINK" in result.prompts["main"] and "KEEP" in result.prompts["revision"], result.decisions


def test_a_collapse_into_copying_is_named_and_undoing_harm_is_no_win(correct):
    def second(revision, n, was_right):
        return was_right and "REPEAT" in revision

    result = correct(half, second, ["REPEAT yourself."])
    report = result.report
    assert report.correction.after.copying and "collapsed into copying" in report.warnings[0]
    assert (report.comparison.verdict, result.verdict) == ("improved", "no-evidence")
    assert "first attempt" in report.reason


def test_the_control_votes_among_fresh_first_attempts(sim, correct):
    calls = iter(range(10**6))
    first_seen = {}

    def first(system, n):  # wrong the first time that it meets a problem, and right ever after
        return first_seen.setdefault(n, turn := next(calls)) != turn

    found = correct(first, lambda *_: True, budget={"steps": 0}).report
    assert (found.correction.after.comparison.before, found.correction.control.before) == (0, 1)
    assert "not clearly more than a vote" in found.warnings[0]


def test_it_works_with_generated_rubrics_and_resumes_to_the_same_end(sim, task):
    settings = task(attempts=2, budget={"steps": 3}, loop={"stage_one": 1, "tau": 0.5})
    whole = coevo.evolve(**settings, store="whole.db")
    assert whole.report.measure == "rubrics" and whole.near_ties and whole.report.correction.after.changed > 0
    firsts = [json.loads(first) for (first,) in sql("SELECT first_attempt FROM rollouts", store="whole.db")]
    assert all(first["grades"] for first in firsts)

    async def broken_off():
        running = asyncio.create_task(
            coevo.aevolve(**settings, on_event=lambda e: "Step 3" in e.message and running.cancel())
        )
        await asyncio.wait([running])

    asyncio.run(broken_off())
    resumed = coevo.resume()
    assert (resumed.solver_skill, resumed.report) == (whole.solver_skill, whole.report)
    effects = "SELECT status, effect FROM edits"
    assert sql(effects) == sql(effects, store="whole.db")


def test_a_users_agent_gets_the_first_attempt_in_a_transcript(evolve):
    asked = []
    evolve(
        skill_text=SEED, solver=lambda skill, question: asked.append((skill, question)) or "Hm.", budget={"steps": 0}
    )
    assert {skill for skill, _ in asked} == {"Solve it.\n"}
    assert any(question.endswith("assistant: Hm.\n\nuser: Look again.") for _, question in asked)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"skill_text": SEED, "attempts": 1}, "attempts is 1"),
        ({"skill_text": SEED + SEED}, "keep one"),
        ({"skill_text": "Solve.\n<!-- revision -->\n"}, "write below"),
        ({"attempts": 3}, "attempts"),
    ],
)
def test_a_muddled_seed_is_refused_before_any_call(sim, evolve, changes, cause):
    with pytest.raises(coevo.InputError, match=cause):
        evolve(**changes)
    assert not sim.requests


def test_a_second_attempt_that_only_pads_is_not_said_to_help(sim, evolve):
    def pad(x):
        if x.purpose == "answer" and len(messages := x.body["messages"]) == 4:
            x.say(messages[2]["content"] + " And so on." * 100)

    sim.world, sim.meddle = World(length_bias=0.3, answer_words=40, flip=0.0), pad
    report = evolve(attempts=2, budget={"steps": 0}, splits={"test": 12}).report
    assert report.correction.after.comparison.verdict == "improved" and "same length" in report.warnings[0]


def test_a_better_first_attempt_that_changes_no_final_answer_is_not_confirmed(correct):
    result = correct(
        lambda system, n: "THINK" in system, lambda _, n, __: n % 2, main_edits=["THINK."], loop={"stage_one": 0}
    )
    assert "THINK" not in result.solver_skill and ("undone",) in sql("SELECT status FROM edits")


def test_a_barren_stage_one_does_not_end_the_run_before_the_first_prompt_is_tried(correct):
    loop = {"stage_one": 2, "patience": 2, "batch": 8}
    result = correct(
        half, lambda _, n, was_right: was_right, ["Look again."], ["THINK."], budget={"steps": 3}, loop=loop
    )
    assert "THINK" in result.prompts["main"]
