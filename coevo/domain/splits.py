"""Four disjoint splits. Copies of a question and turns of a dialogue stay together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from coevo.domain.errors import InputError
from coevo.domain.question import Example, Label
from coevo.domain.task import SplitSizes
from coevo.domain.text import fingerprint, words

Split = Literal["train", "solver_validation", "generator_validation", "test"]

# Past these sizes a step only gets dearer.
CAPS: dict[Split, int] = {"test": 200, "generator_validation": 24, "solver_validation": 64, "train": 2000}
FEWEST_TO_DECIDE = 6  # five wins out of five still happen by chance once in 32
_FEWEST = FEWEST_TO_DECIDE + 6
_MOST_PROTECTED_FIRST: tuple[Label, ...] = ("test", "generator_validation", "solver_validation", "validation", "train")

Group = list[Example]


@dataclass(frozen=True)
class Placed:
    example: Example
    split: Split
    group: int


def split_examples(examples: Sequence[Example], sizes: SplitSizes, seed: int) -> list[Placed]:
    groups = independent_groups(examples, seed)
    pools: dict[Label | None, list[Group]] = defaultdict(list)
    for group in groups:
        labels = {example.split for example in group}
        pools[next((label for label in _MOST_PROTECTED_FIRST if label in labels), None)].append(group)
    validation = pools.pop("validation", [])
    cut = len(validation) * 3 // 7
    pools["generator_validation"] += validation[:cut]
    pools["solver_validation"] += validation[cut:]

    wanted = _wanted(len(groups), sizes, labelled=len(pools[None]) < len(groups))
    placed: list[Placed] = []
    for split, cap in CAPS.items():
        chosen = pools[split] + _take(pools[None], wanted[split] - len(pools[split]))
        chosen = chosen or _take(pools["train"], min(wanted[split], len(pools["train"]) // 3))
        if not chosen:
            raise InputError(f"No question is left for the {split} split. Add questions, or lower the other splits.")
        placed += _rows(chosen, split, getattr(sizes, split) or cap, first_group=len(placed))
    return placed


def one_split(examples: Sequence[Example], most: int, seed: int, excluding: Sequence[Example] = ()) -> list[Placed]:
    """For a comparison that trains nothing. A group that holds a copy of an excluded question is left out."""
    seen = {_user_turns(example) for example in excluding}
    groups = [group for group in independent_groups(examples, seed) if not any(_user_turns(e) in seen for e in group)]
    return _rows(groups, "test", most, first_group=0)


def independent_groups(examples: Sequence[Example], seed: int) -> list[Group]:
    """In an order that depends on the seed and the content, not on the order of the rows."""
    turns = [_user_turns(example) for example in examples]
    whole = set(turns)
    parent: dict[object, object] = {}

    def root(key: object) -> object:
        while (above := parent.get(key, key)) != key:
            parent[key] = parent.get(above, above)
            key = above
        return key

    for example, mine in zip(examples, turns, strict=True):
        # A shared first turn alone links nothing: many dialogues open with "Hello".
        openings = [mine[:n] for n in range(1, len(mine)) if n > 1 or mine[:n] in whole]
        for link in [*openings, *([example.group] if example.group else [])]:
            parent[root(link)] = root(mine)
    groups: dict[object, list[tuple[tuple[str, ...], Example]]] = defaultdict(list)
    for example, mine in zip(examples, turns, strict=True):
        groups[root(mine)].append((mine, example))
    shuffled = sorted(groups.values(), key=lambda group: fingerprint([seed, min(mine for mine, _ in group)]))
    return [[example for _, example in group] for group in shuffled]


def _user_turns(example: Example) -> tuple[str, ...]:
    question = example.question
    typed = [*question.earlier_turns, *(m.content for m in question.messages if m.role == "user")]
    return tuple(" ".join(words(turn)) or turn for turn in typed)


def _wanted(count: int, sizes: SplitSizes, labelled: bool) -> dict[Split, int]:
    """Groups for each split: 40/20/15/25, unless the task says otherwise."""
    asked = sizes.model_dump(exclude_none=True)
    if sum(asked.values()) > count and not labelled:
        raise InputError(f"[splits] asks for {sum(asked.values())} independent questions, but the data has {count}.")
    if count < _FEWEST and not asked and not labelled:
        raise InputError(
            f"The data has {count} independent questions (copies and groups count once), and a run needs {_FEWEST}: "
            f"{FEWEST_TO_DECIDE} for a test that could show any gain, and two for each other split. "
            "Bring 100 or more for a verdict worth having."
        )
    test = sizes.test or min(CAPS["test"], max(FEWEST_TO_DECIDE, round(count * 0.25)))
    rest = count - test - (sizes.train or 0)
    of = 35 if sizes.train else 75
    generator = sizes.generator_validation or min(CAPS["generator_validation"], max(2, rest * 15 // of))
    solver = sizes.solver_validation or min(CAPS["solver_validation"], max(2, rest * 20 // of))
    return {"test": test, "generator_validation": generator, "solver_validation": solver, "train": count}


def _take(pool: list[Group], count: int) -> list[Group]:
    taken = pool[: max(0, count)]
    del pool[: len(taken)]
    return taken


def _rows(groups: list[Group], split: Split, most: int, first_group: int) -> list[Placed]:
    """One row from each group in turn, so that a big group cannot crowd out the others."""
    distinct = [sorted({e.question.id: e for e in group}.items())[:most] for group in groups[:most]]
    rounds = zip_longest(*distinct)
    return [Placed(row[1], split, first_group + n) for rows in rounds for n, row in enumerate(rows) if row][:most]
