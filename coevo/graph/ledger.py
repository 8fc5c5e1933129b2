"""The life of each principle: a birth record, and a new state whenever more is known."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime

from sqlmodel import SQLModel

from coevo.domain.decision import Decision
from coevo.domain.edits import Edit
from coevo.domain.principles import Evidence, Miss, Origin, Status, aimed_at, status_of
from coevo.domain.skill import Kind, Skill
from coevo.services.store.database import Store
from coevo.services.store.tables import PrincipleRow, StateRow, from_json, to_json


@dataclass(frozen=True)
class _State:
    status: Status
    why: str
    kept: bool = False
    valid_from: int | None = None
    valid_to: int | None = None
    evidence: Evidence = field(default_factory=Evidence)


@dataclass
class Entry:
    """One wording of a principle."""

    number: int
    kind: str
    id: str
    state: _State


class Ledger:
    def __init__(self, store: Store, run_id: str) -> None:
        self._run_id = run_id
        self._unsaved: list[SQLModel] = []
        births = store.rows(PrincipleRow, run_id=run_id)
        states = {row.number: row.model_dump() for row in store.rows(StateRow, run_id=run_id)}
        self._versions = Counter((row.kind, row.principle) for row in births)
        self._living: dict[int, Entry] = {}
        self.by_edit: dict[int, Entry] = {}
        for row in births:
            state = from_json(_State, states[row.number] | {"evidence": states[row.number]})
            if state.status != "invalidated":
                self._add(Entry(row.number, row.kind, row.principle, state), row.edit)

    def unsaved(self) -> list[SQLModel]:
        """Each row once, for the next commit."""
        rows, self._unsaved = self._unsaved, []
        return rows

    def statuses(self, kind: Kind) -> dict[str, str]:
        """By id, of the latest wording that a gate has kept."""
        return {e.id: e.state.status for e in self._living.values() if e.kind == kind and e.state.kept}

    def seed(self, kind: Kind, skill: Skill, given: Skill) -> None:
        """What `skill` has beyond the `given` one are aspects that the generator drew."""
        own = {principle.id for principle in given.principles}
        for p in skill.principles:
            line = Edit("add", text=p.body, id=p.id, part=p.part)
            if p.id in own:
                self._born(kind, line, "seed", 0, _State("seed", "in the seed", True, 0))
            else:
                self._born(
                    kind, line, "generator", 0, _State("hypothesised", "drawn at the start, and untried", True, 0)
                )

    def propose(
        self,
        kind: Kind,
        edit: Edit,
        shown: Sequence[Miss],
        step: int,
        origin: Origin = "rewriter",
        number: int | None = None,
    ) -> Entry | None:
        """None for an edit that brings no wording."""
        if edit.refused or edit.op == "remove":
            return None
        state = _State("hypothesised", "on trial")
        return self._born(kind, edit, origin, step, state, aimed_at(shown, edit.aspects), number)

    def weigh(self, entry: Entry, decision: Decision, evidence: Evidence, step: int) -> None:
        if decision.accepted:
            self._record(entry, _State(*status_of(evidence, held_up=False), kept=True, evidence=evidence), step)
        else:
            self.invalidate(entry, decision.reason, step, evidence)

    def invalidate(self, entry: Entry, why: str, step: int, evidence: Evidence | None = None) -> None:
        state = replace(entry.state, status="invalidated", why=why, evidence=evidence or entry.state.evidence)
        self._record(entry, replace(state, kept=False, valid_to=None if state.valid_from is None else step), step)
        del self._living[entry.number]

    def enact(
        self, kind: Kind, entries: Iterable[Entry], removals: Mapping[str, str], skill: Skill, step: int, held_up: bool
    ) -> None:
        """`skill` has been accepted with these entries, in this order, and these ids removed, each for its reason."""
        latest, ids = {entry.id: entry for entry in entries}, {principle.id for principle in skill.principles}
        for entry in [e for e in self._living.values() if e.kind == kind and e.state.kept]:
            if entry.id in removals:
                self.invalidate(entry, f"its removal was accepted: {removals[entry.id]}", step)
            elif entry.id not in ids or latest.get(entry.id, entry) is not entry:
                self.invalidate(entry, "another wording was accepted", step)
            elif entry.id in latest:
                status, why = status_of(entry.state.evidence, held_up)
                self._record(entry, replace(entry.state, status=status, why=why, valid_from=step), step)

    def _born(
        self, kind: Kind, edit: Edit, origin: Origin, step: int, state: _State, misses: Sequence[Miss] = (),
        number: int | None = None,
    ) -> Entry:  # fmt: skip
        self._versions[kind, edit.id] += 1
        entry = self._add(Entry(self._versions.total(), kind, edit.id, state), number)
        self._unsaved.append(
            PrincipleRow(
                run_id=self._run_id, number=entry.number, kind=kind, principle=edit.id, part=edit.part,
                version=self._versions[kind, edit.id], text=edit.text if origin == "seed" else edit.line,
                origin=origin, born_step=step, reason=edit.reason, born_of=to_json(misses), edit=number,
            )
        )  # fmt: skip
        self._record(entry, state, step)
        return entry

    def _add(self, entry: Entry, edit: int | None) -> Entry:
        self._living[entry.number] = entry
        if edit is not None:
            self.by_edit[edit] = entry
        return entry

    def _record(self, entry: Entry, state: _State, step: int) -> None:
        entry.state, columns = state, asdict(state)
        when = {"recorded_step": step, "recorded_at": datetime.now(UTC).isoformat(timespec="seconds")}
        columns |= columns.pop("evidence") | when
        self._unsaved.append(StateRow(run_id=self._run_id, number=entry.number, **columns))
