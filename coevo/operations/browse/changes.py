"""Why a skill changed: a candidate's diff, the evidence behind each edit, and the gate's numbers."""

from difflib import SequenceMatcher

from coevo.domain.rubric import MET
from coevo.domain.skill import Kind, Skill
from coevo.operations.browse.record import Page, Record, Row

_MOST_EVIDENCE = 2
_CONTEXT = 2  # unchanged principles around a change


def candidate(record: Record, kind: Kind, version: int) -> Row:
    found = record.one(
        "SELECT d.*, v.parent_version FROM decisions d JOIN skill_versions v USING (run_id, kind, version) "
        "WHERE run_id = ? AND kind = ? AND version = ?", kind, version,
    )  # fmt: skip
    parent, skill = record.skill(kind, found["parent_version"]), record.skill(kind, version)
    found["diff"] = diff(parent, skill)
    step = found["step"]
    if kind == "generator":
        found["audits"] = record.select(
            "SELECT * FROM structural_audits WHERE run_id = ? AND step = ? ORDER BY adequacy", step
        )
        found["ties"] = record.select("SELECT * FROM near_ties WHERE run_id = ? AND step = ? AND usable", step)
        found["entries"] = [{"edit": edit, "before": _replaced(parent, skill, edit)} for edit in found["edits"]]
        return found
    shared = record.select("SELECT * FROM edits WHERE run_id = ? AND version = ? ORDER BY effect DESC", version)
    entries = shared or [{"edit": edit, "step": step} for edit in found["edits"]]
    feedback = {born: _feedback(record, born) for born in {entry["step"] for entry in entries}}
    found["entries"] = [
        entry
        | {"misses": _misses(feedback[entry["step"]], entry["edit"]), "before": _replaced(parent, skill, entry["edit"])}
        for entry in entries
    ]
    sides = by_question(record.rollouts("solver_validation", step), found["parent_version"], version)
    found["trial"] = sorted(sides.values(), key=lambda side: side["change"] or 0.0)
    return found


def edit(record: Record, number: int) -> Row:
    found = record.one("SELECT * FROM edits WHERE run_id = ? AND number = ?", number)
    found["misses"] = _misses(_feedback(record, found["step"]), found["edit"], most=8)
    return found


def edits(record: Record, status: str, page: int) -> Page:
    statuses = ("adopted", "confirmed") if status == "kept" else (status, status)
    sql = "SELECT * FROM edits WHERE run_id = ? AND (? = '' OR status IN (?, ?)) ORDER BY number"
    return record.page(sql, page, status, *statuses)


def diff(before: Skill, after: Skill) -> list[Row]:
    """By principle. A long unchanged stretch is folded into one row."""
    old, new = before.principles, after.principles
    rows: list[Row] = []
    for tag, a, b, c, d in SequenceMatcher(None, [p.text for p in old], [p.text for p in new], False).get_opcodes():
        if tag != "equal":
            rows += [{"mark": "removed", "id": p.id, "text": p.text} for p in old[a:b]]
            rows += [{"mark": "added", "id": p.id, "text": p.text} for p in new[c:d]]
            continue
        same: list[Row] = [{"mark": "same", "id": p.id, "text": p.text} for p in new[c:d]]
        if len(same) > 2 * _CONTEXT + 1:
            same[_CONTEXT:-_CONTEXT] = [{"mark": "folded", "id": "", "text": f"{len(same) - 2 * _CONTEXT} unchanged"}]
        rows += same
    return rows


def by_question(rollouts: list[Row], old: int, new: int) -> dict[str, Row]:
    """Two solver versions' scores, as the gate saw them: a step may grade them again afterwards."""
    generator = next((r["generator_version"] for r in rollouts if r["solver_version"] == new), None)
    scores = {
        (r["question_id"], r["solver_version"]): r["score"]
        for r in reversed(rollouts)
        if r["generator_version"] == generator
    }
    found = {}
    for id, _ in reversed(scores):
        before, after = scores.get((id, old)), scores.get((id, new))
        change = None if before is None or after is None else after - before
        found[id] = {"question_id": id, "before": before, "after": after, "change": change}
    return found


def _replaced(parent: Skill, skill: Skill, edit: Row) -> str:
    """The text that an edit took away. A replaced aspect has a new id, so the aspects that went are given."""
    if edit["refused"] or edit["op"].startswith("add"):
        return ""
    old = {p.id: p.body for p in parent.principles}
    if edit["id"] in old or not edit["id"].startswith("a"):
        return old.get(edit["id"], "")
    kept = {p.id for p in skill.principles}
    return "\n".join(body for id, body in old.items() if id not in kept and id.startswith("a"))


def _feedback(record: Record, step: int) -> list[Row]:
    """What the rewriter drew on in this step: its own batch, or the shared trial of the step before."""
    return [r for r in record.rollouts("train", step) if r["edits"] is None] or record.rollouts("train", step - 1)


def _misses(rollouts: list[Row], edit: Row, most: int = _MOST_EVIDENCE) -> list[Row]:
    """The worst misses on the aspects that the edit aims at, one for each question."""
    missed = [grade | {"rollout": r} for r in rollouts for grade in r["grades"] if grade["value"] < MET]
    aimed = [miss for miss in missed if miss["criterion"]["aspect"] in edit["aspects"]] or missed
    worst = {miss["rollout"]["question_id"]: miss for miss in sorted(aimed, key=lambda miss: -miss["value"])}
    return sorted(worst.values(), key=lambda miss: miss["value"])[:most]
