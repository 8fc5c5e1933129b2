"""A run's skill as plain text, or as a SKILL.md folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from coevo.domain.errors import InputError
from coevo.domain.skill import REVISION_MARK, Kind, Part, Skill, parts_of
from coevo.operations.results import current_version, judged_version, version_of
from coevo.services.store.database import Store
from coevo.services.store.tables import RunRow, from_json

_SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
CHAINING = f"""\
This skill is two prompts: main, above the line {REVISION_MARK}, and revision, below it.
1. Send main as the system message, and the question as the user's.
2. Send the same again, then the reply as the assistant's turn, then revision as the user's. Use the second reply."""


@dataclass(frozen=True)
class Exported:
    text: str  # exactly what was scored, unless the caveat says otherwise
    caveat: str
    chaining: str  # how to use it, if it holds two prompts
    description: str
    metadata: dict[str, str]

    def write_folder(self, folder: Path) -> Path:
        name = folder.resolve().name
        if not _SKILL_NAME.fullmatch(name):
            raise InputError(f"'{name}' cannot name a skill. Use up to 64 of a-z, 0-9 and single hyphens: my-skill.")
        header = {"name": name, "description": self.description, "metadata": self.metadata}
        front = yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=2000)
        return write_file(folder / "SKILL.md", f"---\n{front}---\n\n{self.text}")


def export(
    store: Path, run: str | None, kind: Kind, version: int | None, without: Sequence[str], part: Part | None
) -> Exported:
    with Store(store, read_only=True) as opened:
        row = opened.run(run)
        found = version_of(opened, row, kind, current_version(row, kind) if version is None else version)
    purpose = "answering requests" if kind == "solver" else "writing a rubric for a request"
    # The reference parser ends the header at the next three hyphens, wherever they stand.
    task = re.sub("-{3,}", "-", " ".join(row.task["description"].split()))
    metadata = {"coevo-run": row.run_id, "coevo-version": str(found.version), "coevo-parent": str(found.parent_version)}
    caveat = _caveat(row, found.version) if kind == "solver" else ""
    text = _without(from_json(Skill, found.skill), without).text
    if without:
        caveat = (
            f"Without {', '.join(without)}, this skill is untested. Save it, and test it with: coevo eval FILE seed"
        )
        metadata["coevo-without"] = " ".join(without)
    parts = parts_of(text)
    if part and part not in parts:
        raise InputError(
            "This skill makes one attempt, so it has no revision part. Set attempts = 2 for a run that has."
        )
    if part and len(parts) > 1 and not without:
        caveat = f"{caveat} The verdict is on both attempts; coevo show has the first one's own score.".lstrip()
    if chaining := CHAINING * (len(parts) > 1):
        metadata["coevo-part" if part else "coevo-chaining"] = part or " ".join(chaining.split())
    return Exported(
        parts[part] if part else text, caveat, chaining, f"Use when {purpose} of this task: {task}"[:1024], metadata
    )


def _without(skill: Skill, ids: Sequence[str]) -> Skill:
    for id in dict.fromkeys(ids):
        if id not in (editable := [principle.id for principle in skill.editable]):
            raise InputError(f"'{id}' is no principle that can be dropped. Choose from: {', '.join(editable)}.")
        skill = skill.without(id)
    if parts_of(skill.text).get("revision") == "":
        raise InputError("That leaves nothing to ask for the second attempt. For one attempt, use --part main.")
    return skill


def write_file(path: Path, text: str) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def _caveat(row: RunRow, version: int) -> str:
    if version == 0:
        why = "the evolved skill tested worse" if row.verdict == "worse" else "nothing has beaten it"
        return f"This is the seed: {why}." if current_version(row, "solver") == 0 else "This is the seed."
    if version != judged_version(row):
        return f"Version {version} has not been compared with the seed on the test split."
    if row.verdict == "improved":
        return ""
    found = "tested worse than the seed" if row.verdict == "worse" else "has not been shown to beat the seed"
    advice = f"{row.report['advice']} " if row.report["advice"] else ""
    return f"This skill {found}: {row.report['reason']}. {advice}The seed is --version 0."
