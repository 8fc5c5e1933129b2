"""Each edit's effect, from rollouts that many edits shared.

A question is answered twice: with half of the edits on trial, and with the other half. A Bayesian regression
explains each criterion's difference by two numbers for each edit: its effect on every criterion, and a further
one on the aspects that it aims at. What the average edit is worth, and how much edits vary, is learned as well.
"""

import math
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from coevo.domain.paired import Pair, Paired
from coevo.domain.rubric import Rollout, score
from coevo.domain.statistics import beats_a_coin
from coevo.domain.text import length

Array = NDArray[np.float64]

# The sizes that effects and noise may have, each with its prior odds. The data weigh them.
_SPREAD_SIZES = {0.004: 1.0, 0.012: 2.0, 0.04: 0.7, 0.15: 0.3}
_AIMED_SIZES = {0.04: 1.0, 0.12: 2.0, 0.35: 1.0}
_NOISE_SHARES = {0.95: 1.0, 0.3: 0.1}  # of the differences' mean square
_LEAST_NOISE = 1e-4
_Z_95 = 1.96
_BLAS = ThreadpoolController()


@dataclass(frozen=True)
class Contrast:
    """One question, answered with some of the edits and with the rest."""

    signs: Mapping[int, int]  # by edit: 1 if it was in `one`, -1 if in `other`
    one: Rollout
    other: Rollout

    @property
    def scored(self) -> bool:
        return bool(self.one.marks and self.other.marks)

    def seen_as(self, view: Callable[[Rollout], Rollout]) -> "Contrast":
        one, other = view(self.one), view(self.other)
        return self if one is self.one and other is self.other else Contrast(self.signs, one, other)

    @cached_property
    def growth(self) -> float:
        """In doublings."""
        return math.log2(max(1, length(self.one.answer)) / max(1, length(self.other.answer)))


@dataclass(frozen=True)
class Effect:
    mean: float = 0.0  # on the score
    error: float = 1.0
    questions: int = 0
    growth: float = 0.0  # of the answers, in doublings

    @classmethod
    def within(cls, low: float, high: float) -> "Effect":
        return cls((low + high) / 2, (high - low) / (2 * _Z_95))

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean - _Z_95 * self.error, self.mean + _Z_95 * self.error


def halves(edits: Sequence[int], questions: int, seed: str) -> list[dict[int, int]]:
    """For each question, the side that each edit is on: columns of a Hadamard matrix, so that no two are confounded."""
    rng, size = random.Random(seed), 1 << (max(len(edits), questions) - 1).bit_length()
    columns = [(column, rng.choice([-1, 1])) for column in rng.sample(range(size), len(edits))]
    return [
        {edit: flip * (-1) ** (row & column).bit_count() for edit, (column, flip) in zip(edits, columns, strict=True)}
        for row in rng.sample(range(size), questions)
    ]


def excess(contrasts: Sequence[Contrast], edit: int, happens: Callable[[Rollout], bool], errors: float) -> int:
    """How much more often something happens with an edit than without, if by more than so many standard errors."""
    changes = [c.signs[edit] * (happens(c.one) - happens(c.other)) for c in contrasts if edit in c.signs]
    return sum(changes) if beats_a_coin(changes.count(1), changes.count(-1), errors) else 0


def with_and_without(contrasts: Sequence[Contrast], edit: int, aims: Collection[str]) -> Paired:
    """On the criteria that it aims at, since the others mostly show its fellow edits; failing any, on the score."""
    sides = [(c.other, c.one)[:: c.signs[edit]] for c in contrasts if edit in c.signs and c.scored]

    def aimed(rollout: Rollout) -> float | None:
        grades = [g for g in rollout.grades if g.criterion.aspect in aims and g.criterion.aspect != "other"]
        return score(grades) if grades else None

    found = Paired(Pair(without.question.id, aimed(without), aimed(having)) for without, having in sides)
    return found if found.complete else Paired(Pair(old.question.id, old.score, new.score) for old, new in sides)


def estimate(contrasts: Sequence[Contrast], aims: Mapping[int, Collection[str]]) -> tuple[dict[int, Effect], Effect]:
    """The effect of each edit that was tried, and what to expect of an untried one."""
    contrasts = [contrast for contrast in contrasts if contrast.scored]
    edits = sorted({edit for contrast in contrasts for edit in contrast.signs})
    if not edits:
        return {}, Effect()
    signs = np.array([[contrast.signs.get(edit, 0) for edit in edits] for contrast in contrasts], dtype=float)
    with _BLAS.limit(limits=1):  # on matrices this small, more threads only spin
        return _effects(contrasts, edits, signs, aims)


