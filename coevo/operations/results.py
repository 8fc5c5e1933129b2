"""Reading runs back from the store."""

import difflib
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Literal, cast

from coevo.domain.edits import Edit
from coevo.domain.errors import InputError
from coevo.domain.question import Example
from coevo.domain.report import Report
from coevo.domain.skill import Kind, Part, Skill, parts_of
from coevo.domain.splits import Placed, Split
from coevo.domain.statistics import Verdict
from coevo.services.store.calls import CallLog, Spend, by_role, total
from coevo.services.store.database import Store
from coevo.services.store.tables import DecisionRow, QuestionRow, RunRow, VersionRow, from_json

Status = Literal["running", "finished", "stopped", "failed"]


@dataclass(frozen=True)
class Decided:
    step: int
    kind: str
    version: int | None
    accepted: bool
    reason: str
    edits: list[Edit]


@dataclass(frozen=True, repr=False)
class Result:
    run_id: str
    status: Status
    stop_reason: str
    verdict: Verdict | None
    method: str
    steps: int
    calls: int
    tokens: int
    usd: float | None
    solver_skill: str  # the one to use: after `worse`, the seed
    prompts: dict[Part, str]  # the same as `main` and, with two attempts, `revision`
    generator_skill: str
    seed_skill: str
    solver_version: int
    generator_version: int
    report: Report | None
    roles: dict[str, Spend]
    near_ties: int
    usable_near_ties: int
    decisions: list[Decided]
    principles: dict[str, str]  # of `solver_skill`, by id
    store: Path

    def __repr__(self) -> str:
        return f"<coevo run {self.run_id}: {self.verdict or self.status}, {Spend(self.calls, self.tokens, self.usd)}>"

    def _repr_html_(self) -> str:
        """For a notebook."""
        lines = [f"{self.status} after {self.steps} steps: {Spend(self.calls, self.tokens, self.usd)}"]
        if self.report and (found := self.report.comparison).gain is not None:
            interval = f"{found.low:+.1%} to {found.high:+.1%}"
            lines[:0] = [self.report.reason, f"gain {found.gain:+.1%} ({interval}) on {found.paired} test questions"]
        tints = {"+": "#2da44e33", "-": "#cf222e33"}
        changes = [
            line
            for line in difflib.ndiff(self.seed_skill.splitlines(), self.solver_skill.splitlines())
            if line[0] != "?"
        ]
        skill = "".join(f'<div style="background:{tints.get(c[0], "none")}">{escape(c)}</div>' for c in changes)
        return (
            f"<h3>Run {escape(self.run_id)}: {self.verdict or 'no verdict yet'}</h3>"
            f"<p>{'<br>'.join(map(escape, lines))}</p><pre style='white-space:pre-wrap'>{skill}</pre>"
        )


@dataclass(frozen=True)
class Summary:
    run_id: str
    started_at: str
    status: Status
    verdict: str | None
    method: str
    model: str
    steps: int
    gain: float | None
    description: str


def result_of(store: Store, row: RunRow) -> Result:
    usage = CallLog(store, row.run_id).usage()
    spend, finished = total(usage), row.status == "finished"
    solver = current_version(row, "solver")
    skill = from_json(Skill, version_of(store, row, "solver", solver).skill)
    generators = store.rows(VersionRow, run_id=row.run_id, kind="generator", version=row.progress["generator"])
    sql = "SELECT count(*), total(usable) FROM near_ties WHERE run_id = ?"
    ties, usable = store.execute(sql, (row.run_id,)).fetchone()
    status = run_status(store, row)
    return Result(
        run_id=row.run_id,
        status=status,
        stop_reason=row.stop_reason or ("" if status == "running" else "its process ended before the run did"),
        verdict=cast(Verdict, row.verdict) if finished else None,
        method=_method(row),
        steps=row.progress["step"],
        calls=spend.calls,
        tokens=spend.tokens,
        usd=spend.usd,
        solver_skill=skill.text,
        prompts=parts_of(skill.text),
        generator_skill=generators[0].text if generators else row.materials["generator_seed"],
        seed_skill=row.materials["solver_seed"],
        solver_version=solver,
        generator_version=row.progress["generator"],
        report=from_json(Report, row.report) if finished else None,
        roles=by_role(usage),
        near_ties=ties,
        usable_near_ties=int(usable),
        decisions=[
            Decided(d.step, d.kind, d.version, d.accepted, d.reason, from_json(list[Edit], d.edits))
            for d in store.rows(DecisionRow, run_id=row.run_id)
        ],
        principles={principle.id: principle.text for principle in skill.principles},
        store=store.path,
    )


def show(store: Path, run: str | None) -> Result:
    with Store(store, read_only=True) as opened:
        return result_of(opened, opened.run(run))


def list_runs(store: Path) -> list[Summary]:
    with Store(store, read_only=True) as opened:
        return [
            Summary(
                row.run_id, row.started_at, run_status(opened, row), row.verdict if row.status == "finished" else None,
                _method(row), row.task.get("model", {}).get("name", ""), row.progress["step"],
                row.report["comparison"]["gain"] if row.status == "finished" else None, row.task["description"],
            )
            for row in opened.runs()
        ]  # fmt: skip


def diff(store: Path, run: str | None, kind: Kind, old: int, new: int | None) -> list[str]:
    with Store(store, read_only=True) as opened:
        row = opened.run(run)
        before, after = (version_of(opened, row, kind, v) for v in (old, row.progress[kind] if new is None else new))
        return diff_lines(before.text, after.text, f"{kind} v{before.version}", f"{kind} v{after.version}")


def diff_lines(before: str, after: str, old_name: str, new_name: str) -> list[str]:
    return list(difflib.unified_diff(before.splitlines(), after.splitlines(), old_name, new_name, lineterm=""))


def current_version(row: RunRow, kind: Kind) -> int:
    """The latest accepted one, unless the verdict found it worse than the seed."""
    condemned = kind == "solver" and row.verdict == "worse" and judged_version(row) == row.progress["solver"]
    return 0 if condemned else int(row.progress[kind])


def judged_version(row: RunRow) -> int | None:
    """Of the solver, in the last verdict."""
    return int(row.progress["judged"][0]) if row.progress["judged"] else None


def placed_questions(store: Store, run_id: str) -> list[Placed]:
    rows = store.rows(QuestionRow, run_id=run_id)
    return [Placed(from_json(Example, row.example), cast(Split, row.split), row.group_id) for row in rows]


def version_of(store: Store, row: RunRow, kind: Kind, version: int) -> VersionRow:
    if not (found := store.rows(VersionRow, run_id=row.run_id, kind=kind, version=version)):
        raise InputError(f"Run {row.run_id} has no {kind} version {version}. coevo show lists its versions.")
    return found[0]


def run_status(store: Store, row: RunRow) -> Status:
    """A killed run could not write that it had stopped."""
    return "stopped" if row.status == "running" and not store.is_driven(row.run_id) else cast(Status, row.status)


def _method(row: RunRow) -> str:
    return str(row.task.get("loop", {}).get("method", "coevo"))
