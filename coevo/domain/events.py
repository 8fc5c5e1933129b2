"""What a job tells whoever is watching."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Event:
    kind: Literal["notice", "warning", "stage", "accepted", "rejected", "spend", "progress"]
    message: str
    done: float | None = None  # of a progress event: the share of the run that is over


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a job that nobody watches."""
