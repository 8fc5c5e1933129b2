"""Why a skill changed: a candidate's diff, the evidence behind each edit, and the gate's numbers."""

from difflib import SequenceMatcher

from coevo.domain.principles import Miss
from coevo.domain.skill import Kind, Skill
from coevo.operations.browse.record import Page, Record, Row
from coevo.services.store.tables import from_json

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
    for entry in entries:
        made = entry["edit"]
        misses = _born_of(record, entry["step"], made)
        entry |= {"misses": misses[:_MOST_EVIDENCE], "before": _replaced(parent, skill, made)}
    found["entries"] = entries
    sides = by_question(record.rollouts("solver_validation", step), found["parent_version"], version)
    found["trial"] = sorted(sides.values(), key=lambda side: side["change"] or 0.0)
    return found


def edit(record: Record, number: int) -> Row:
    found = record.one("SELECT * FROM edits WHERE run_id = ? AND number = ?", number)
    return found | {"misses": _born_of(record, found["step"], found["edit"])}


def decisions(record: Record, page: int) -> Page:
    return record.page("SELECT * FROM decisions WHERE run_id = ? ORDER BY id", page)


def edits_by_step(record: Record) -> list[Row]:
    return record.select(
        "SELECT decided_step AS step, sum(status IN ('adopted', 'confirmed', 'undone')) AS kept, "
        "sum(status = 'dropped') AS dropped FROM edits WHERE run_id = ? AND decided_step GROUP BY decided_step"
    )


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


def _born_of(record: Record, step: int, edit: Row) -> list[Miss]:
    """A removal or a refused edit brings no wording, and so has no birth record."""
    sql = "SELECT born_of FROM principles WHERE run_id = ? AND kind = 'solver' AND born_step = ? AND principle = ?"
    rows = [] if edit["refused"] else record.select(sql, step, edit["id"])
    return from_json(list[Miss], rows[0]["born_of"]) if rows else []
