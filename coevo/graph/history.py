"""Every version of a run's two skills, and the edits that were turned down."""

from dataclasses import replace

from coevo.domain.decision import Decision
from coevo.domain.edits import Candidate, Edit
from coevo.domain.skill import Kind, Part, Skill
from coevo.domain.task import Loop
from coevo.domain.text import length
from coevo.services.store.database import Store
from coevo.services.store.tables import DecisionRow, VersionRow, from_json, to_json
from coevo.work.rewriting import Draft

KINDS: tuple[Kind, ...] = ("solver", "generator")


class History:
    def __init__(self, store: Store, run_id: str) -> None:
        self._run_id = run_id
        self.versions: dict[Kind, list[Skill]] = {
            kind: [from_json(Skill, row.skill) for row in store.rows(VersionRow, run_id=run_id, kind=kind)]
            for kind in KINDS
        }
        self._rejected: dict[Kind, list[Edit]] = {kind: [] for kind in KINDS}
        for kind in KINDS:
            for row in store.rows(DecisionRow, run_id=run_id, kind=kind):
                self._remember(kind, row)

    def draft(self, kind: Kind, version: int, loop: Loop, part: Part = "main") -> Draft:
        versions = self.versions[kind]
        last_number = max(skill.last_number for skill in versions)
        max_length = length(versions[0].text) + loop.max_growth
        rejected = [edit for edit in reversed(self._rejected[kind]) if edit.part == part]
        return Draft(versions[version], max_length, last_number, rejected, loop.max_edits, part=part)

    def add(self, kind: Kind, skill: Skill, parent: int | None, step: int, status: str) -> VersionRow:
        self.versions[kind].append(skill)
        return VersionRow(
            run_id=self._run_id, kind=kind, version=len(self.versions[kind]) - 1, parent_version=parent,
            step=step, status=status, text=skill.text, skill=to_json(skill),
        )  # fmt: skip

    def decide(self, kind: Kind, candidate: Candidate, decision: Decision, version: int | None) -> DecisionRow:
        row = DecisionRow(
            kind=kind, version=version, accepted=decision.accepted, reason=decision.reason,
            numbers=decision.numbers, edits=to_json(candidate.edits),
        )  # fmt: skip
        self._remember(kind, row)
        return row

    def _remember(self, kind: Kind, row: DecisionRow) -> None:
        for edit in from_json(list[Edit], row.edits):
            # Without the gate's numbers: under the score-coupled control they are the solver's scores.
            if edit.refused or not row.accepted:
                self._rejected[kind].append(replace(edit, refused=edit.refused or "tried, and did not help enough"))
