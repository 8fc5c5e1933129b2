"""Users' own functions: finding them by name, and calling them through the journal."""

import asyncio
import importlib
import inspect
import json
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from threading import Thread
from typing import Any

from pydantic import ValidationError

from coevo.checks import BUILT_IN, Check
from coevo.domain.errors import InputError, Unusable, nearest
from coevo.domain.task import FunctionSpec, Role
from coevo.domain.text import encodable, fingerprint
from coevo.services.function_source import source_of
from coevo.services.models.journal import Journal
from coevo.services.store.calls import Call

IN_PYTHON = "python:"  # how the store names a function that was passed as an object


@dataclass(frozen=True)
class Function:
    name: str
    source: str  # a fingerprint: results are void once it changes
    call: Callable[..., Any]

    @property
    def check(self) -> Check | None:
        """If it is built in."""
        return self.call if isinstance(self.call, Check) else None

    @property
    def criterion(self) -> str:
        """What it asks of an answer, for the rewriter."""
        if self.check:
            return self.check.criterion
        doc = inspect.getdoc(self.call) if inspect.isroutine(self.call) else None
        return doc or f"The answer passes the check '{self.name}'."

    async def journalled(
        self, journal: Journal, role: Role, request: Any, arguments: tuple[Any, ...], plain: Callable[[Any], Any]
    ) -> Any:
        """`request` is the arguments as JSON, and `plain` turns the result into JSON or raises Unusable."""

        async def make() -> Call:
            call = Call(role, "function", self.name, is_function=True, usd=0.0)
            timeout = journal.task.model_for(role).timeout
            async with journal.slots:
                with journal.in_flight():
                    started = time.monotonic()
                    try:
                        async with asyncio.timeout(timeout) as deadline:
                            call.reply = json.dumps(plain(await self._result(arguments)))
                    except (Exception, SystemExit) as error:
                        call.status, call.reply = "unusable", encodable(traceback.format_exc())
                        late = f"it took over {timeout:g} s; raise timeout under [roles.{role}]"
                        call.problem = late if deadline.expired() else encodable(_describe(error))
                    call.seconds = time.monotonic() - started
            return call

        key = fingerprint([role, self.name, self.source, request])
        return await journal.once(key, request, make, lambda call: json.loads(call.reply))

    async def _result(self, arguments: tuple[Any, ...]) -> Any:
        work = partial(self.call, *arguments)
        never_blocks = self.check or inspect.iscoroutinefunction(self.call)
        result = work() if never_blocks else await _in_own_thread(work)
        return await result if inspect.isawaitable(result) else result


def _in_own_thread(work: Callable[[], Any]) -> asyncio.Future[Any]:
    """A daemon, unlike a pool's worker, so that a function that hangs cannot keep the process alive."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except (SystemExit, StopIteration) as error:  # neither can travel through a future
            future.set_exception(RuntimeError(repr(error)))
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


def _describe(error: BaseException) -> str:
    if isinstance(error, Unusable):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"


def load_function(spec: FunctionSpec, takes: int = 1) -> Function:
    function = _load(spec)
    try:
        inspect.signature(function.call).bind(*range(takes))
    except TypeError:
        wanted = "two arguments, the skill and the question" if takes == 2 else "one argument, the case"
        raise InputError(f"{function.name} must be a function that takes {wanted}.") from None
    except ValueError:  # compiled code may not tell its signature
        pass
    return function


def storable(spec: FunctionSpec) -> str | dict[str, Any]:
    if isinstance(spec, Check):
        return spec.spec
    return f"{IN_PYTHON}{_name(spec)}" if callable(spec) else spec


def _load(spec: FunctionSpec) -> Function:
    if isinstance(spec, Check):
        return Function(spec.spec["use"], fingerprint(spec.spec), spec)
    if callable(spec):
        return Function(_name(spec), fingerprint(source_of(spec)), spec)
    if isinstance(spec, str) and ":" in spec:
        return _import(spec)
    arguments = {"use": spec} if isinstance(spec, str) else dict(spec)
    name = str(arguments.pop("use", ""))
    if name not in BUILT_IN:
        raise InputError(f"'{name}' is neither file.py:function nor a built-in check. {nearest(name, BUILT_IN)}")
    try:
        return _load(BUILT_IN[name](**arguments))
    except Exception as error:
        takes = ", ".join(inspect.signature(BUILT_IN[name]).parameters) or "nothing"
        raise InputError(f"The check '{name}', which takes {takes}, cannot be used: {_fault(error)}") from error


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
    return str(error).partition("\n")[0]


def _import(spec: str) -> Function:
    where, _, name = spec.rpartition(":")
    if spec.startswith(IN_PYTHON):
        raise InputError(f"This run was given the function {name} in Python. Pass it again, from Python.")
    if where.endswith(".py") and not Path(where).is_file():
        raise InputError(f"There is no file {where}, in which to look for {name}.")
    try:
        module = _run_file(Path(where), Path(where).read_bytes()) if where.endswith(".py") else _import_module(where)
    except (Exception, SystemExit) as error:
        raise InputError(f"Loading {where} failed: {_describe(error)}") from error
    if not hasattr(module, name):
        functions = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"{where} has no function '{name}'. {nearest(name, functions)}")
    function = getattr(module, name)
    files = [getattr(home, "__file__", None) for home in (module, inspect.getmodule(function))]  # it may be imported
    return Function(name, fingerprint([Path(file).read_bytes() for file in files if file]), function)


def _import_module(name: str) -> Any:
    _allow_imports_from(Path.cwd())
    return importlib.import_module(name)


@cache  # a file that gives several functions runs once
def _run_file(path: Path, source: bytes) -> Any:
    """From its source: cached bytecode can miss an edit made within the same second."""
    _allow_imports_from(path.parent)
    module = type(sys)(f"coevo_user_{fingerprint(str(path))[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), vars(module))
    return module


def _allow_imports_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _name(function: Callable[..., Any]) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))
