"""The judge of an extraction: six rewards, each an aspect with its own feedback."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

from coevo.checks import Check
from coevo.domain.rubric import Case, Criterion
from coevo.domain.text import brief, likeness, words
from coevo.extraction.events import Event, read_labels, read_reply
from coevo.extraction.f1 import f1_scores, mean_f1, squeezed
from coevo.extraction.schema import Schema

Reward = tuple[float, str]

_DEMANDS = {
    "format": "The reply is one JSON list that uses only the listed event types and roles.",
    "accuracy": "Each event has the right type and trigger, and each span the right role.",
    "grounding": "Every trigger and span is copied word for word from the text.",
    "over-generation": "The reply leaves out events and roles that the text does not state.",
    "coverage": "The reply gives every event and fills every role that the text states.",
    "boundaries": "Each span has just the words that fill its role, no more and no fewer.",
}
# Accuracy is half of the score, since an answer can all but meet the other five with every type and role wrong.
RUBRIC = tuple(
    Criterion(name, text, 5 if name == "accuracy" else 1, name, vital=name == "coverage", pass_mark=1)
    for name, text in _DEMANDS.items()
)
_LEAST_OVERLAP = 0.2  # for a span to stand for a labelled one
_NEARLY = 0.85  # the most that a span earns if it is not exact
_MOST_NAMED = 8


@dataclass(frozen=True, eq=False)
class _Span:
    role: str
    text: str
    type: str

    def __str__(self) -> str:
        return f"{self.role} '{brief(self.text, 100)}'"


def judge(schema: Schema) -> Check:
    def test(case: Case) -> list[Reward]:
        return rewards(case.question, case.answer, read_labels(case.reference, schema), schema)

    spec = {"use": "extraction", "schema": asdict(schema)}
    return Check("The events match the labels.", spec, test, needs_reference=True, rubric=RUBRIC)


def rewards(text: str, reply: str, labels: Sequence[Event], schema: Schema) -> list[Reward]:
    """In the order of RUBRIC."""
    reading = read_reply(reply, schema)
    form = float(not reading.faults), "; ".join(reading.faults[:_MOST_NAMED]) or "well formed"
    given, labelled = _spans(reading.events or ()), _spans(labels)
    if reading.events is None or (labels and not given):  # or silence would earn grounding, restraint and boundaries
        nothing = f"nothing was extracted; the labels have {_named(labels)}"
        missed = f"missed: {_listed(labelled)}" if labels else nothing
        return [form, *((0.0, missed if name == "coverage" else nothing) for name in list(_DEMANDS)[1:])]
    pairs = _paired(given, labelled)
    paired = {span for pair in pairs for span in pair[:2]}
    sources = [squeezed(text), *(squeezed(span.text) for span in labelled)]  # a label may respell its text
    ungrounded = [span for span in given if not span.text or all(squeezed(span.text) not in s for s in sources)]
    return [
        form,
        _accuracy(reading.events, labels, pairs),
        _share_without(ungrounded, given, "not in the text"),
        _share_without([span for span in given if span not in paired], given, "not labelled"),
        _share_without([span for span in labelled if span not in paired], labelled, "missed"),
        _boundaries(pairs) if pairs or not given else (0.0, "no span overlaps a labelled one"),
    ]


def _accuracy(given: Sequence[Event], labels: Sequence[Event], pairs: list[tuple[_Span, _Span, float]]) -> Reward:
    mixed_up = _listed(f"{mine} is labelled {theirs.role}" for mine, theirs, _ in pairs if mine.role != theirs.role)
    events = (
        "the types and triggers are right" if _named(given) == _named(labels) else f"the labels have {_named(labels)}"
    )
    return mean_f1(f1_scores([(given, labels)])), "; ".join(filter(None, [events, mixed_up]))


def _named(events: Sequence[Event]) -> str:
    return _listed(sorted(f"{event.type} with the trigger '{brief(event.trigger)}'" for event in events)) or "no event"


def _share_without(faulty: list[_Span], spans: list[_Span], fault: str) -> Reward:
    return (1 - len(faulty) / len(spans), f"{fault}: {_listed(faulty)}") if faulty else (1.0, f"none {fault}")


def _boundaries(pairs: list[tuple[_Span, _Span, float]]) -> Reward:
    """An exact span earns 1, so that a loose one never scores above it."""
    loose = _listed(f"{mine} should be '{brief(theirs.text, 100)}'" for mine, theirs, overlap in pairs if overlap < 1)
    return fmean([overlap for _, _, overlap in pairs] or [1.0]), loose or "exact"


def _spans(events: Sequence[Event]) -> list[_Span]:
    return [_Span(role, text, event.type) for event in events for role, text in event.spans]


def _paired(given: list[_Span], labelled: list[_Span]) -> list[tuple[_Span, _Span, float]]:
    """One to one, the closest first; so a span cannot cover two labels, nor earn twice by being repeated."""
    rivals = [(mine, theirs, _overlap(mine.text, theirs.text)) for mine in given for theirs in labelled]
    rivals.sort(key=lambda pair: (-pair[2], pair[0].role != pair[1].role, pair[0].type != pair[1].type))
    pairs, taken = [], set[_Span]()
    for mine, theirs, overlap in rivals:
        if overlap >= _LEAST_OVERLAP and taken.isdisjoint((mine, theirs)):
            pairs.append((mine, theirs, overlap))
            taken |= {mine, theirs}
    return pairs


def _overlap(one: str, other: str) -> float:
    short, long = sorted(map(squeezed, (one, other)), key=len)
    if short in long:  # by characters, which serves languages that join a particle to its word
        return 1.0 if short == long else min(_NEARLY, len(short) / len(long))
    return min(_NEARLY, likeness(Counter(words(one)), Counter(words(other))))


def _listed(items: Iterable[object]) -> str:
    names = list(dict.fromkeys(map(str, items)))
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")
