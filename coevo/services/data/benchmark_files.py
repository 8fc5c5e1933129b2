"""The benchmarks that only make sense as a whole file: LLMEval-Med and Creative Writing v3."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coevo.domain.errors import InputError
from coevo.domain.gold import Gold, GoldItem
from coevo.services.data.benchmark_records import not_as_published
from coevo.services.data.lines import read_lines
from coevo.services.data.row import Place, Row
from coevo.services.data.values import text_of

_CATEGORIES = {"医疗知识": "MK", "医疗推理": "MR", "医疗语言理解": "MLU", "医疗安全伦理": "MSE", "医疗文本生成": "MTG"}
_ITERATIONS = 3


def is_llmeval_med(document: dict[str, Any]) -> bool:
    return bool(document) and all(name in _CATEGORIES and isinstance(rows, list) for name, rows in document.items())


def llmeval_med_rows(document: dict[str, Any], path: Path) -> Iterator[Row]:
    for category, records in document.items():
        place, code = Place(f"{path}, {category}", "record"), _CATEGORIES[category]
        dialogues: dict[str, list[tuple[int, str]]] = defaultdict(list)
        turns = []
        for number, record in enumerate(records, 1):
            try:
                group, turn = f"{code}-{record['groupCode']}", (int(record["round"]), text_of(record["problem"]))
            except (KeyError, TypeError, ValueError) as error:
                raise place.error(number, not_as_published("LLMEval-Med", error)) from None
            dialogues[group].append(turn)
            turns.append((number, record, group, *turn))
        for number, record, group, this_round, question in turns:
            checklist, reference = text_of(record.pop("checklist", None)), record.pop("sanswer", None)
            gold = Gold("llmeval-med", (GoldItem(checklist),) if checklist else (), code, question)
            earlier = tuple(text for round_, text in sorted(dialogues[group]) if round_ < this_round)
            yield Row(place, number, {**record, "reference": reference, "group": group}, gold, earlier)


def is_creative_writing(document: dict[str, Any]) -> bool:
    return any(isinstance(entry, dict) and "seed_modifiers" in entry for entry in document.values())


def creative_writing_rows(document: dict[str, Any], path: Path) -> Iterator[Row]:
    place, items = Place(str(path), "record"), _creative_criteria(path)
    for number, (prompt_id, entry) in enumerate(document.items(), 1):
        match entry:
            case {"writing_prompt": str(prompt), "seed_modifiers": [_, *_] as seeds}:
                about = {name: entry[name] for name in entry if name not in ("writing_prompt", "seed_modifiers")}
                gold = Gold("creative-writing", items, text_of(entry.get("category")), prompt.strip())
                for index in range(_ITERATIONS):
                    question = prompt.replace("<SEED>", text_of(seeds[index % len(seeds)]))
                    cells = {**about, "question": question, "group": prompt_id, "iteration": index + 1}
                    yield Row(place, number, cells, gold)
            case _:
                raise place.error(number, not_as_published("Creative Writing v3", ValueError("no prompt, or no seeds")))


def _creative_criteria(path: Path) -> tuple[GoldItem, ...]:
    criteria = _lines_beside(path, "creative_writing_criteria.txt")
    negative = _lines_beside(path, "negative_criteria.txt")
    return tuple(GoldItem(name, -1.0 if name in negative else 1.0) for name in criteria)


def _lines_beside(path: Path, name: str) -> list[str]:
    file = path.with_name(name)
    lines = [line.strip() for line in read_lines(file) if line.strip()] if file.is_file() else []
    if not lines:
        cure = "Copy it from the data folder of the benchmark's repository."
        raise InputError(f"{path} is Creative Writing v3, which needs its criteria in {name} beside it. {cure}")
    return lines
