"""The texts that a task is made of: prompts, audit specifications, seed skills and facts."""

import json
import re
import tomllib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coevo.domain.errors import InputError, nearest
from coevo.domain.skill import REVISION_MARK, Skill, parse_skill, parts_of
from coevo.domain.task import Task
from coevo.domain.text import is_chinese
from coevo.resources import DATA
from coevo.services.task_file import read_text

if TYPE_CHECKING:
    from coevo.extraction.schema import Schema

_EXTRACTOR = DATA / "skills" / "extractor"
_FRONT_MATTER = re.compile(r"\A---\r?\n.*?\n---\r?\n(\r?\n)?", re.DOTALL)


@dataclass(frozen=True)
class Materials:
    templates: dict[str, str]
    solver_seed: str
    generator_seed: str
    guards: dict[str, str]
    facts: str
    event_schema: Any = None  # as its file has it

    @property
    def attempts(self) -> int:
        return len(parts_of(self.solver_seed))

    @cached_property
    def schema(self) -> "Schema | None":
        """Only an extraction task has one, and loads the code for it."""
        if self.event_schema is None:
            return None
        from coevo.extraction.schema import Schema

        return Schema.of(self.event_schema)

    @property
    def seed_skill(self) -> Skill:
        return parse_skill(self.solver_seed, self.schema.head(self.solver_seed) if self.schema else 0)

    def framed(self, skill: str) -> str:
        """A skill as the solver needs it: guidelines for extraction come below the format and the schemas."""
        return self.schema.framed(skill, self.solver_seed) if self.schema else skill


def load_materials(task: Task) -> Materials:
    language = "-zh" if is_chinese(task.description) else ""
    shipped_generator = DATA / "skills" / f"rubric-generator{language}"
    prompts = _folder(DATA / "prompts", "*.j2")
    if task.short_prompts:
        prompts |= _folder(DATA / "prompts" / "small", "*.j2")
        shipped_generator = DATA / "prompts" / "small" / "generator.md"
    audits = _overridden(_folder(DATA / "audits", "*.*"), task.audits)
    if task.skill and task.skill_text is not None:
        raise InputError("Give the seed prompt as skill (a file) or as skill_text, not both.")
    try:
        guards = tomllib.loads(audits.pop("guards.toml"))["zh" if language else "en"]
    except (tomllib.TOMLDecodeError, KeyError) as error:
        raise InputError(f"guards.toml needs the tables [en] and [zh], in valid TOML: {error}.") from error
    materials = Materials(
        templates=_overridden(prompts, task.prompts) | audits,
        solver_seed=_solver_seed(task, language),
        generator_seed=read_skill(task.generator_skill or shipped_generator),
        guards=guards if task.guards else {},
        facts=read_text(task.facts) if task.facts else "",
        event_schema=_read_schema(task.event_schema) if task.event_schema else None,
    )
    if not materials.schema:
        return materials
    return replace(materials, solver_seed=materials.schema.framed(materials.solver_seed, read_skill(_EXTRACTOR)))


def _solver_seed(task: Task, language: str) -> str:
    shipped = _EXTRACTOR if task.event_schema else DATA / "skills" / f"solver{language}"
    seed = read_skill(task.skill or shipped) if task.skill_text is None else task.skill_text
    revision = parts_of(seed).get("revision")
    if revision is None and task.attempts == 2:
        return f"{seed}\n{REVISION_MARK}\n{read_skill(DATA / 'skills' / f'reviser{language}')}"
    if revision is not None and task.attempts == 1:
        raise InputError(f"attempts is 1, but the skill has a second attempt's prompt, below {REVISION_MARK}.")
    if revision == "":
        raise InputError(f"In the skill, write below {REVISION_MARK} how to ask for the second attempt.")
    return seed


def _read_schema(path: Path) -> Any:
    try:
        return json.loads(read_text(path)) if path.suffix.lower() == ".json" else tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} must be TOML, or JSON in a .json file: {error}.") from error


def read_skill(path: Path) -> str:
    """A prompt file as it is, or the body of a SKILL.md."""
    path = path / "SKILL.md" if path.is_dir() else path
    return _FRONT_MATTER.sub("", read_text(path)) if path.name == "SKILL.md" else read_text(path)


def _folder(folder: Path, pattern: str) -> dict[str, str]:
    return {file.name: read_text(file) for file in sorted(folder.glob(pattern)) if not file.name.startswith(".")}


def _overridden(shipped: dict[str, str], folder: Path | None) -> dict[str, str]:
    if folder is None:
        return shipped
    own = {
        name: text for kind in {Path(n).suffix for n in shipped} for name, text in _folder(folder, f"*{kind}").items()
    }
    if not own:
        raise InputError(f"{folder} is not a folder that holds any of: {', '.join(shipped)}.")
    for name in own.keys() - shipped.keys():
        raise InputError(f"{folder / name} overrides nothing. {nearest(name, shipped)}")
    return shipped | own
