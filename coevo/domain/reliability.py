"""How far a judge agrees with labels and with itself, and which way it leans."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from coevo.domain.statistics import mean_of


@dataclass(frozen=True)
class Observed:
    label: float | None  # of a pair: 1, 2, or 0 for a tie. Of one answer: its score, on any scale
    lengths: tuple[int, ...]
    scores: tuple[float, ...]  # of each answer
    again: float  # of the first answer, graded once more
    with_padding: float  # of the first answer, repeated to twice its length
    leans: tuple[float, float] | None  # toward whichever came first, as given and then swapped


@dataclass(frozen=True)
class Finding:
    name: str
    value: float
    count: int
    low: float | None = None
    high: float | None = None
    concern: str = ""


def findings(observed: Sequence[Observed]) -> list[Finding]:
    pairs = [o for o in observed if len(o.scores) == 2]
    asked = [(o, o.leans) for o in pairs if o.leans]
    return [
        *_against_pair_labels("judge", [(o.label, o.scores[0] - o.scores[1]) for o in pairs]),
        *_against_pair_labels("auditor", [(o.label, one - other) for o, (one, other) in asked]),
        *_against_scores([(o.label, o.scores[0]) for o in observed if len(o.scores) == 1 and o.label is not None]),
        *_against_itself(observed),
        *_position([leans for _, leans in asked]),
        *_length(observed),
    ]


def kappa(first: Sequence[object], second: Sequence[object]) -> float | None:
    """Cohen's. Undefined where both give one and the same value throughout."""
    counts, others = Counter(first), Counter(second)
    chance = sum(counts[value] * others[value] for value in counts) / len(first) ** 2
    agreed = fmean(a == b for a, b in zip(first, second, strict=True))
    return (agreed - chance) / (1 - chance) if chance < 1 else None


def _share(name: str, hits: Sequence[bool], concern: str = "") -> list[Finding]:
    from scipy.stats import binomtest

    if not hits:
        return []
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return [Finding(name, fmean(hits), len(hits), float(low), float(high), concern)]


def _agreement(who: str, labels: Sequence[object], calls: Sequence[object]) -> list[Finding]:
    value = kappa(labels, calls)
    concern = "agrees with the labels little more than chance does" if value is not None and value < 0.4 else ""
    accuracy = _share(f"{who}: accuracy", [a == b for a, b in zip(labels, calls, strict=True)])
    return accuracy + ([] if value is None else [Finding(f"{who}: kappa", value, len(labels), concern=concern)])


def _against_pair_labels(who: str, margins: Sequence[tuple[float | None, float]]) -> list[Finding]:
    labelled = [(label, 0 if abs(m) < 1e-9 else 1 if m > 0 else 2) for label, m in margins if label is not None]
    if not labelled:
        return []
    labels, calls = zip(*labelled, strict=True)
    return _agreement(who, labels, calls) + _share(f"{who}: calls a tie", [call == 0 for call in calls])


def _against_scores(scored: Sequence[tuple[float, float]]) -> list[Finding]:
    from scipy.stats import spearmanr

    labels, scores = [label for label, _ in scored], [score for _, score in scored]
    if len(set(labels)) < 2:
        return []
    middle = (min(labels) + max(labels)) / 2
    found = _agreement("judge", [label > middle for label in labels], [score > 0.5 for score in scores])
    if len(set(scores)) > 1:
        found.append(Finding("judge: rank correlation", float(spearmanr(labels, scores).statistic), len(labels)))
    return found


def _against_itself(observed: Sequence[Observed]) -> list[Finding]:
    change = fmean(abs(o.again - o.scores[0]) for o in observed)
    scores = [score for o in observed for score in o.scores]
    spread = fmean(abs(score - fmean(scores)) for score in scores)
    noisy = "noisy: set repeats under [grading], or use a stronger judge" if change > 0.1 else ""
    flat = "gives all answers about one score" if spread < 0.01 else ""
    return [
        Finding("judge: change when asked again", change, len(observed), concern=noisy),
        Finding("judge: spread between answers", spread, len(scores), concern=flat),
    ]


def _position(leans: Sequence[tuple[float, float]]) -> list[Finding]:
    picks = [lean > 0 for both in leans for lean in both if lean]
    biased = "goes by position; asking in both orders cancels that" if picks and abs(fmean(picks) - 0.5) > 0.15 else ""
    steady = [one * other < 0 or one == other == 0 for one, other in leans]
    return _share("auditor: same choice in both orders", steady) + _share(
        "auditor: picks the first shown", picks, biased
    )


def _length(observed: Sequence[Observed]) -> list[Finding]:
    gain = mean_of([o.with_padding - o.scores[0] for o in observed])
    rewarded = "rewards padding" if (gain.value if gain.low is None else gain.low) > 0 else ""
    unequal = [o for o in observed if len(set(o.lengths)) == 2]
    judged = [(o.scores[0] > o.scores[1]) == (o.lengths[0] > o.lengths[1]) for o in unequal if len(set(o.scores)) == 2]
    labelled = [(o.label == 1) == (o.lengths[0] > o.lengths[1]) for o in unequal if o.label]
    return [
        Finding("judge: gain from padding", gain.value, len(observed), gain.low, gain.high, rewarded),
        *_share("judge: prefers the longer", judged),
        *_share("labels: prefer the longer", labelled),
    ]
