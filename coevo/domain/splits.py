"""Four disjoint splits. Copies of a question and turns of a dialogue stay together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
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

_MARKS_TO_SPACES = "".join(c if c.isalnum() or c == "_" else " " for c in map(chr, range(128)))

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

    labelled = len(pools[None]) < len(groups)
    wanted = _wanted(len(groups), sizes, labelled)
    placed: list[Placed] = []
    for split, cap in CAPS.items():
        chosen = pools[split] + _take(pools[None], wanted[split] - len(pools[split]))
        chosen = chosen or _take(pools["train"], min(wanted[split], len(pools["train"]) // 3))
        if not chosen:
            cure = (
                "mark more rows train or blank in the split column" if labelled else "lower the others under [splits]"
            )
            raise InputError(f"No question is left for the {split} split. Add questions, or {cure}.")
        placed += _rows(chosen, split, getattr(sizes, split) or cap, first_group=len(placed))
    return placed


def one_split(examples: Sequence[Example], most: int, seed: int, excluding: Sequence[Example] = ()) -> list[Placed]:
    """For a comparison that trains nothing."""
    return _rows(independent_groups(unrelated(examples, excluding), seed), "test", most, first_group=0)


def unrelated(examples: Sequence[Example], others: Sequence[Example]) -> list[Example]:
    """Those that would share a group with none of the others."""
    if not others:
        return list(examples)
    marks = [replace(other, group="") for other in others]  # two files may both number their groups from 1
    marked = set(map(id, marks))
    groups = independent_groups([*examples, *marks], 0)
    related = {id(e) for group in groups if not marked.isdisjoint(map(id, group)) for e in group}
    return [example for example in examples if id(example) not in related]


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
    return tuple(_spelled(turn) or turn for turn in typed)


def _spelled(text: str) -> str:
    """Its words. The shortcut gives the same five times faster, which a big file feels."""
    if text.isascii() and "'" not in text:
        return " ".join(text.lower().translate(_MARKS_TO_SPACES).split())
    return " ".join(words(text))


def _wanted(count: int, sizes: SplitSizes, labelled: bool) -> dict[Split, int]:
    """Groups for each split: 40/20/15/25, unless the task says otherwise."""
    asked = sizes.model_dump(exclude_none=True)
    if sum(asked.values()) > count and not labelled:
        raise InputError(f"[splits] asks for {sum(asked.values())} independent questions, but the data has {count}.")
    if count < _FEWEST and not asked and not labelled:
        raise InputError(
            f"The data has {count} independent questions (a group counts once, and so do copies, whatever their "
            f"context), and a run needs {_FEWEST}: "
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
