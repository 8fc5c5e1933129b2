"""The Python interface. Settings are keyword arguments, named as in a task file."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from coevo.domain.audits import PairCase, RubricCase
from coevo.domain.errors import CoevoError, InputError, Stopped
from coevo.domain.events import Event, Listener, ignore
from coevo.domain.rubric import Case
from coevo.domain.skill import Kind
from coevo.domain.task import MAIN_METHODS
from coevo.operations import blame as blaming
from coevo.operations import calibrate as calibrating
from coevo.operations import compare as comparing
from coevo.operations import evaluate as evaluating
from coevo.operations import grade as grading
from coevo.operations import resume as resuming
from coevo.operations.grade import Graded
from coevo.operations.plan import Estimate, Plan
from coevo.operations.results import Result
from coevo.operations.run import start
from coevo.operations.setup import Setup
from coevo.resources import DEFAULT_STORE
from coevo.services.data import Source

__all__ = [
    "Case", "CoevoError", "Estimate", "Event", "Graded", "InputError", "PairCase", "Result", "RubricCase", "Stopped",
    "acalibrate", "acompare", "aevaluate", "aevolve", "agrade", "aresume",
    "blame", "calibrate", "compare", "estimate", "evaluate", "evolve", "grade", "resume", "stream_grades",
]  # fmt: skip

P = ParamSpec("P")
T = TypeVar("T")
File = str | Path


async def aevolve(
    task: File | None = None, *, store: File = DEFAULT_STORE, on_event: Listener = ignore, **settings: Any
) -> Result:
    """Run both loops and give the verdict. Settings override those of the task file, if there is one."""
    return await start(Plan.of(Setup.from_settings(_path(task), settings)), Path(store), on_event)


async def aresume(
    run: str | None = None, *, store: File = DEFAULT_STORE, on_event: Listener = ignore, **settings: Any
) -> Result:
    """Go on with a run, by default the latest. Functions that it was given in Python must be given again."""
    return await resuming.resume(Path(store), run, settings, on_event)


def estimate(task: File | None = None, **settings: Any) -> Estimate:
    """What a run would cost. It calls no model."""
    return Plan.of(Setup.from_settings(_path(task), settings)).estimate()


async def stream_grades(
    answers: File | Source,
    *,
    run: str | None = None,
    task: File | None = None,
    store: File = DEFAULT_STORE,
    on_event: Listener = ignore,
    **settings: Any,
) -> AsyncIterator[Graded]:
    """Grade answers with a run's generator and judge, or a task's, and yield each in turn."""
    setup = grading.prepare(_source(answers), Path(store), run, _path(task), settings)
    async with aclosing(grading.grade(setup, _source(answers), Path(store), on_event)) as rows:
        async for row in rows:
            yield row


async def agrade(answers: File | Source, **options: Any) -> list[Graded]:
    """All that `stream_grades` yields, as a list."""
    return [row async for row in stream_grades(answers, **options)]


async def aevaluate(
    skills: File | Sequence[File] = (),
    *,
    run: str | None = None,
    task: File | None = None,
    store: File = DEFAULT_STORE,
    on_event: Listener = ignore,
    **settings: Any,
) -> evaluating.Evaluated:
    """Set the first skill against each of the others, or against the seed and the built-in controls."""
    contest = evaluating.prepare(_names(skills), Path(store), run, _path(task), settings)
    return await evaluating.evaluate(contest, Path(store), on_event)


async def acompare(
    task: File | None = None,
    *,
    methods: Sequence[str] = MAIN_METHODS,
    seeds: int = 5,
    store: File = DEFAULT_STORE,
    on_event: Listener = ignore,
    **settings: Any,
) -> comparing.Compared:
    """Run each method on each seed, and set them against the first method."""
    plans = comparing.plan_runs(Setup.from_settings(_path(task), settings), _names(methods), seeds)
    return await comparing.compare(plans, Path(store), on_event)


async def acalibrate(
    labelled: File | Source | None = None,
    *,
    limit: int = 100,
    run: str | None = None,
    task: File | None = None,
    store: File = DEFAULT_STORE,
    on_event: Listener = ignore,
    **settings: Any,
) -> calibrating.Calibration:
    """Measure the judge and the contrastive auditor against labels, against themselves, and for bias."""
    setup = Setup.find(Path(store), run, _path(task), settings)
    source = None if labelled is None else _source(labelled)
    setup = setup if source is None else setup.reading(source, settings)
    return await calibrating.calibrate(setup, source, limit, Path(store), on_event)


def blame(
    run: str | None = None, *, store: File = DEFAULT_STORE, kind: Kind = "solver", at: int | None = None
) -> blaming.Blame:
    """A skill's text and each line's origin, status and effect; with `at`, as they stood after that step."""
    return blaming.blame(Path(store), run, kind, at)


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _names(names: File | Sequence[File]) -> list[str]:
    return [str(name) for name in ([names] if isinstance(names, str | Path) else names)]


def _source(source: File | Source) -> Source:
    return Path(source) if isinstance(source, str) else source


def _blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        # In a thread with a loop of its own, since a notebook's thread is running one already.
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        loop = runner.get_loop()
        task = loop.create_task(function(*args, **kwargs))
        with ThreadPoolExecutor(1) as thread:
            try:
                thread.submit(runner.run, asyncio.wait([task])).result()
            except KeyboardInterrupt:
                loop.call_soon_threadsafe(task.cancel)  # it stores the calls in flight before it ends
                raise
            finally:
                thread.submit(runner.close)
        return task.result()

    return call


evolve = _blocking(aevolve)
resume = _blocking(aresume)
grade = _blocking(agrade)
evaluate = _blocking(aevaluate)
compare = _blocking(acompare)
calibrate = _blocking(acalibrate)
