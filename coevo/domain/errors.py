"""Every way in which coevo gives up. A message names the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class CoevoError(Exception):
    """Something failed that waiting will not mend."""

    exit_status = 1
    result: Any = None  # the run so far, if one had begun


class InputError(CoevoError):
    """Bad input or configuration, found before anything was spent."""

    exit_status = 2


class Stopped(CoevoError):
    """The job cannot go on now. Nothing is lost, and it can be resumed."""

    exit_status = 3


class Unusable(Exception):
    """One reply or result cannot be used. It becomes missing data, never a score."""


class TooLong(Unusable):
    """The request did not fit the model's context window."""


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(known)
    spelled = {each.lower(): each for each in names}
    close = get_close_matches(name.lower(), spelled, n=1)
    return f"Did you mean '{spelled[close[0]]}'?" if close else f"Choose from: {', '.join(names)}."
