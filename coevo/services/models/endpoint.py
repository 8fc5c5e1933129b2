"""One role's way to its model. After each attempt it stores a call, adapts, waits, or stops the job."""

import time
from collections.abc import Callable
from typing import TypeVar

from tenacity import AsyncRetrying, retry_if_result

from coevo.domain.errors import Stopped
from coevo.domain.events import Event
from coevo.domain.task import Model, Role
from coevo.domain.text import fingerprint
from coevo.services.models.attempt import Attempt, Sender
from coevo.services.models.dialect import lesson, lower_cap
from coevo.services.models.faults import CURES, Fault, Kind
from coevo.services.models.journal import Journal
from coevo.services.models.request import Request
from coevo.services.models.server import Server
from coevo.services.models.setbacks import Setbacks
from coevo.services.store.calls import PROBE, Call

T = TypeVar("T")

PING = Request(PROBE, [{"role": "user", "content": "Say OK."}])
FIRST_CONTACT_SECONDS = 4.0  # an address that has never answered is more likely mistyped than down


class Endpoint:
    def __init__(self, role: Role, seat: int, model: Model, server: Server, journal: Journal) -> None:
        self.role, self.model, self.server, self.journal = role, model, server, journal
        self.outage = model.outage
        self._sender = Sender(role, model, server, journal)
        self._identity = [role, seat, model.identity, journal.task.seed]

    async def ask(self, request: Request, read: Callable[[Call], T]) -> T:
        return await self.journal.once(self.key(request), request.as_json(), lambda: self._call(request), read)

    def key(self, request: Request) -> str:
        return fingerprint([self._identity, request.as_json()])

    def stop(self, what: str, cure: str) -> Stopped:
        return Stopped(f"The {self.role} ({self.model.name} at {self.server.address}) {what.rstrip('.')}. {cure}")

    async def _call(self, request: Request) -> Call:
        setbacks = Setbacks()
        retrying = AsyncRetrying(retry=retry_if_result(lambda call: call is None), wait=lambda _: setbacks.wait)
        call: Call = await retrying(self._try, request, setbacks)
        return call

    async def _try(self, request: Request, setbacks: Setbacks) -> Call | None:
        """The call to store, or None to try again."""
        setbacks.wait = 0.0
        attempt = await self._sender.attempt(request, setbacks.cap, patient=Kind.TIMEOUT in setbacks.faults)
        if attempt.fault:
            return await self._after_fault(attempt.fault, attempt, request, setbacks)
        if setbacks.cap and request.purpose == PROBE:
            self.server.learn(("highest_cap", attempt.cap), "a higher cap on the reply was refused")
        if not self.model.max_tokens and (attempt.reasoned or attempt.call.said_nothing):
            self.server.learn(("reasons", True), "it reasons before it answers, so the default cap is raised")
            if attempt.call.cut_off and not setbacks.cap and self.server.dialect.cap(self.model, request) > attempt.cap:
                self._sender.lose(request, attempt.call, "hidden reasoning used up the cap")
                return None
        return attempt.call

    async def _after_fault(self, fault: Fault, attempt: Attempt, request: Request, setbacks: Setbacks) -> Call | None:
        call, said = attempt.call, self.server.redacted(str(fault))[:500]
        if not call.tokens and self._adapt(fault, said, attempt, setbacks):
            return None
        if fault.kind in (Kind.REFUSED, Kind.FILTERED, Kind.OVERFLOW):
            return call.failed("too-long" if fault.kind is Kind.OVERFLOW else "unusable", said)
        alive = self.server.answered_at >= setbacks.last_at
        if call.tokens and (alive or fault.kind is not Kind.DROPPED):  # a dead server's proxy drops calls for free
            self._sender.lose(request, call, said)
        if fault.kind in CURES:
            raise self.stop(f"was refused: {said}", CURES[fault.kind])
        self.journal.refuse_if_halted()
        setbacks.add(fault)
        if setbacks.casts_doubt(fault):
            setbacks.strikes += alive or await self._answers_a_ping()
            setbacks.last_at = time.monotonic()
        if setbacks.hopeless:
            return self._sender.call(request).failed("unusable", f"it kept failing: {said}")
        self._bear_outage(fault, said, setbacks)
        return None

    def _adapt(self, fault: Fault, said: str, attempt: Attempt, setbacks: Setbacks) -> bool:
        if (learned := lesson(fault, attempt.sent)) and learned[0] not in self.model.extra_body:
            self.server.learn(learned, said)
            return True
        if self.model.max_tokens or not (cap := lower_cap(fault, attempt.cap)):
            return False
        setbacks.cap = cap
        if fault.kind is Kind.REFUSED and cap < self.server.dialect.highest_cap:
            self.server.learn(("highest_cap", cap), said)
        return True

    def _bear_outage(self, fault: Fault, said: str, setbacks: Setbacks) -> None:
        """Stops the job once the server has answered nobody for too long."""
        now, server = time.monotonic(), self.server
        stranger = not server.answered_at and not self.journal.commits
        mistyped = stranger and fault.kind in (Kind.UNREACHABLE, Kind.GARBLED)
        patience = min(self.outage, FIRST_CONTACT_SECONDS) if mistyped else self.outage
        if now - max(setbacks.first_at, server.answered_at) + fault.retry_after > patience:
            if fault.retry_after:
                raise self.stop(
                    f"asks for a wait of {fault.retry_after:.0f} s: {said}", "Go on later, or raise outage."
                )
            raise self.stop(
                f"is not answering: {said}", "Check the server, and the base URL, which usually ends in /v1."
            )
        if setbacks.faults.total() == 6 and now - server.warned_at > 60:
            server.warned_at = now
            self.journal.listener(Event("warning", f"The {self.role} keeps failing, and is being retried: {said}"))

    async def _answers_a_ping(self) -> bool:
        attempt = await self._sender.attempt(PING)
        if attempt.fault is None:
            self.journal.record(None, PING.as_json(), attempt.call)
        elif attempt.call.tokens and attempt.fault.kind is not Kind.DROPPED:
            self._sender.lose(PING, attempt.call, self.server.redacted(str(attempt.fault)))
        return attempt.fault is None
