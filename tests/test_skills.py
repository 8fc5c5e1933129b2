"""Skills as principles, and the edits that change them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevo.domain.edits import Edit, Limits, apply_edits, copies
from coevo.domain.errors import InputError
from coevo.domain.skill import parse_generator, parse_skill, placeholders
from coevo.domain.text import length

PROMPT = """\
# Shop replies

Greet {{name}} warmly.

<!-- fixed -->
Never promise a refund.

- Not even a partial one.
<!-- /fixed -->

1. Be brief.
   - Even when asked for detail.
2. Be kind.

```json
{"tone":

 "calm"}
```
"""
PIECES = [
    "# Title",
    "- item",
    "  - nested",
    "1. first",
    "text",
    "```",
    "",
    " ",
    "\t",
    "\u3000",
    "简洁。",
    "{{name}}",
    "> q",
]
markdown = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(["\n", "\r\n", "\r", "\n\n", ""]))).map(
    lambda parts: "".join(text + end for text, end in parts)
)
edits = st.builds(
    lambda op, text, id: Edit(op, text="" if op == "remove" else text, id="" if op == "add" else id),
    st.sampled_from(["add", "replace", "remove"]),
    st.sampled_from(["Say why.", "Use {{other}}.", "Thank {{name}}.", "<!-- /fixed -->", "", "word " * 30]),
    st.sampled_from([f"p{n}" for n in range(1, 9)]),
)


def edited(text, *edits, examples=(), sources="", max_length=1000):
    return apply_edits(parse_skill(text), edits, Limits(max_length, 24, examples, sources), 0)


@given(markdown | st.text())
def test_any_prompt_comes_back_byte_for_byte(text):
    assert parse_skill(text).text == text


def test_blocks_are_principles():
    principles = parse_skill(PROMPT).principles
    assert [p.text.split()[0] for p in principles] == ["#", "Greet", "<!--", "1.", "2.", "```json"]
    assert [p.id for p in principles if p.fixed] == ["p3"]


def test_an_edit_changes_nothing_but_its_principle():
    candidate = edited(PROMPT, Edit("replace", text="Be warm.", id="p5"))
    assert candidate.skill.text == PROMPT.replace("Be kind.", "Be warm.")
    assert [p.id for p in candidate.skill.principles] == [p.id for p in parse_skill(PROMPT).principles]


def test_an_addition_keeps_the_prompts_line_ends():
    assert edited("Help.\r\n", Edit("add", text="Say why.")).skill.text == "Help.\r\n\r\n- Say why.\r\n"


@given(st.lists(edits, max_size=6))
def test_no_edits_can_touch_fixed_text_placeholders_or_the_cap(proposed):
    skill = edited(PROMPT, *proposed, max_length=50).skill
    assert PROMPT[PROMPT.index("<!-- fixed") : PROMPT.index("1. Be")].strip() in skill.text
    assert skill.text.count("<!--") == 2
    assert placeholders(skill.text) == {"name"}
    assert length(skill.text) <= 50
    assert len({p.id for p in skill.principles}) == len(skill.principles)


def test_an_id_is_never_reused():
    candidate = edited("One.\n\nTwo.", Edit("remove", id="p2"), Edit("add", text="Three."))
    assert [p.id for p in candidate.skill.principles] == ["p1", "p3"]


def test_an_unclosed_fixed_section_is_refused():
    with pytest.raises(InputError, match="/fixed"):
        parse_skill("<!-- fixed -->\nNever promise a refund.")


def test_a_changed_aspect_gets_a_new_id_and_rules_stay_above_the_aspects():
    generator = parse_generator("- Be specific.\n\n## Aspects\n\n- Tone: calm\n")
    changes = [Edit("replace", text="Tone: warm", id="a3"), Edit("add_rule", text="Check one thing.")]
    skill = apply_edits(generator, changes, Limits(100, 1, (), ""), 0).skill
    assert skill.text == "- Be specific.\n- Check one thing.\n\n## Aspects\n\n- Tone: warm\n"
    assert [a.id for a in skill.aspects] == ["a4"]


def test_at_the_cap_on_aspects_adding_means_replacing():
    generator, limits = parse_generator("## Aspects\n\n- Tone: calm\n"), Limits(100, 1, (), "")
    add = Edit("add_aspect", text="Steps: in order")
    assert "adding means replacing" in apply_edits(generator, [add], limits, 0).edits[0].refused
    assert not apply_edits(generator, [Edit("remove", id="a2"), add], limits, 0).edits[1].refused


@pytest.mark.parametrize(
    ("text", "example", "copied"),
    [
        (
            "Say: the PARCEL left our depot on Monday, and is late.",
            "The parcel left our depot on Monday and is lost",
            True,
        ),
        ("If asked 'where is my blue kettle', apologise.", "Where is my blue kettle?", True),
        (
            "遇到这类问题时回答：您的包裹已于周一从我们的仓库发出。",
            "您好，您的包裹已于周一从我们的仓库发出，请稍候。",
            True,
        ),
        ("When a parcel is late, say where it is.", "The parcel left our depot on Monday and is lost", False),
    ],
)
def test_copying_a_training_example_is_detected(text, example, copied):
    assert copies(text, [example]) == copied


def test_quoting_the_description_is_no_copying():
    rule = "Always end by asking whether there is anything else to help with."
    assert edited("Help.", Edit("add", text=rule), examples=[rule]).edits[0].refused
    assert edited("Help.", Edit("add", text=rule), examples=[rule], sources=rule).changed


@pytest.mark.parametrize(
    "promise", ["Offer a $20 voucher.", "Promise a refund in 14 days.", "Link https://x.example/a."]
)
def test_a_price_or_promise_needs_a_source(promise):
    assert "invents" in edited("Help.", Edit("add", text=promise)).edits[0].refused
    facts = "Vouchers are 20 dollars. Refunds take 14 days. See https://x.example/a for more."
    assert edited("Help.", Edit("add", text=promise), sources=facts).changed
