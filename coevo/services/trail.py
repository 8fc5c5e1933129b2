"""Which calls a number came from, so that the viewer can show them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_trail: ContextVar[set[str] | None] = ContextVar("trail", default=None)


@contextmanager
def trail() -> Iterator[set[str]]:
    """Collects the journal keys of the calls made or replayed inside it, by the tasks that it starts too."""
    keys: set[str] = set()
    token = _trail.set(keys)
    try:
        yield keys
    finally:
        _trail.reset(token)
        note(*keys)


def note(*keys: str) -> None:
    if (found := _trail.get()) is not None:
        found.update(keys)
