"""The six F1 scores of event extraction, for one text or pooled over many."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from coevo.extraction.events import Event

Units = Counter[tuple[str, ...]]
Extracted = tuple[Sequence[Event], Sequence[Event]]  # what was given for one text, and its labels

NAMES = "TI", "TC", "AI", "AC", "AI+", "AC+"


def squeezed(text: str) -> str:
    """Spans are compared so: '2 조 원' for '2조 원' is a habit of spelling, and no invention."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def f1_scores(texts: Iterable[Extracted]) -> dict[str, float]:
    """Without those on which both sides have nothing: a missing argument must not pass for a right one."""
    hits, totals = Counter[str](), Counter[str]()
    for given, labelled in texts:
        for name, mine, theirs in zip(NAMES, _units(given), _units(labelled), strict=True):
            hits[name] += (mine & theirs).total()
            totals[name] += mine.total() + theirs.total()
    return {name: 2 * hits[name] / totals[name] for name in NAMES if totals[name]}


def mean_f1(scores: dict[str, float]) -> float:
    return sum(scores.values()) / len(scores) if scores else 1.0


def _units(events: Sequence[Event]) -> list[Units]:
    """A trigger, then with its type; an argument of a type, then with its role; and those two with their trigger."""
    triggers = [(squeezed(event.trigger), event.type) for event in events]
    arguments: list[tuple[str, ...]] = [
        (trigger, kind, squeezed(span), role)
        for event, (trigger, kind) in zip(events, triggers, strict=True)
        for role, span in event.arguments
    ]
    cuts = slice(1, 3), slice(1, 4), slice(0, 3), slice(0, 4)
    return [Counter(t[:1] for t in triggers), Counter(triggers), *(Counter(a[cut] for a in arguments) for cut in cuts)]
