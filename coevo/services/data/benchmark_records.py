"""The benchmarks whose records each carry their own rubric: HealthBench, WritingBench and ResearchQA."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from coevo.domain.gold import Gold, GoldItem
from coevo.services.data.row import BadValue
from coevo.services.data.values import number_of, parse_list, text_of

_BANDS = ("1-2", "3-4", "5-6", "7-8", "9-10")


def listed(value: Any) -> list[Any]:
    value = parse_list(value) if isinstance(value, str) else value  # a benchmark saved again as a table
    if not isinstance(value, list):
        raise TypeError("a list is missing")
    return value


def _healthbench(cells: Mapping[str, Any]) -> Gold:
    items = tuple(
        GoldItem(item["criterion"].strip(), number_of(item["points"], "points"), tuple(item.get("tags") or ()))
        for item in listed(cells["rubrics"])
    )
    themes = (tag.removeprefix("theme:") for tag in listed(cells["example_tags"]) if tag.startswith("theme:"))
    return Gold("healthbench", items, next(themes, ""))


def _writingbench(cells: Mapping[str, Any]) -> Gold:
    items = tuple(
        GoldItem(
            f"{item['name'].strip()}: {item['criteria_description'].strip()}",
            bands="\n".join(f"{band}: {' '.join(item[band].split())}" for band in _BANDS),
        )
        for item in listed(cells["checklist"])
    )
    return Gold("writingbench", items, text_of(cells["domain1"]))


def _researchqa(cells: Mapping[str, Any]) -> Gold:
    items = tuple(
        GoldItem(item["rubric_item"].strip(), tags=tuple(listed(item.get("type") or [])))
        for item in listed(cells["rubric"])
    )
    return Gold("researchqa", items, text_of(cells["general_domain"]))


@dataclass(frozen=True)
class _Shape:
    name: str
    marks: set[str]
    secrets: set[str]
    gold: Callable[[Mapping[str, Any]], Gold]


_SHAPES = (
    # The example tags say what physicians agreed a good answer must do, so they are gold too.
    _Shape(
        "HealthBench",
        {"prompt", "rubrics", "example_tags"},
        {"rubrics", "example_tags", "ideal_completions_data", "canary"},
        _healthbench,
    ),
    _Shape("WritingBench", {"query", "checklist", "domain1"}, {"checklist"}, _writingbench),
    _Shape("ResearchQA", {"query", "rubric", "general_domain"}, {"rubric"}, _researchqa),
)


def take_gold(cells: Mapping[str, Any]) -> tuple[Mapping[str, Any], Gold | None]:
    """A benchmark record without its secrets, and its rubric. Any other record comes back whole."""
    for shape in _SHAPES:
        if shape.marks <= cells.keys():
            try:
                gold = shape.gold(cells)
            except (KeyError, TypeError, AttributeError) as error:
                raise not_as_published(shape.name, error) from None
            if not gold.items:
                raise not_as_published(shape.name, ValueError("its rubric is empty"))
            return {name: value for name, value in cells.items() if name not in shape.secrets}, gold
    return cells, None


def not_as_published(benchmark: str, error: Exception) -> BadValue:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return BadValue(f"this looks like {benchmark}, but not as published ({cause}). Download the file again.")
