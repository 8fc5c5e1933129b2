"""A prompt from production: placeholders, fixed sections, facts, context and pinned criteria."""

import pytest

import coevo
from tests.conftest import command

FIXED = "<!-- fixed -->\nNever ask for a card number.\n<!-- /fixed -->"
TEMPLATE = f"You work for {{{{shop}}}}.\r\n\r\n- Greet {{{{ Customer name }}}}.\n\n{FIXED}\n"
BLIND = ("rubric", "judge", "structural_audit", "preference")


def rows(sim):
    questions = enumerate(sim.world.questions(24))
    return [{"question": q, "customer_name": f"Name{n}", "context": f"Order note {n}."} for n, q in questions]


def test_placeholders_are_filled_for_the_solver_and_kept_in_the_export(evolve, sim):
    def vandal(exchange):
        if exchange.purpose == "rewrite_solver":
            edits = [("replace", "p1", "You work here."), ("add", "", "Offer $20 off."), ("add", "", "Be GOOD.")]
            common = {"reason": "r", "aspects": ["other"]}
            exchange.say({"edits": [common | {"op": op, "text": t} | ({"id": i} if i else {}) for op, i, t in edits]})
        elif exchange.purpose == "answer" and "GOOD" in exchange.text:
            exchange.say("GOOD")

    sim.meddle = vandal
    settings = {"judge": lambda case: "GOOD" in case.answer, "loop": {"method": "decoevo"}}
    evolve(data=rows(sim), skill_text=TEMPLATE, variables={"shop": r"A\1 & B"}, **settings)
    for system, user in (e.body["messages"] for e in sim.seen if e.purpose == "answer"):
        assert system["content"].startswith(f"You work for A\\1 & B.\r\n\r\n- Greet Name{user['content'].split()[1]}.")
    exported = command("export").stdout_bytes.decode()
    assert exported.startswith(TEMPLATE.rstrip()) and "Be GOOD." in exported and "$20" not in exported


@pytest.mark.parametrize("name", ["shop", "reference", "rubric"])
def test_an_unfilled_placeholder_is_refused_and_gold_fills_none(evolve, sim, name):
    data = [row | {"reference": "42"} for row in sim.world.rows_with_gold(24)]
    with pytest.raises(coevo.InputError, match=f"placeholder {{{{{name}}}}} has no value"):
        evolve(data=data, skill_text=f"Use {{{{{name}}}}}.")
    assert not sim.requests


def test_the_question_and_context_fill_placeholders_and_variables_fill_blank_cells(evolve, sim):
    data = [row | {"customer_name": ""} for row in rows(sim)]
    skill = "{{customer_name}}|{{context}}|{{question}}"
    evolve(data=data, skill_text=skill, variables={"customer_name": "friend"}, budget={"steps": 0})
    system, user = (m["content"] for m in next(e for e in sim.seen if e.purpose == "answer").body["messages"])
    assert system == f"friend|Order note {user.split()[1]}.|{user}"


def test_facts_context_and_pinned_criteria_reach_the_judges_and_the_skill_does_not(evolve, sim, folder):
    (folder / "facts.md").write_text("Returns take 30 days.", encoding="utf-8")
    settings = {"facts": "facts.md", "criteria": ["It is signed."], "loop": {"method": "decoevo", "tau": 1}}
    evolve(data=rows(sim), skill_text="A SECRET skill.", **settings)
    texts = {purpose: [e.text for e in sim.seen if e.purpose == purpose] for purpose in (*BLIND, "rewrite_solver")}
    assert all(texts.values())
    for text in (text for purpose in BLIND for text in texts[purpose]):
        assert "Returns take 30 days." in text and "Order note" in text and "SECRET" not in text
    assert all("It is signed." in text for text in texts["judge"])
    assert all("Returns take 30 days." in text for text in texts["rewrite_solver"])