def _effects(
    contrasts: Sequence[Contrast], edits: list[int], signs: Array, aims: Mapping[int, Collection[str]]
) -> tuple[dict[int, Effect], Effect]:
    shares, regression = _regression(contrasts, signs, [aims[edit] for edit in edits])
    tried = np.abs(signs).sum(0)
    share = (shares * np.abs(signs)).sum(0) / tried
    share = np.append(share, share.mean())  # the last is an untried edit's
    means, errors = _posterior(*regression, totals=np.hstack([np.eye(len(share)), np.diag(share)]))
    growths = _growths(signs, np.array([contrast.growth for contrast in contrasts]))
    effects = zip(edits, means.tolist(), errors.tolist(), tried.tolist(), growths.tolist(), strict=False)
    found = {edit: Effect(mean, error, int(count), growth) for edit, mean, error, count, growth in effects}
    return found, Effect(float(means[-1]), float(errors[-1]))


def _regression(
    contrasts: Sequence[Contrast], signs: Array, aims: Sequence[Collection[str]]
) -> tuple[Array, tuple[Array, Array]]:
    """Each aim's share of each rubric; and the rows to fit, scaled to noise of about one."""
    rows = [(n, a, b) for n, c in enumerate(contrasts) for a, b in zip(c.one.grades, c.other.grades, strict=True)]
    question = np.array([n for n, _, _ in rows])
    change = np.array([a.value - b.value for _, a, b in rows])
    aimed_at = {name: [name in aim for aim in aims] for name in {a.criterion.aspect for _, a, _ in rows}}
    aimed = np.array([aimed_at[a.criterion.aspect] for _, a, _ in rows], dtype=float)
    weights = (question == np.arange(len(contrasts))[:, None]) * np.array([a.criterion.weight for _, a, _ in rows])
    weights = weights / weights.sum(1, keepdims=True)
    shares, score_change = weights @ aimed, weights @ change

    def block(spread: Array, aim: Array, y: Array) -> tuple[Array, Array]:
        untried, noise = np.zeros((len(y), 1)), math.sqrt(np.mean(y**2) + _LEAST_NOISE)
        return np.hstack([spread, untried, aim, untried]) / noise, y / noise

    # An answer's luck moves all its criteria together, so the score and the criteria around it are fitted apart.
    between = block(signs, signs * shares, score_change)
    within = block(0 * aimed, signs[question] * (aimed - shares[question]), change - score_change[question])
    return shares, (np.vstack([between[0], within[0]]), np.append(between[1], within[1]))


def _posterior(design: Array, y: Array, totals: Array) -> tuple[Array, Array]:
    """The mean and the standard error of `totals` @ coefficients, averaged over the sizes that effects may have."""
    count, rows = len(totals), int(np.count_nonzero(y))
    gram, pull = design.T @ design, design.T @ y
    around_the_average = np.eye(count) - 1 / (count + 1)  # the inverse of I + 11'
    evidence, means, variances = [], [], []
    for (spread, a), (aim, b), (noise, c) in product(
        _SPREAD_SIZES.items(), _AIMED_SIZES.items(), _NOISE_SHARES.items()
    ):
        precision = gram / noise + np.kron(np.diag([spread**-2, aim**-2]), around_the_average)
        root = np.linalg.cholesky(precision)
        whitened = np.linalg.solve(root, np.column_stack([pull / noise, totals.T]))
        fit, loadings = whitened[:, 0], whitened[:, 1:]
        complexity = np.log(root.diagonal()).sum() + count * math.log(spread * aim)
        misfit = (y @ y / noise - fit @ fit + max(rows, float(y @ y)) * math.log(noise)) / 2
        evidence.append(math.log(a * b * c) - complexity - misfit)
        means.append(fit @ loadings)
        variances.append((loadings**2).sum(0))
    odds = np.exp(np.array(evidence) - max(evidence))
    mean = np.average(means, 0, odds)
    return mean, np.sqrt(np.average(np.array(variances) + (np.array(means) - mean) ** 2, 0, odds))


def _growths(signs: Array, doublings: Array) -> Array:
    """Ridge regression, for edits that change an answer's length by about a fifth."""
    ridge = (np.mean(doublings**2) + _LEAST_NOISE) / 0.25**2
    return np.asarray(np.linalg.solve(signs.T @ signs + ridge * np.eye(signs.shape[1]), signs.T @ doublings), float)
