"""Typed edits to a skill, and the reasons for refusing one before it costs a trial."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from coevo.domain.principles import Miss
from coevo.domain.skill import Part, Skill, parts_of, placeholders
from coevo.domain.text import is_chinese, length, words

Op = Literal["add", "add_rule", "add_aspect", "replace", "remove"]

# What a customer could hold the user to: an amount, a share, a deadline, an address.
_COMMITMENT = re.compile(
    r"[$€£¥]\s?\d+(?:[.,]\d+)*|\d+(?:[.,]\d+)*\s?(?:%|元|dollars|euros)"
    r"|\d+[ -]?(?:(?:business |working )?(?:hour|day|week|month)|天|小时|个工作日)"
    r"|https?://[\w./-]*\w|[\w.+-]+@[\w.-]*\w",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Edit:
    op: Op
    reason: str = ""
    text: str = ""
    id: str = ""  # the principle that it changes, or once applied, the one that it made
    aspects: tuple[str, ...] = ()
    refused: str = ""
    part: Part = "main"

    @property
    def line(self) -> str:
        """Its text as the skill will hold it. A new list item is one line."""
        text = self.text.strip().removeprefix("- ")
        return text if self.op == "replace" else " ".join(text.split())


@dataclass(frozen=True)
class Limits:
    max_length: int
    max_aspects: int
    examples: Sequence[str]  # training questions and answers, which an edit may not copy
    sources: str  # the user's own words: an edit may quote them, and take figures from them
    instructions: str = ""  # the rewriter's own, whose examples a small model hands back


@dataclass(frozen=True)
class Candidate:
    skill: Skill
    edits: tuple[Edit, ...]
    shown: tuple[Miss, ...] = ()  # to the rewriter that proposed them

    @property
    def changed(self) -> bool:
        return any(not edit.refused for edit in self.edits)


def apply_edits(
    skill: Skill, edits: Iterable[Edit], limits: Limits, last_number: int, on_trial: Sequence[Edit] = ()
) -> Candidate:
    """Apply each edit that is allowed. New ids count on from `last_number`, so none is ever reused."""
    done: list[Edit] = []
    for edit in edits:
        if edit.id and any(rival.id == edit.id and not rival.refused for rival in [*done, *on_trial]):
            done.append(replace(edit, refused="another edit is changing this principle"))
        elif edit.text and any(words(rival.text) == words(edit.text) for rival in on_trial):
            done.append(replace(edit, refused="it is on trial already"))
        elif edit.id and edit.id not in {p.id for p in skill.only(edit.part).editable}:
            done.append(replace(edit, refused="this principle cannot be edited"))
        else:
            edited, id = _apply(skill, edit, max(last_number, skill.last_number) + 1)
            if reason := _refusal(skill, edited, edit, limits):
                done.append(replace(edit, refused=reason))
            else:
                skill, last_number = edited, max(last_number, skill.last_number)
                done.append(replace(edit, id=id))
    return Candidate(skill, tuple(done))


def with_edits(skill: Skill, edits: Iterable[Edit]) -> Skill:
    """For a solver's edits that were allowed before, and have their ids."""
    for edit in edits:
        skill, _ = _apply(skill, edit, int(edit.id[1:]))
    return skill


def _apply(skill: Skill, edit: Edit, number: int) -> tuple[Skill, str]:
    if edit.op == "remove":
        return skill.without(edit.id), edit.id
    if edit.op == "replace":
        # Grades under an aspect's old meaning must not be compared with those under its new one.
        id = f"a{number}" if edit.id.startswith("a") else edit.id
        return skill.with_body(edit.id, edit.line, id), id
    id = f"a{number}" if edit.op == "add_aspect" else f"p{number}"
    return skill.with_bullet(id, edit.line, edit.part), id


def _refusal(before: Skill, after: Skill, edit: Edit, limits: Limits) -> str:
    known = f"{limits.sources}\n{before.text}"
    if edit.op != "remove" and not words(edit.text):
        return "it is empty"
    if any(words(edit.text) == words(p.body) for p in before.only(edit.part).principles if edit.text):
        return "the skill already says this"
    if edit.text and f'"{edit.line}"' in limits.instructions:
        return "it copies an example from the rewriter's instructions"
    if "<!--" in edit.text:
        return "it holds a comment, which could mark a fixed section"
    if harm := damage(before, after, limits.max_length):
        return harm
    if len(after.aspects) > max(limits.max_aspects, len(before.aspects)):
        return f"there are {limits.max_aspects} aspects already, so adding means replacing"
    if invented := _invented(edit.text, known):
        return f"it invents '{invented}', which is in neither the description nor the facts"
    if copies(edit.text, limits.examples, known):
        return "it copies a training question or its answer"
    return ""


def damage(before: Skill, after: Skill, max_length: int) -> str:
    """What is wrong with a skill after an edit, however well it scores; or an empty string."""
    if placeholders(after.text) != placeholders(before.text):
        return "it adds or drops a placeholder"
    if parts_of(after.text).get("revision") == "":
        return "it leaves nothing to ask for the second attempt"
    too_long = length(after.text) > max(max_length, length(before.text))
    return f"the skill would pass its cap of {max_length} words" if too_long else ""


def _invented(text: str, known: str) -> str:
    figures = set(re.findall(r"\d+(?:[.,]\d+)*", known))
    for found in _COMMITMENT.findall(text):
        figure = re.match(r"[$€£¥]?\s?(\d+(?:[.,]\d+)*)", found)
        if found not in known and not (figure and figure[1] in figures):
            return str(found)
    return ""


def copies(text: str, examples: Iterable[str], allowed: str = "") -> bool:
    """Whether `text` shares a long run of words with an example, or holds a short example whole."""
    long_run = 14 if is_chinese(text) else 8
    mine, theirs_too = words(text), words(allowed)
    for theirs in map(_spaced_words, examples):
        size = min(long_run, theirs.count(" ") - 1)
        shared = {run for run in _runs(mine, size) if f" {' '.join(run)} " in theirs}
        if size >= long_run // 2 and shared and shared - _runs(theirs_too, size):
            return True
    return False


@lru_cache(128)
def _spaced_words(text: str) -> str:
    return f" {' '.join(words(text))} "


def _runs(items: list[str], size: int) -> set[tuple[str, ...]]:
    return {tuple(items[i : i + size]) for i in range(len(items) - size + 1)}
