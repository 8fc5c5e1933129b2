"""How hard one server is pushed: the user's rate limits, and a concurrency that follows its 429s."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiolimiter import AsyncLimiter

from coevo.domain.task import Model


class Throttle:
    def __init__(self, model: Model, concurrency: int) -> None:
        self._most = concurrency
        self._limit = float(concurrency)
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._backed_off_at = 0.0
        # Requests are spaced evenly, since providers enforce a minute's limit over shorter spans.
        self._requests = model.requests_per_minute and AsyncLimiter(1, 60 / model.requests_per_minute)
        self._tokens = model.tokens_per_minute and AsyncLimiter(model.tokens_per_minute / 60, 1)

    @asynccontextmanager
    async def slot(self, tokens: int) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
            await self._pace(tokens)
            yield
        finally:
            if not turn.cancelled():
                self._active -= 1
                self._admit()

    def recover(self) -> None:
        self._limit = min(self._most, self._limit + 0.2)

    def back_off(self, sent_at: float) -> None:
        """Once for a burst: calls sent before the last cut say nothing about the new limit."""
        if sent_at > self._backed_off_at:
            # From what was really in flight, yet one refusal in a quiet moment must not cost everything.
            self._limit = max(1.0, 0.7 * min(self._limit, max(self._active + 1, self._limit / 2)))
            self._backed_off_at = time.monotonic()

    def _admit(self) -> None:
        while self._waiting and self._active < int(self._limit):
            if not (turn := self._waiting.popleft()).cancelled():
                self._active += 1
                turn.set_result(None)

    async def _pace(self, tokens: float) -> None:
        while self._tokens and tokens > 0:
            await self._tokens.acquire(min(tokens, self._tokens.max_rate))
            tokens -= self._tokens.max_rate
        if self._requests:
            await self._requests.acquire()
