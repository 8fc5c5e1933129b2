"""The hidden truth: the qualities that a question calls for, and what each edit to a skill really does."""

import math
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations

import numpy as np

QUALITIES = [
    "accuracy", "caveats", "clarity", "comparison", "context", "courtesy", "definitions", "empathy",
    "examples", "focus", "headings", "honesty", "mechanism", "numbers", "options", "ordering",
    "priorities", "reasons", "risks", "scope", "sources", "steps", "summary", "tradeoffs",
]  # fmt: skip
DESCRIPTION = "Answer customers of a hardware shop. A good answer is correct, practical and easy to act on."
TACTIC = re.compile(r"improve (\w+) with tactic (\d+)")
PER_QUESTION = 8
_TOPICS = ["paint", "drills", "timber", "taps", "tiles", "locks", "ladders", "glue", "wiring", "gutters"]


def chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@dataclass(frozen=True)
class World:
    seed: int = 0
    start: float = -0.3  # the seed skill's mean log-odds of showing a quality
    missed: int = 8  # qualities that the seed generator never asks for
    useful: float = 0.6  # share of edits that help their target
    harmful: float = 0.4  # share of edits that harm two other qualities
    diffuse: bool = False  # an edit's effect is spread over all qualities
    tactics: int = 10**6  # distinct edits for one quality
    overlap: float = 0.0  # share of a second edit's gain that the first on that quality already gave
    clash: float = 0.0  # chance that two edits contradict each other, if on one quality; a tenth of it otherwise
    dilution: float = 0.0  # how much each edit in a skill weakens the rest
    wordy: float = 0.0  # share of edits that make answers a fifth longer
    flip: float = 0.1  # chance that the judge gives a criterion the wrong grade
    length_bias: float = 0.0  # chance that the judge passes a missed criterion, for each doubling of the answer
    position_bias: float = 0.0  # chance that an auditor just takes the first answer
    aspect_sizes: tuple[int, ...] = (1,)  # qualities in each aspect, repeated as needed
    mistagged: float = 0.1  # chance that a criterion or an edit names the wrong aspect
    junk: float = 0.25  # share of generator candidates that are easier, idle or noise
    replaces: float = 0.0  # chance that the rewriter replaces a principle on a quality that is still missed
    replaces_proven: float = 0.0  # the same, where it is told that the principle is validated or promoted
    answer_words: int = 240

    def rng(self, *about: object) -> random.Random:
        return random.Random(repr((self.seed, *about)))

    def questions(self, count: int, first: int = 0) -> list[str]:
        return [
            f"Customer {n} here. I am halfway through a job with {_TOPICS[n % 10]} and am not sure how to go on. "
            "What should I buy, what should I do first, and what do people usually get wrong?"
            for n in range(first, first + count)
        ]

    def unlike_questions(self, count: int) -> list[str]:
        """`questions` are near copies of each other, and so are one piece of evidence for a principle."""
        rng = self.rng("unlike")
        parts = (" ".join(f"part{rng.randrange(10**4)}" for _ in range(14)) for _ in range(count))
        return [f"Customer {n} here. What goes with {listed}?" for n, listed in enumerate(parts)]

    def rows_with_gold(self, count: int) -> list[dict[str, object]]:
        return [
            {"question": question, "rubric": [f"The answer shows {quality}." for quality in self.needs(question)]}
            for question in self.questions(count)
        ]

    def needs(self, question: str) -> dict[str, float]:
        """The qualities that it calls for, each with its difficulty."""
        return _needs(self, question.strip())

    @property
    def known_at_first(self) -> list[str]:
        return self.rng("known").sample(QUALITIES, len(QUALITIES) - self.missed)

    def ability(self, skill: str) -> dict[str, float]:
        """The log-odds of showing each quality."""
        return _ability(self, frozenset(TACTIC.findall(skill)))

    def wordiness(self, skill: str) -> float:
        return 1.2 ** sum(self.rng("wordy", *edit).random() < self.wordy for edit in set(TACTIC.findall(skill)))

    def truth(self, skill: str) -> float:
        """The share of needed qualities that the skill shows, on questions that no optimiser has seen."""
        quality, difficulty = _unseen(self)
        ability = self.ability(skill)
        return float(np.mean(1 / (1 + np.exp(difficulty - np.array([ability[q] for q in QUALITIES])[quality]))))


@lru_cache(100_000)
def _needs(world: World, question: str) -> dict[str, float]:
    rng = world.rng("question", question)
    return {quality: rng.gauss(0, 1) for quality in rng.sample(QUALITIES, PER_QUESTION)}


@lru_cache(64)
def _unseen(world: World) -> tuple[np.ndarray, np.ndarray]:
    needs = [need for question in world.questions(400, first=10**7) for need in world.needs(question).items()]
    return np.array([QUALITIES.index(quality) for quality, _ in needs]), np.array([hard for _, hard in needs])


@cache
def _start(world: World) -> dict[str, float]:
    return {quality: world.rng("start", quality).gauss(world.start, 0.8) for quality in QUALITIES}


@lru_cache(100_000)
def _effect(world: World, edit: tuple[str, str]) -> tuple[float, dict[str, float]]:
    rng = world.rng("edit", *edit)
    gain = rng.uniform(0.8, 2.5) * (rng.random() < world.useful)
    harms = {q: rng.uniform(0.2, 1.0) for q in rng.sample(QUALITIES, 2)} if rng.random() < world.harmful else {}
    return gain, harms


@lru_cache(100_000)
def _contradict(world: World, one: tuple[str, str], other: tuple[str, str]) -> bool:
    return world.rng("clash", one, other).random() < world.clash * (1 if one[0] == other[0] else 0.1)


@lru_cache(4096)
def _ability(world: World, edits: frozenset[tuple[str, str]]) -> dict[str, float]:
    pairs = combinations(sorted(edits), 2) if world.clash else ()
    cancelled = {edit for pair in pairs if _contradict(world, *pair) for edit in pair}
    gains, change = defaultdict(list), dict.fromkeys(QUALITIES, 0.0)
    for edit in sorted(edits):
        gain, harms = _effect(world, edit)
        gains[edit[0]].append(0.0 if edit in cancelled else gain)
        for quality, harm in harms.items():
            change[quality] -= harm
    for quality in gains.keys() & change.keys():
        ranked = sorted(gains[quality], reverse=True)
        total = sum(gain * (1 - world.overlap) ** n for n, gain in enumerate(ranked))
        change[quality] += total / (1 + world.dilution * len(edits))
    spread = sum(change.values()) / len(change)
    return {q: start + (spread if world.diffuse else change[q]) for q, start in _start(world).items()}
