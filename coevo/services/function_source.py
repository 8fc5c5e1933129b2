"""What a function that was passed as an object is made of, so that its results are void once it changes."""

import dis
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import Any


def source_of(function: Any, seen: tuple[Any, ...] = ()) -> Any:
    """Its code, the settings that it reads, and the same of the helpers in its module. State is left out."""
    function = inspect.unwrap(function) if not inspect.isfunction(function) else function
    if isinstance(function, partial):
        return [source_of(function.func, seen), _settings(dict(enumerate(function.args)) | function.keywords)]
    owner = getattr(function, "__self__", None) if inspect.isroutine(function) else function
    method = function if inspect.isroutine(function) else type(function).__call__
    if not hasattr(method, "__code__"):
        return getattr(function, "__qualname__", type(function).__qualname__)
    steps = [step for code in _nested(method.__code__) for step in dis.get_instructions(code)]
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")}
    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    named = {name: value for name, value in method.__globals__.items() if name in read} | _closure(method)
    named |= dict(getattr(owner, "__dict__", {})) | (method.__kwdefaults__ or {})
    helpers = {
        name: source_of(value, (*seen, function))
        for name, value in named.items()
        if inspect.isfunction(value) and value.__module__ == method.__module__ and value not in (*seen, function)
    }
    code = [(step.opname, _plain(step.argval)) for step in steps]
    settings = _settings({name: value for name, value in named.items() if name not in assigned})
    return [method.__doc__, code, _settings(dict(enumerate(method.__defaults__ or ()))), settings, helpers]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _nested(inner)


def _closure(function: Any) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    return found


def _settings(values: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name): _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    """Only what cannot change while it runs: a list may be a log or a cache."""
    if isinstance(value, tuple | frozenset):
        return [_plain(item) for item in (value if isinstance(value, tuple) else sorted(value, key=repr))]
    return value if isinstance(value, str | int | float) else None
