"""One attempt: wait for a turn and for room in the budget, send within a deadline, and count what it cost."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

from coevo.domain.task import Model, Role
from coevo.services.models.faults import TRANSIENT, Fault, Kind
from coevo.services.models.journal import Journal
from coevo.services.models.prices import price_of
from coevo.services.models.replies import Reply, read_reply
from coevo.services.models.request import Request
from coevo.services.models.server import Server
from coevo.services.store.calls import PROBE, Call, Spend

SHORTEST_DEADLINE = 30.0


@dataclass(frozen=True)
class Attempt:
    sent: dict[str, Any]
    cap: int
    call: Call  # without tokens, if it cannot have been billed
    fault: Fault | None
    reasoned: bool = False


class Sender:
    def __init__(self, role: Role, model: Model, server: Server, journal: Journal) -> None:
        self._role, self._model, self._server, self._journal = role, model, server, journal
        self.price = price_of(model)
        self._answers = self._longest_reply = 0
        self._slowest = 0.0

    async def attempt(self, request: Request, cap: int | None = None, patient: bool = False) -> Attempt:
        """Its reservation ends here, so the caller must record what it cost before awaiting anything else."""
        journal, server = self._journal, self._server
        async with server.throttle.slot(request.rough_tokens + self._longest_reply), journal.slots:
            cap = cap or server.dialect.cap(self._model, request)
            worst = self.call(request, request.most_tokens, cap)
            async with journal.meter.reserving(Spend(1, worst.tokens, worst.usd)):
                # Made only now, so that it uses all that was learned while it waited.
                body = server.dialect.body(self._model, request, journal.task.seed, cap)
                with journal.in_flight():
                    sent_at = time.monotonic()
                    attempt = await self._exchange(request, body, cap, self._deadline(patient))
        self._note(attempt, sent_at)
        return attempt

    def call(self, request: Request, prompt: int = 0, completion: int = 0, cached: int = 0, **rest: Any) -> Call:
        usd = self.price.of(prompt, completion, cached) if self.price else None if prompt else 0.0
        counts: dict[str, Any] = {"prompt_tokens": prompt, "completion_tokens": completion, "cached_tokens": cached}
        return Call(self._role, request.purpose, self._model.name, usd=usd, **counts, **rest)

    def lose(self, request: Request, call: Call, problem: str) -> None:
        """Counts a call that was paid for, and that will never be replayed."""
        self._journal.record(None, request.as_json(), call.failed("lost", problem))

    async def _exchange(self, request: Request, body: dict[str, Any], cap: int, deadline: float) -> Attempt:
        # The server may finish, and bill, a call whose reply never arrives.
        unseen = self.call(request, request.rough_tokens, min(cap, self._longest_reply), estimated=True)
        try:
            async with asyncio.timeout(deadline):
                reply = read_reply(self._server.redacted_reply(await self._server.transport.send(body)), request)
        except asyncio.CancelledError:
            self.lose(request, unseen, "it was abandoned in flight")
            raise
        except TimeoutError:
            late = Fault(Kind.TIMEOUT, f"no reply within {deadline:g} s (the timeout setting)")
            return Attempt(body, cap, unseen, late)
        except Fault as fault:
            return Attempt(body, cap, unseen if fault.kind is Kind.DROPPED else self.call(request), fault)
        return Attempt(body, cap, self._answered(request, reply), reply.fault, reply.reasoned)

    def _answered(self, request: Request, reply: Reply) -> Call:
        return self.call(
            request, reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens,
            estimated=reply.estimated, cut_off=reply.cut_off, reply=reply.text, logprobs=reply.logprobs,
        )  # fmt: skip

    def _deadline(self, patient: bool) -> float:
        """A first attempt that is far slower than any reply so far is taken for a hung connection."""
        if patient or self._answers < 5:
            return self._model.timeout
        return min(self._model.timeout, max(SHORTEST_DEADLINE, 10 * self._slowest))

    def _note(self, attempt: Attempt, sent_at: float) -> None:
        call, kind = attempt.call, attempt.fault and attempt.fault.kind
        call.seconds = time.monotonic() - sent_at
        if kind in (Kind.BUSY, Kind.TIMEOUT):
            self._server.throttle.back_off(sent_at)
        if call.tokens and kind not in TRANSIENT:
            self._server.answered_at = time.monotonic()
            self._server.throttle.recover()
            if call.purpose != PROBE:
                self._answers += 1
                self._slowest = max(self._slowest, call.seconds)
                self._longest_reply = max(self._longest_reply, call.completion_tokens)
