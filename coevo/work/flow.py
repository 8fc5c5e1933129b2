"""Running work side by side, where some of it may come back unusable."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

from coevo.domain.errors import Unusable

T = TypeVar("T")
U = TypeVar("U")


async def or_none(work: Awaitable[T]) -> T | None:
    try:
        return await work
    except Unusable:
        return None


def together(works: Iterable[Awaitable[T]]) -> Awaitable[list[T]]:
    """All at once, results in order. An unusable one is raised only after all have ended, so none lands late."""
    # Started here, not when awaited: by then a nested generator's loop variable would have moved on.
    return _gathered([asyncio.ensure_future(work) for work in works])


async def _gathered(tasks: list[asyncio.Future[T]]) -> list[T]:
    try:
        return list(await asyncio.gather(*tasks))
    except Unusable:
        errors = [r for r in await asyncio.gather(*tasks, return_exceptions=True) if isinstance(r, BaseException)]
        raise min(errors, key=lambda error: isinstance(error, Unusable)) from None
    finally:
        for task in tasks:
            task.cancel()


async def both(first: Awaitable[T], second: Awaitable[U]) -> tuple[T, U]:
    results: list[Any] = await together([first, second])
    return results[0], results[1]
