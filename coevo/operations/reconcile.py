"""A resumed run's settings. What has changed since is taken or named, and never silently mixed in."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from coevo.domain.errors import InputError
from coevo.domain.events import Event, Listener
from coevo.domain.task import ROLES, Model, Task
from coevo.operations.setup import Provenance, Setup, file_fingerprints
from coevo.services import task_file
from coevo.services.store.calls import PROBE, CallLog
from coevo.services.store.database import Store
from coevo.services.store.tables import RunRow, from_json

# These change how replies are fetched, not what they are.
_FREE_AT_THE_TOP = {"budget", "concurrency", "default_base_url", *task_file.FUNCTIONS, *task_file.FUNCTION_LISTS}
_FREE_OF_A_MODEL = {
    "base_url", "replicas", "api_key_env", "timeout", "outage",
    "requests_per_minute", "tokens_per_minute", "input_price", "output_price",
}  # fmt: skip
_ADDRESS = {"base_url": None, "replicas": ()}
_DEFAULT_URL = ("default_base_url",)


def reconciled(store: Store, row: RunRow, flags: Mapping[str, Any], listener: Listener) -> Setup:
    origin = from_json(Provenance, row.origin)
    old = task_file.build_task(row.task)
    worked = {u.role for u in CallLog(store, row.run_id).usage() if u.usable and u.purpose != PROBE}
    file = origin.task_file if origin.task_file and origin.task_file.is_file() else None
    standing = task_file.standing_settings(file)
    settings, before, now = dict(row.task), dict(task_file.leaves(origin.standing)), dict(task_file.leaves(standing))
    kept: list[tuple[str, ...]] = []
    edited = {path: value for path, value in now.items() if before.get(path) != value}
    task_file.build_task(task_file.merged(settings, standing))  # names any mistake in the edits
    # An address is taken only with its model, and a key only with its address.
    for path, value in sorted(edited.items(), key=lambda edit: (edit[0][-1] != "name", edit[0][-1] not in _ADDRESS)):
        changed = task_file.merged(settings, _nested(path, value))
        if path[-1] in _ADDRESS:  # it comes with the key that the file gives it, and with no other
            for name, unset in _ADDRESS.items() | {("api_key_env", None)}:
                changed = task_file.merged(changed, _nested(place := (*path[:-1], name), now.get(place, unset)))
        blocked = any(other[:-1] == path[:-1] and other[-1] == "name" for other in kept)
        blocked = blocked or _misdirects_a_key(path, settings, now)
        if blocked or path[0] in (*task_file.FUNCTIONS, *task_file.FUNCTION_LISTS) or _bound(old, changed, worked):
            kept.append(path)
        else:
            settings = changed
            listener(Event("notice", f"Taking the new {'.'.join(path)}."))
    removed = [path for path in before.keys() - now.keys() if file and path != _DEFAULT_URL]
    for path in [*kept, *removed]:
        what = "OPENAI_BASE_URL has changed" if path == _DEFAULT_URL else f"{'.'.join(path)} has changed in {file}"
        listener(Event("warning", f"{what}. The run keeps the value it began with."))

    given = task_file.anchored(flags, Path.cwd())
    if given.get("model", {}).get("base_url") and not settings.get("model", {}).get("base_url"):
        was = {"base_url": old.default_base_url}  # spelt out, so that its key stays behind
        settings = task_file.merged(settings, {"model": was})
    settings = task_file.overridden(settings, given)
    if bound := _bound(old, settings, worked):
        raise InputError(f"A run cannot change {bound}: its results so far depend on it. Start a new run.")
    setup = Setup.from_run(store, row, settings)
    _name_changed_sources(origin, setup, listener)
    taken = reduce(task_file.merged, (_nested(p, v) for p, v in edited.items() if p not in kept), origin.standing)
    return replace(setup, origin=replace(origin, standing=taken, functions=setup.functions.sources))


def _misdirects_a_key(path: tuple[str, ...], settings: Mapping[str, Any], now: Mapping[tuple[str, ...], Any]) -> bool:
    """Whether taking this one edit would bring a key together with a server that it was not named for."""
    if path == _DEFAULT_URL:
        task = task_file.build_task(settings)
        return any(m.api_key_env and not any(m.address) for role in ROLES for m in task.models_for(role))
    if path[-1] != "api_key_env":
        return False
    stored = dict(task_file.leaves(settings))
    in_file, in_run = (
        Model(**{name: layer.get((*path[:-1], name), unset) for name, unset in _ADDRESS.items()}).address
        for layer in (now, stored)
    )
    return any(in_file) and in_file != in_run


def _bound(old: Task, settings: Mapping[str, Any], worked: set[str]) -> str:
    """The first changed setting that results depend on. A role that has never worked may be mended freely."""
    new = task_file.build_task(settings)
    for name in sorted(Task.model_fields.keys() - _FREE_AT_THE_TOP - {"model", "roles", "grading"}):
        if getattr(old, name) != getattr(new, name):
            return name
    if old.loop.audit_back_off != new.loop.audit_back_off:
        return "loop.generator_every"
    for name in (*task_file.FUNCTIONS, *task_file.FUNCTION_LISTS):
        was, now = getattr(old, name), getattr(new, name)
        if len(was) != len(now) if name in task_file.FUNCTION_LISTS else (was is None) != (now is None):
            return name
    if "judge" in worked and (old.grading.mode, old.grading.repeats) != (new.grading.mode, new.grading.repeats):
        return "grading"
    for role in (role for role in ROLES if role in worked):
        was, now = ([m.model_dump(exclude=_FREE_OF_A_MODEL) for m in task.models_for(role)] for task in (old, new))
        if was != now:
            return f"the {role}'s model or sampling"
    return ""


def _name_changed_sources(origin: Provenance, setup: Setup, listener: Listener) -> None:
    for path, now in file_fingerprints(setup.task).items():
        if origin.files.get(path) != now:
            listener(Event("warning", f"{path} has changed. The run goes on with the copy that it stored."))
    for name, source in setup.functions.sources.items():
        if origin.functions.get(name) != source:
            listener(Event("warning", f"The function {name} has changed, so it is called again where needed."))


def _nested(path: tuple[str, ...], value: Any) -> dict[str, Any]:
    return {path[0]: _nested(path[1:], value) if path[1:] else value}
