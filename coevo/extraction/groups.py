"""Several samples of one text, set against each other."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, pstdev

from coevo.domain.rubric import Rollout

_NO_SPREAD = 1e-6


def advantages(rewards: Sequence[Sequence[float]]) -> list[float]:
    """Each reward is standardised within the group before they are summed, so that none drowns the others."""
    totals = [0.0] * len(rewards)
    for column in zip(*rewards, strict=True):
        if (spread := pstdev(column)) > _NO_SPREAD:
            totals = [total + (value - fmean(column)) / spread for total, value in zip(totals, column, strict=True)]
    return totals


def collapsed(rewards: Sequence[Sequence[float]]) -> bool:
    """Whether no sample stands out, so that the group shows no contrast."""
    return max(map(abs, advantages(rewards))) < _NO_SPREAD


def contrasted(group: Sequence[Rollout]) -> Rollout:
    """The worst sample, with the best beside it. Its grades stay raw."""
    scored = [rollout for rollout in group if rollout.marks]
    rewards = [[grade.value for grade in rollout.grades] for rollout in scored]
    if not scored or collapsed(rewards):
        return (scored or group)[0]  # a miss that every sample shares is still worth showing
    ranked = sorted(zip(advantages(rewards), scored, strict=True), key=lambda found: found[0])
    return replace(ranked[0][1], better=ranked[-1][1].answer)
