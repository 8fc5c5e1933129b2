"""Intervals and tests on paired scores. scipy is imported late, as most commands never need it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev
from typing import Literal

from coevo.domain.paired import Paired

Verdict = Literal["improved", "no-evidence", "worse"]

ALPHA = 0.05
DRAWS = 10_000
TYPICAL_SPREAD = 0.25  # the standard deviation of paired differences, assumed until it is measured
MISSING = "too much is missing"
SURVIVORS = "the gain could come from the questions that only one side failed on"
_POWER = NormalDist().inv_cdf(0.8)


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    reason: str
    paired: int
    total: int
    confidence: float = 1 - ALPHA
    before: float | None = None
    after: float | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None  # Wilcoxon's, one-sided, in the direction of the gain
    spread: float | None = None
    smallest_effect: float | None = None


def alpha_at(look: int) -> float:
    """Each new look at a test split gets half the last one's allowance, so false wins total 5% at most."""
    return ALPHA / 2.0 ** (look - 1)


def beats_a_coin(wins: int, losses: int, errors: float = 1) -> bool:
    """Whether the wins lead by more than so many of a fair coin's standard errors."""
    return wins - losses > errors * math.sqrt(wins + losses)


def compare(scores: Paired, min_coverage: float, alpha: float = ALPHA) -> Comparison:
    counts = len(scores.complete), len(scores.pairs), 1 - alpha
    if not scores.complete:
        return Comparison("no-evidence", scores.undecidable(min_coverage), *counts)
    low, high, p_value = _interval_and_test(scores, alpha)
    groups = scores.by_group()
    spread = stdev(map(fmean, groups)) if len(groups) > 1 else None
    smallest = smallest_effect(len(groups), spread, alpha) if spread else None
    verdict, reason = _verdict(scores, (low, high, p_value), min_coverage, alpha)
    return Comparison(
        verdict, reason, *counts, scores.before, scores.after, scores.gain, low, high, p_value, spread, smallest
    )


def _verdict(
    scores: Paired, found: tuple[float, float, float], min_coverage: float, alpha: float
) -> tuple[Verdict, str]:
    low, high, p_value = found
    if why := scores.undecidable(min_coverage):
        return "no-evidence", f"{MISSING}: {why}"
    if low <= 0 <= high:
        return "no-evidence", "the interval includes zero"
    if p_value > alpha / 2:
        return "no-evidence", "the interval excludes zero, but Wilcoxon's test does not agree"
    if high < 0:
        return "worse", "the interval is below zero and Wilcoxon's test agrees"
    if scores.excess_failures:
        low, _, p_value = _interval_and_test(scores.cautious(), alpha)
        if low <= 0 or p_value > alpha / 2:
            return "no-evidence", SURVIVORS
    return "improved", "the interval is above zero and Wilcoxon's test agrees"


def _interval_and_test(scores: Paired, alpha: float) -> tuple[float, float, float]:
    import numpy as np
    from scipy import stats

    groups = scores.by_group()
    totals, sizes = np.array([sum(g) for g in groups]), np.array([len(g) for g in groups])
    means = totals / sizes
    if len(groups) < 2:
        return -1.0, 1.0, 1.0
    if not means.any():
        return 0.0, 0.0, 1.0
    interval = stats.bootstrap(
        (totals, sizes),
        lambda totals, sizes, axis: totals.sum(axis) / sizes.sum(axis),
        paired=True,
        n_resamples=DRAWS,
        batch=1000,
        confidence_level=1 - alpha,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    test = stats.wilcoxon(means[means != 0], alternative="greater" if scores.gain > 0 else "less")
    return float(interval.low), float(interval.high), float(test.pvalue)


def smallest_effect(questions: int, spread: float = TYPICAL_SPREAD, alpha: float = ALPHA) -> float:
    """The gain that this many independent questions would show four times in five."""
    return (_t(1 - alpha / 2, max(questions, 2)) + _POWER) * spread / math.sqrt(questions)


def questions_needed(effect: float, spread: float = TYPICAL_SPREAD, alpha: float = ALPHA) -> int:
    return math.ceil(((NormalDist().inv_cdf(1 - alpha / 2) + _POWER) * spread / effect) ** 2) + 2


def noise_margin(scores: Paired) -> float:
    """The gain that chance alone exceeds one time in twenty."""
    means = [fmean(group) for group in scores.by_group()]
    return _t(0.95, len(means)) * stdev(means) / math.sqrt(len(means)) if len(means) > 1 else math.inf


@dataclass(frozen=True)
class Mean:
    value: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None  # two-sided, against zero


def mean_of(values: Sequence[float]) -> Mean:
    """With Student's interval: the values are few, one for each run."""
    from scipy import stats

    if len(values) < 2 or stdev(values) < 1e-12:
        return Mean(fmean(values))
    test = stats.ttest_1samp(values, 0.0)
    low, high = test.confidence_interval(1 - ALPHA)
    return Mean(fmean(values), float(low), float(high), float(test.pvalue))


def holm(p_values: Sequence[float]) -> list[float]:
    ranked = sorted(p_values)
    steps = [p * (len(ranked) - rank) for rank, p in enumerate(ranked)]
    return [min(1.0, max(steps[: ranked.index(p) + 1])) for p in p_values]


def _t(quantile: float, count: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, quantile))
