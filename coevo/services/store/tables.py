"""The tables of store/migrations, as rows."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlmodel import JSON, Field, SQLModel

T = TypeVar("T")
_adapter: Any = cache(TypeAdapter)


def to_json(value: Any) -> Any:
    return _adapter(Any).dump_python(value, mode="json")


def from_json(kind: type[T], value: Any) -> T:
    found: T = _adapter(kind).validate_python(value)
    return found


def _json() -> Any:
    return Field(sa_type=JSON(none_as_null=True))


class RunRow(SQLModel, table=True):
    __tablename__ = "runs"
    run_id: str = Field(primary_key=True)
    started_at: str
    status: str = "running"
    stop_reason: str = ""
    verdict: str | None = None
    task: Any = _json()
    materials: Any = _json()
    origin: Any = _json()
    progress: Any = _json()
    report: Any = _json()


class QuestionRow(SQLModel, table=True):
    __tablename__ = "questions"
    run_id: str = Field(primary_key=True)
    position: int = Field(primary_key=True)
    question_id: str
    split: str
    group_id: int
    text: str
    example: Any = _json()


class VersionRow(SQLModel, table=True):
    __tablename__ = "skill_versions"
    run_id: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    version: int = Field(primary_key=True)
    parent_version: int | None
    step: int
    status: str
    text: str
    skill: Any = _json()


class StepRow(SQLModel):
    id: int | None = Field(default=None, primary_key=True)
    run_id: str = ""
    step: int = 0


class DecisionRow(StepRow, table=True):
    __tablename__ = "decisions"
    kind: str
    version: int | None
    accepted: bool
    reason: str
    numbers: Any = _json()
    edits: Any = _json()


class EditRow(SQLModel, table=True):
    __tablename__ = "edits"
    run_id: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    step: int
    edit: Any = _json()
    status: str
    decided_step: int | None = None
    version: int | None = None
    reason: str = ""
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    questions: int = 0


class PrincipleRow(SQLModel, table=True):
    __tablename__ = "principles"
    run_id: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    kind: str
    principle: str
    version: int
    part: str
    text: str
    origin: str
    born_step: int
    reason: str
    born_of: Any = _json()
    edit: int | None


class StateRow(SQLModel, table=True):
    __tablename__ = "principle_states"
    id: int | None = Field(default=None, primary_key=True)
    run_id: str
    number: int
    recorded_step: int
    recorded_at: str
    valid_from: int | None
    valid_to: int | None
    status: str
    kept: bool
    why: str
    effect: float | None
    low: float | None
    high: float | None
    shared_by: int
    better: Any = _json()
    worse: int


class RolloutRow(StepRow, table=True):
    __tablename__ = "rollouts"
    split: str
    question_id: str
    solver_version: int
    generator_version: int
    edits: Any = _json()
    answer: str | None
    score: float | None
    grades: Any = _json()
    problem: str
    first_attempt: Any = _json()
    calls: Any = _json()


class AuditRow(StepRow, table=True):
    __tablename__ = "structural_audits"
    split: str
    question_id: str
    generator_version: int
    rubric: Any = _json()
    adequacy: float
    rationale: str
    bad_answer: str
    repair: str
    calls: Any = _json()


class TieRow(StepRow, table=True):
    __tablename__ = "near_ties"
    split: str
    question_id: str
    usable: bool
    first: str
    second: str
    reason: str
    margin_before: float | None = None
    margin_after: float | None = None
    calls: Any = _json()


class AdaptationRow(SQLModel, table=True):
    __tablename__ = "adaptations"
    job: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    setting: str = Field(primary_key=True)
    value: Any = Field(sa_type=JSON)
    reason: str


# For queries that skip the ORM. None of them reads a run's row, whose `origin` is not a principle's.
JSON_COLUMNS = {"request", "logprobs"} | {
    column.name
    for table in SQLModel.metadata.tables.values()
    for column in table.columns
    if isinstance(column.type, JSON) and table.name != "runs"
}
