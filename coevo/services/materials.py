"""The texts that a task is made of: prompts, audit specifications, seed skills and facts."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from coevo.domain.errors import InputError, nearest
from coevo.domain.task import Task
from coevo.domain.text import is_chinese
from coevo.resources import DATA
from coevo.services.task_file import read_text

_FRONT_MATTER = re.compile(r"\A---\r?\n.*?\n---\r?\n(\r?\n)?", re.DOTALL)


@dataclass(frozen=True)
class Materials:
    templates: dict[str, str]
    solver_seed: str
    generator_seed: str
    guards: dict[str, str]
    facts: str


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
    return Materials(
        templates=_overridden(prompts, task.prompts) | audits,
        solver_seed=read_skill(task.skill or DATA / "skills" / f"solver{language}")
        if task.skill_text is None
        else task.skill_text,
        generator_seed=read_skill(task.generator_skill or shipped_generator),
        guards=guards if task.guards else {},
        facts=read_text(task.facts) if task.facts else "",
    )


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
