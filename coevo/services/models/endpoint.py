"""One role's way to its model: attempts, adaptation and retries, until there is a call to store."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from coevo.domain.errors import Stopped
from coevo.domain.events import Event
from coevo.domain.task import Model, Role
from coevo.domain.text import fingerprint
from coevo.services.models.dialect import lesson, lower_cap
from coevo.services.models.faults import CURES, Fault, Kind
from coevo.services.models.journal import Journal
from coevo.services.models.prices import price_of
from coevo.services.models.replies import Reply, read_reply
from coevo.services.models.request import Request
from coevo.services.models.server import Server
from coevo.services.store.calls import PROBE, Call, Spend, Status

T = TypeVar("T")

PING = Request(PROBE, [{"role": "user", "content": "Say OK."}])
_LONGEST_BACKOFF = 15
_SHORTEST_DEADLINE = 30
_FIRST_CONTACT_SECONDS = 4  # an address that has never answered is more likely mistyped than down


class _Again(Exception):
    def __init__(self, wait: float = 0.0) -> None:
        self.wait = wait


@dataclass
class _Tries:
    """What has gone wrong with one request so far."""

    cap: int | None = None  # set where this request leaves no room for the usual one
    failures: int = 0
    blanks: int = 0
    timeouts: int = 0
    strikes: int = 0  # failures while the server answered others
    first_failed_at: float = 0.0
    last_failed_at: float = 0.0


class Endpoint:
    def __init__(self, role: Role, seat: int, model: Model, server: Server, journal: Journal) -> None:
        self.role, self.model, self.server, self.journal = role, model, server, journal
        self.price = price_of(model)
        # Never the address: a server that comes back on another port is the same model.
        sampling = model.model_dump(include={"name", "max_tokens", "temperature", "top_p", "extra_body"})
        self._identity = [role, seat, sampling, journal.task.seed]
        self._answers = self._longest_reply = 0
        self._slowest = 0.0

    async def ask(self, request: Request, read: Callable[[Call], T]) -> T:
        return await self.journal.once(self.key(request), request.as_json(), lambda: self._call(request), read)

    def key(self, request: Request) -> str:
        return fingerprint([self._identity, request.as_json()])

    def spend(self, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0) -> Spend:
        usd = self.price.of(prompt_tokens, completion_tokens, cached_tokens) if self.price else None
        return Spend(1, prompt_tokens + completion_tokens, usd)

    def stop(self, what: str, cure: str) -> Stopped:
        return Stopped(f"The {self.role} ({self.model.name} at {self.server.address}) {what.rstrip('.')}. {cure}")

    async def _call(self, request: Request) -> Call:
        def wait(state: RetryCallState) -> float:
            again = state.outcome and state.outcome.exception()
            return again.wait if isinstance(again, _Again) else 0.0

        return await AsyncRetrying(retry=retry_if_exception_type(_Again), wait=wait)(self._attempt, request, _Tries())

    async def _attempt(self, request: Request, tries: _Tries) -> Call:
        body: dict[str, Any] = {}
        try:
            call, reply = await self._exchange(request, tries, body)
        except Fault as fault:
            return await self._after_fault(fault, self._unpaid(request), request, tries, body)
        cap = _cap_of(body)
        if reply.fault:
            return await self._after_fault(reply.fault, call, request, tries, body)
        if tries.cap and request.purpose == PROBE:
            self.server.learn(("highest_cap", cap), "a higher cap on the reply was refused")
        if reply.reasoned or (reply.cut_off and not reply.text.strip()):
            self.server.learn(("reasons", True), "it reasons before it answers, so the default cap is raised")
            if reply.cut_off and not tries.cap and self.server.dialect.cap(self.model, request) > cap:
                self._lose(request, call, "hidden reasoning used up the cap")
                raise _Again
        return call

    async def _exchange(self, request: Request, tries: _Tries, body: dict[str, Any]) -> tuple[Call, Reply]:
        """Fills in `body` only once its turn has come, so that it uses all that was learned while it waited."""
        journal, server = self.journal, self.server
        async with server.throttle.slot(request.rough_tokens + self._longest_reply), journal.slots:
            cap = tries.cap or server.dialect.cap(self.model, request)
            async with journal.meter.reserving(self.spend(request.most_tokens, cap)):
                body.update(server.dialect.body(self.model, request, journal.task.seed, cap))
                with journal.in_flight():
                    sent_at = time.monotonic()
                    try:
                        reply = read_reply(server.redacted_reply(await self._send(body, tries)), request)
                    except Fault as fault:
                        self._note_loss(fault, request, sent_at)
                        raise
        return self._note_reply(reply, request, sent_at), reply

    async def _send(self, body: dict[str, Any], tries: _Tries) -> str:
        deadline = self.model.timeout
        if self._answers >= 5 and not tries.timeouts:  # far slower than any reply so far: the connection has hung
            deadline = min(deadline, max(_SHORTEST_DEADLINE, 10 * self._slowest))
        try:
            async with asyncio.timeout(deadline):
                return await self.server.transport.send(body)
        except TimeoutError:
            raise Fault(Kind.TIMEOUT, f"no reply within {deadline:g} s (the timeout setting)") from None

    def _note_reply(self, reply: Reply, request: Request, sent_at: float) -> Call:
        seconds = time.monotonic() - sent_at
        if not (reply.fault and reply.fault.kind in (Kind.SERVER, Kind.BUSY)):
            self.server.answered_at = time.monotonic()
            self.server.throttle.recover()
        if request.purpose != PROBE:
            self._answers += 1
            self._slowest = max(self._slowest, seconds)
            self._longest_reply = max(self._longest_reply, reply.completion_tokens)
        return Call(
            self.role, request.purpose, self.model.name,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            cached_tokens=reply.cached_tokens,
            estimated=reply.estimated,
            usd=self.spend(reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens).usd,
            seconds=seconds,
            cut_off=reply.cut_off,
            reply=reply.text,
            logprobs=reply.logprobs,
        )  # fmt: skip

    def _note_loss(self, fault: Fault, request: Request, sent_at: float) -> None:
        if fault.kind in (Kind.BUSY, Kind.TIMEOUT):
            self.server.throttle.back_off(sent_at)
        if fault.kind in (Kind.TIMEOUT, Kind.DROPPED):  # the server may have finished it, and billed it
            call = self._unpaid(request)
            call.prompt_tokens, call.completion_tokens, call.estimated = request.rough_tokens, self._longest_reply, True
            call.usd = self.spend(call.prompt_tokens, call.completion_tokens).usd
            self._lose(request, call, str(fault))

    async def _after_fault(
        self, fault: Fault, call: Call, request: Request, tries: _Tries, sent: dict[str, Any]
    ) -> Call:
        """The call to store if this request cannot succeed. Otherwise it raises, to try again or to stop."""
        said = self.server.redacted(str(fault))[:500]
        tries.blanks += fault.kind is Kind.BLANK
        if not call.tokens and self._adapt(fault, said, tries, sent):
            raise _Again
        if fault.kind in (Kind.REFUSED, Kind.FILTERED, Kind.OVERFLOW) or tries.blanks >= 3:
            return self._failed(call, "too-long" if fault.kind is Kind.OVERFLOW else "unusable", said)
        if call.tokens:
            self._lose(request, call, said)
        if fault.kind in CURES:
            raise self.stop(f"was refused: {said}", CURES[fault.kind])
        self.journal.refuse_if_halted()
        if await self._is_hopeless(fault, said, tries):
            return self._failed(self._unpaid(request), "unusable", f"it kept failing while others succeeded: {said}")
        backoff = min(_LONGEST_BACKOFF, 0.25 * 2.0 ** min(tries.failures - 1, 10))
        raise _Again(fault.retry_after + backoff * random.uniform(0.25, 1))

    def _adapt(self, fault: Fault, said: str, tries: _Tries, sent: dict[str, Any]) -> bool:
        if (learned := lesson(fault, sent)) and learned[0] not in self.model.extra_body:
            self.server.learn(learned, said)
            return True
        if self.model.max_tokens or not (cap := lower_cap(fault, _cap_of(sent))):
            return False
        if fault.kind is Kind.REFUSED:
            self.server.learn(("highest_cap", cap), said)
        else:
            tries.cap = cap
        return True

    async def _is_hopeless(self, fault: Fault, said: str, tries: _Tries) -> bool:
        """Tells a request that the server cannot handle from an outage, which is waited out for a while."""
        now, server = time.monotonic(), self.server
        tries.failures += 1
        tries.timeouts += fault.kind is Kind.TIMEOUT
        tries.first_failed_at = tries.first_failed_at or now
        if (tries.failures > 5 or tries.timeouts > 1) and fault.kind not in (Kind.BUSY, Kind.UNREACHABLE):
            tries.strikes += server.answered_at > tries.last_failed_at or await self._answers_a_ping()
        tries.last_failed_at = time.monotonic()
        mistyped = not server.answered_at and not self.journal.commits and fault.kind is Kind.UNREACHABLE
        patience = min(self.model.outage, _FIRST_CONTACT_SECONDS) if mistyped else self.model.outage
        if now - max(tries.first_failed_at, server.answered_at) + fault.retry_after > patience:
            wait = f", and asks for a wait of {fault.retry_after:.0f} s" if fault.retry_after else ""
            raise self.stop(f"is not answering{wait}: {said}", "Check the server and the base URL.")
        if tries.failures == 6 and now - server.warned_at > 60:
            server.warned_at = now
            self.journal.listener(Event("warning", f"The {self.role} keeps failing, and is being retried: {said}"))
        return tries.strikes >= 3

    async def _answers_a_ping(self) -> bool:
        try:
            call, reply = await self._exchange(PING, _Tries(), {})
        except Fault:
            return False
        self.journal.record(None, PING.as_json(), call)
        return reply.fault is None

    def _unpaid(self, request: Request) -> Call:
        return Call(self.role, request.purpose, self.model.name, usd=0.0)

    def _lose(self, request: Request, call: Call, problem: str) -> None:
        self.journal.record(None, request.as_json(), self._failed(call, "lost", self.server.redacted(problem)))

    @staticmethod
    def _failed(call: Call, status: Status, problem: str) -> Call:
        call.status, call.problem = status, problem
        return call


def _cap_of(body: dict[str, Any]) -> int:
    return int(body.get("max_tokens") or body["max_completion_tokens"])
