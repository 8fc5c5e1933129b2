"""Two sides measured on the same questions. A failure is missing data, never a score."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from coevo.domain.rubric import Rollout
from coevo.domain.text import length


@dataclass(frozen=True)
class Pair:
    group: Hashable  # pairs of one group are not independent
    before: float | None
    after: float | None


class Paired:
    def __init__(self, pairs: Iterable[Pair]) -> None:
        self.pairs = list(pairs)
        self.complete = [
            (p.group, p.before, p.after) for p in self.pairs if p.before is not None and p.after is not None
        ]
        self.excess_failures = abs(sum((p.before is None) - (p.after is None) for p in self.pairs))

    @property
    def coverage(self) -> float:
        return len(self.complete) / len(self.pairs) if self.pairs else 0.0

    @property
    def before(self) -> float:
        return fmean(before for _, before, _ in self.complete)

    @property
    def after(self) -> float:
        return fmean(after for _, _, after in self.complete)

    @property
    def gain(self) -> float:
        return self.after - self.before

    def by_group(self) -> list[list[float]]:
        groups = defaultdict(list)
        for group, before, after in self.complete:
            groups[group].append(round(after - before, 12))  # so that equal scores tie exactly
        return list(groups.values())

    def cautious(self) -> "Paired":
        """Where one side failed more often, what went missing may be the worst cases. A win must survive that."""
        worst = min(0.0, *(after - before for _, before, after in self.complete))
        return Paired([*self.pairs, *(Pair(("missing", n), 0.0, worst) for n in range(self.excess_failures))])

    def undecidable(self, min_coverage: float) -> str:
        """Why these pairs can decide nothing, or an empty string."""
        if not self.complete or self.coverage < min_coverage:
            return f"only {len(self.complete)} of {len(self.pairs)} were scored on both sides"
        if self.excess_failures > max(1, len(self.pairs) / 10):
            return f"one side failed {self.excess_failures} times more than the other"
        return ""

    def numbers(self) -> dict[str, float]:
        means = {"before": self.before, "after": self.after, "gain": self.gain} if self.complete else {}
        return means | {"paired": len(self.complete), "total": len(self.pairs)}


def pair_scores(before: Sequence[Rollout], after: Sequence[Rollout], groups: Sequence[Hashable] = ()) -> Paired:
    rows = zip(groups or range(len(before)), before, after, strict=True)
    return Paired(Pair(group, old.score, new.score) for group, old, new in rows)


def mean_lengths(before: Sequence[Rollout], after: Sequence[Rollout]) -> tuple[float, float]:
    both = [(old.answer, new.answer) for old, new in zip(before, after, strict=True) if old.reply and new.reply]
    if not both:
        return 0.0, 0.0
    return fmean(length(old) for old, _ in both), fmean(length(new) for _, new in both)


def growth(before: Sequence[Rollout], after: Sequence[Rollout]) -> float:
    """How many times longer the answers became."""
    old, new = mean_lengths(before, after)
    return max(new, 1.0) / max(old, 1.0)
