"""The one journal. A call is made once, stored as it arrives, and replayed ever after."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from coevo.domain.errors import CoevoError, Stopped, TooLong, Unusable
from coevo.domain.events import Event, Listener
from coevo.domain.task import Model, Role, Task
from coevo.services import trail
from coevo.services.models.meter import Meter
from coevo.services.models.prices import spent_so_far
from coevo.services.store.calls import PROBE, Call, CallLog, Spend, Usage
from coevo.services.store.database import Store

T = TypeVar("T")

_GRACE_SECONDS = 60
_PATIENCE_WITH_ONE_JOB = 18  # for a role that does its other jobs well


class Journal:
    def __init__(self, store: Store, job: str, task: Task, listener: Listener) -> None:
        self.log = CallLog(store, job)
        self.task, self.listener = task, listener
        self.meter = Meter(task.budget, spent_so_far(self.log, task))
        self.slots = asyncio.Semaphore(task.concurrency)
        self.step = self.commits = 0
        self._pending: dict[str, asyncio.Task[Call]] = {}
        self._in_flight: set[asyncio.Task[Any] | None] = set()
        self._halted: CoevoError | None = None

    async def once(
        self, key: str, request: Any, make: Callable[[], Coroutine[Any, Any, Call]], read: Callable[[Call], T]
    ) -> T:
        """What `read` makes of the call stored under `key`, which is made first if need be."""
        self.refuse_if_halted()
        trail.note(key)
        call = None if key in self._pending else self.log.find(key)
        if call is None:
            if key not in self._pending:
                self._pending[key] = asyncio.create_task(self._make(key, request, make))
            call = await asyncio.shield(self._pending[key])  # it is paid for, even if nobody waits any more
        if call.status != "ok":
            raise (TooLong if call.status == "too-long" else Unusable)(call.problem)
        try:
            return read(call)
        except Unusable as error:
            self.log.mark_unusable(key, str(error))
            raise

    def record(self, key: str | None, request: Any, call: Call) -> None:
        self.log.add(key, self.step, self.commits, request, call)
        if not call.is_function:
            self.meter.spent += Spend(1, call.tokens, call.usd)
            self.listener(Event("spend", str(self.meter.spent)))

    @contextmanager
    def in_flight(self) -> Iterator[None]:
        self.refuse_if_halted()
        self._in_flight.add(task := asyncio.current_task())
        try:
            yield
        finally:
            self._in_flight.discard(task)

    def refuse_if_halted(self) -> None:
        if self._halted:
            raise self._halted

    def carry_on(self) -> None:
        self._halted = None

    def require_usable(self, patience: int) -> None:
        """Fail if a role, or a user's function, has failed this many times and never once worked."""
        usage = [u for u in [*self.log.finished_usage(self.commits), *self.log.recent_usage()] if u.purpose != PROBE]
        for one in usage:
            role = [u for u in usage if self._player(u) == self._player(one)]
            job = [u for u in role if u.purpose == one.purpose]
            for calls, enough in ((role, patience), (job, _PATIENCE_WITH_ONE_JOB)):
                if (failed := sum(u.failed for u in calls)) >= enough and not any(u.usable for u in calls):
                    problems = {u.model: self.log.forget_failures(u.role, u.model) for u in calls}
                    model = next((m.name for m in self._models(one) if m.name in problems), one.model)
                    raise CoevoError(
                        f"The {one.role} ({model}) failed on all {failed} calls. The first: {problems[model]}"
                    )

    async def close(self) -> None:
        """Send nothing more, but let the calls in flight land: they are paid for."""
        self._halted = self._halted or Stopped("The job was stopped.")
        tasks = list(self._pending.values())
        try:
            for task in set(tasks) - self._in_flight:
                task.cancel()
            if flying := [task for task in tasks if task in self._in_flight]:
                self.listener(Event("notice", f"Storing {len(flying)} calls in flight. Ctrl-C again abandons them."))
                await asyncio.wait(flying, timeout=_GRACE_SECONDS)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _player(self, usage: Usage) -> tuple[str, str]:
        """A role that was given another model is still one player. Each function and each of a panel is its own."""
        return usage.role, usage.model if usage.is_function or len(self._models(usage)) > 1 else ""

    def _models(self, usage: Usage) -> list[Model]:
        return self.task.models_for(cast(Role, usage.role))

    async def _make(self, key: str, request: Any, make: Callable[[], Coroutine[Any, Any, Call]]) -> Call:
        try:
            call = await make()
            self.record(key, request, call)
            return call
        except CoevoError as error:
            self._halted = self._halted or error
            raise
        finally:
            del self._pending[key]
