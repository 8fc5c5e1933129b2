"""The hard caps on tokens and dollars. A call reserves its worst case before it is sent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from coevo.domain.errors import Stopped
from coevo.domain.task import Budget
from coevo.services.store.calls import Spend


def exceeded(budget: Budget, spend: Spend) -> str:
    """Which cap this spend would pass, or an empty string."""
    if budget.tokens is not None and spend.tokens > budget.tokens:
        return "tokens"
    return "usd" if budget.usd is not None and (spend.usd or 0.0) > budget.usd else ""


class Meter:
    def __init__(self, budget: Budget, spent: Spend) -> None:
        self.budget, self.spent = budget, spent
        self._held: list[Spend] = []
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reserving(self, worst: Spend) -> AsyncIterator[None]:
        while self.budget.capped and (cap := exceeded(self.budget, sum(self._held, self.spent + worst))):
            if not self._held:
                raise Stopped(
                    f"The next call could pass the cap of {getattr(self.budget, cap):,} {cap} ({self.spent} so far). "
                    f"Raise it with --{cap}."
                )
            self._released.clear()
            await self._released.wait()
        self._held.append(worst)
        try:
            yield
        finally:
            self._held.remove(worst)
            self._released.set()
