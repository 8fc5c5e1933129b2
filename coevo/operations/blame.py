"""Why each line is in a skill, and whether it is proven: now, or as things stood at any step."""

from dataclasses import dataclass
from pathlib import Path

from coevo.domain.errors import InputError
from coevo.domain.principles import Miss, Origin, Status
from coevo.domain.skill import Kind, Part, Skill, parts_of
from coevo.operations.results import current_version, judged_version, version_of
from coevo.services.store.database import Store
from coevo.services.store.tables import RunRow, from_json

_OF_TWO_ATTEMPTS = "A line of the first prompt is measured on the first attempt, and one of the revision on the second."
_AS_RECORDED_BY = """
    SELECT * FROM principle_history AS h
    WHERE run_id = :run AND kind = :kind AND kept AND id = (
        SELECT max(id) FROM principle_states WHERE run_id = :run AND number = h.number AND recorded_step <= :step
    )
"""


@dataclass(frozen=True)
class Line:
    """One wording of a principle, as it was known at one time."""

    principle: str
    version: int
    part: Part
    text: str
    origin: Origin
    born_step: int
    reason: str
    born_of: list[Miss]
    status: Status
    why: str
    effect: float | None
    low: float | None
    high: float | None
    shared_by: int
    better: list[str]
    worse: int
    valid_from: int | None
    valid_to: int | None
    recorded_step: int
    recorded_at: str

    @property
    def in_force(self) -> str:
        if self.valid_from is None:
            return "no"
        return f"from step {self.valid_from}" + ("" if self.valid_to is None else f" until {self.valid_to}")


@dataclass(frozen=True)
class Blame:
    run_id: str
    kind: Kind
    step: int
    version: int
    text: str
    lines: list[Line]
    pending: list[Line]  # adopted by a shared trial, and not yet confirmed
    note: str


@dataclass(frozen=True)
class Life:
    states: list[Line]  # of every wording, in the order of their recording
    questions: dict[str, str]  # the texts of those that it was born of, by id
    note: str


def blame(store: Path, run: str | None, kind: Kind, at: int | None) -> Blame:
    with Store(store, read_only=True) as opened:
        opened.execute("BEGIN")  # one snapshot, though a run may be committing
        return blame_of(opened, opened.run(run), kind, at)


def life(store: Path, run: str | None, kind: Kind, principle: str) -> Life:
    with Store(store, read_only=True) as opened:
        return life_of(opened, opened.run(run), kind, principle)


def blame_of(store: Store, row: RunRow, kind: Kind, at: int | None) -> Blame:
    """After step `at`; by default, of the skill that `coevo export` gives."""
    last, condemned = row.progress["step"], current_version(row, kind) != row.progress[kind]
    if at is not None and not 0 <= at <= last:
        raise InputError(f"Run {row.run_id} has no step {at}. Choose from 0, the seed, to {last}.")
    step = (0 if condemned else last) if at is None else at
    values = {"run": row.run_id, "kind": kind, "step": step}
    accepted = "run_id = :run AND kind = :kind AND status != 'rejected' AND step <= :step"
    (latest,) = store.execute(f"SELECT max(version) FROM skill_versions WHERE {accepted}", values).fetchone()
    version = version_of(store, row, kind, latest or 0)
    kept = from_json(list[Line], store.select(_AS_RECORDED_BY, values))
    in_force = {line.principle: line for line in kept if line.valid_from is not None}
    lines = [in_force[principle.id] for principle in from_json(Skill, version.skill).principles]
    pending = [line for line in kept if line.valid_from is None]
    return Blame(
        row.run_id, kind, step, version.version, version.text, lines, pending, _note(row, kind, version.version)
    )


def life_of(store: Store, row: RunRow, kind: Kind, principle: str) -> Life:
    sql = "SELECT * FROM principle_history WHERE run_id = ? AND kind = ? AND principle = ? ORDER BY id"
    if not (states := from_json(list[Line], store.select(sql, (row.run_id, kind, principle.lower())))):
        raise InputError(f"The {kind} skill of run {row.run_id} never had a principle '{principle}'. See coevo blame.")
    sql = "SELECT text FROM questions WHERE run_id = ? AND question_id = ?"
    note = _note(row, kind, row.progress[kind])
    asked = {miss.question_id for state in states for miss in state.born_of}
    return Life(states, {id: store.execute(sql, (row.run_id, id)).fetchone()[0] for id in sorted(asked)}, note)


def _note(row: RunRow, kind: Kind, version: int) -> str:
    revises = kind == "solver" and len(parts_of(row.materials["solver_seed"])) > 1
    return f"{_verdict_on(row, kind, version)} {_OF_TWO_ATTEMPTS * revises}".strip()


def _verdict_on(row: RunRow, kind: Kind, version: int) -> str:
    """A status comes from the loops' own questions, so the verdict is set beside it."""
    judged = judged_version(row)
    if kind == "generator":
        return "An effect is on the audit that decided." if version else ""
    if not version:
        return f"Version {judged} tested worse than this seed." if row.verdict == "worse" else ""
    if version != judged:
        return f"Version {version} has not been compared with the seed on the test split."
    return f"On the test split, version {version} as a whole got the verdict {row.verdict}."
