"""What a job tells whoever is watching."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Event:
    kind: Literal["notice", "warning", "stage", "accepted", "rejected", "spend"]
    message: str


Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a job that nobody watches."""
