"""Settings from the environment, a task file and flags, each layer above the last."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from coevo.domain.errors import InputError, nearest
from coevo.domain.task import LITELLM, LOCAL, ROLES, Model, Role, Task

PATHS = ("data", "skill", "generator_skill", "facts", "prompts", "audits", "event_schema")
FUNCTIONS: tuple[Role, ...] = ("solver", "judge", "structural_auditor", "contrastive_auditor", "evaluator")
FUNCTION_LISTS = ("checks", "constraints")
MAX_TEXT_BYTES = 1_000_000

Layer = dict[str, Any]


def read_text(path: Path) -> str:
    """Line ends are kept, since a user's prompt must come back as it was."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_TEXT_BYTES:,} bytes for a text file.")
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def standing_settings(file: Path | None) -> Layer:
    """What the environment and the task file say."""
    url = os.environ.get("OPENAI_BASE_URL")
    environment = {"default_base_url": url} if url else {}
    if file is None:
        return environment
    try:
        return environment | anchored(tomllib.loads(read_text(file)), file.parent)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "" if file.suffix == ".toml" else " To run on a data file, give it with --data."
        raise InputError(f"{file} is not a valid TOML task file: {error}.{hint}") from error


def anchored(settings: Mapping[str, Any], folder: Path) -> Layer:
    """With paths made absolute, so that a resume can start anywhere."""

    def path(value: Any) -> Any:
        return str((folder / Path(value).expanduser()).resolve()) if isinstance(value, str | Path) else value

    def function(spec: Any) -> Any:
        file, _, name = spec.rpartition(":") if isinstance(spec, str) else ("", "", "")
        return f"{path(file)}:{name}" if file.endswith(".py") else spec

    layer = {key: value for key, value in settings.items() if value is not None}
    for key, value in layer.items():
        if key in PATHS:
            layer[key] = path(value)
        elif key in FUNCTIONS:
            layer[key] = function(value)
        elif key in FUNCTION_LISTS:
            layer[key] = [function(spec) for spec in (value if isinstance(value, list | tuple) else [value])]
        elif key == "model" and isinstance(value, str):
            layer[key] = {"name": value}
    return layer


def merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> Layer:
    layer = dict(below)
    for key, value in above.items():
        tables = isinstance(value, Mapping) and isinstance(layer.get(key), Mapping) and key not in FUNCTIONS
        layer[key] = merged(layer[key], value) if tables else value
    return layer


def overridden(standing: Layer, flags: Layer) -> Layer:
    """A flag that points at another server takes neither the file's key nor its prices along unasked."""
    old, new = standing.get("model"), flags.get("model")
    layer = merged(standing, flags)
    if (
        isinstance(old, dict)
        and isinstance(new, dict)
        and (old.get("base_url") or old.get("replicas") or "name" in new)
    ):
        try:
            model = (before := Model.model_validate(old)).overridden_by(Model.model_validate(new))
        except ValidationError:
            return layer  # build_task names the mistake
        layer["model"] = model.model_dump(mode="json", exclude_defaults=True)
        if any(before.address) and model.address != before.address and isinstance(standing.get("roles"), dict):
            keyless = {
                role: {"api_key_env": model.api_key_env} for role, own in standing["roles"].items() if _follows(own)
            }
            layer["roles"] = merged(merged(standing["roles"], keyless), flags.get("roles", {}))
    return layer


def _follows(role: Any) -> bool:
    """Whether a role's table leaves its address to [model]."""
    if not isinstance(role, dict) or str(role.get("name")).startswith((LITELLM, LOCAL)):
        return False
    return not (role.get("base_url") or role.get("replicas"))


def leaves(settings: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and key not in (*FUNCTIONS, "extra_body"):
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def build_task(settings: Mapping[str, Any]) -> Task:
    try:
        return Task.model_validate(settings)
    except ValidationError as error:
        problems = error.errors()
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        raise InputError(_explain((unknown or problems)[0])) from None


def _explain(problem: Mapping[str, Any]) -> str:
    """Never quotes the value, which could be a key."""
    place = [str(part) for part in problem["loc"]]
    if place[-1] == "[key]":
        return f"Unknown role '{place[-2]}'. {nearest(place[-2], ROLES)}"
    if problem["type"] == "extra_forbidden":
        *tables, key = place
        homes = [name for name in ("model", "budget", "loop") if key in _keys_of([name])]
        hint = nearest(key, _keys_of(tables))
        if key in Task.model_fields and tables:
            hint = "It belongs at the top of the file, above the first table."
        elif homes:
            hint = f"It belongs under [{homes[0]}]."
        return f"Unknown setting '{'.'.join(place)}'. {hint}"
    if place == ["description"] and problem["type"] in ("missing", "string_too_short"):
        return 'Say what a good answer is, with --describe "..." or description in the task file.'
    name = ".".join(place[:1] if place[0] in (*PATHS, *FUNCTIONS, *FUNCTION_LISTS) else place)
    return f"The setting '{name}' is not valid: {problem['msg'].removeprefix('Value error, ')}."


def _keys_of(tables: list[str]) -> list[str]:
    settings: type[BaseModel] = Task
    for name in tables:
        if field := settings.model_fields.get(name):  # not a role's name, or a place in a list
            kinds = (field.annotation, *get_args(field.annotation))
            settings = next(kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel))
    return list(settings.model_fields)
