"""What extraction adds to a report: F1 over all the texts, and a veto on gains that leave it behind."""

from collections.abc import Sequence

from coevo.domain.question import Example
from coevo.domain.report import Change, Objection
from coevo.domain.rubric import Rollout
from coevo.extraction.events import read_labels, read_reply
from coevo.extraction.f1 import NAMES, f1_scores, mean_f1
from coevo.extraction.schema import Schema

_NO_BETTER_F1 = Objection(
    "the score rose, but the mean F1 over all the texts did not",
    "The gain is in format or restraint alone. Try more steps, a stronger rewriter, or more texts that have events.",
)


def f1_changes(
    schema: Schema, examples: Sequence[Example], before: Sequence[Rollout], after: Sequence[Rollout]
) -> tuple[Change, ...]:
    """The mean first, on the texts that both sides answered."""
    rows = [row for row in zip(examples, before, after, strict=True) if row[1].marks and row[2].marks]
    labels = [read_labels(example.reference, schema) for example, _, _ in rows]
    old, new = (
        f1_scores(zip((read_reply(r.answer, schema).events or () for r in side), labels, strict=True))
        for side in ([row[1] for row in rows], [row[2] for row in rows])
    )
    each = (Change(name, old.get(name, 0.0), new.get(name, 0.0), len(rows)) for name in NAMES if name in old | new)
    return (Change("mean", mean_f1(old), mean_f1(new), len(rows)), *each) if rows else ()


def veto(f1: Sequence[Change]) -> Objection | None:
    """Where most texts have no event, extracting nothing has a fine mean score, and an F1 of zero."""
    return _NO_BETTER_F1 if f1 and f1[0].after <= f1[0].before else None
