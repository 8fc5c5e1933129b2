"""A skill is Markdown, held as principles that keep their ids from version to version."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt

from coevo.domain.errors import InputError

Kind = Literal["solver", "generator"]
Part = Literal["main", "revision"]  # the system prompt, and what asks for a second attempt

ASPECTS_HEADING = "## Aspects"
REVISION_MARK = "<!-- revision -->"
PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d][\w .-]*?)\s*\}\}")
_FIXED_MARK = re.compile(r"<!--\s*(/?)\s*fixed\s*-->", re.IGNORECASE)
_REVISION_MARK = re.compile(r"(?:\A|\r\n|\r|\n)(<!--\s*revision\s*-->)", re.IGNORECASE)
_LIST_MARKER = re.compile(r"\A(?:[-*+]|\d+[.)])[ \t]+")
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Principle:
    id: str  # p1, p2, ...; a1, a2, ... for a generator's aspects
    text: str
    gap: str = "\n"  # the white space after it, kept so that unedited text comes back byte for byte
    fixed: bool = False
    part: Part = "main"

    @property
    def marker(self) -> str:
        match = _LIST_MARKER.match(self.text)
        return match[0] if match else ""

    @property
    def body(self) -> str:
        return self.text.removeprefix(self.marker)

    @property
    def is_aspect(self) -> bool:
        return self.id.startswith("a")


@dataclass(frozen=True)
class Skill:
    principles: tuple[Principle, ...] = ()
    lead: str = ""  # white space before the first principle

    @cached_property
    def text(self) -> str:
        return self.lead + "".join(p.text + p.gap for p in self.principles)

    @property
    def aspects(self) -> list[Principle]:
        return [p for p in self.principles if p.is_aspect]

    @property
    def rules(self) -> list[Principle]:
        return [p for p in self.principles if not p.is_aspect and p.text != ASPECTS_HEADING]

    @property
    def editable(self) -> list[Principle]:
        return [p for p in self.principles if not p.fixed]

    @property
    def last_number(self) -> int:
        return max((int(p.id[1:]) for p in self.principles), default=0)

    def only(self, part: Part) -> "Skill":
        return Skill(tuple(p for p in self.principles if p.part == part and not _REVISION_MARK.fullmatch(p.text)))

    def with_bullet(self, id: str, body: str, part: Part = "main") -> "Skill":
        """A new list item at the end of its part. A generator's rule goes above the aspects."""
        blocks = list(self.principles)
        ends = [i for i, p in enumerate(blocks) if (p.text == ASPECTS_HEADING and p.fixed) or p.part == "revision"]
        at = ends[0] if ends and part == "main" and not id.startswith("a") else len(blocks)
        newline = "\r\n" if "\r\n" in self.text else "\n"
        gap = newline
        if at:
            above = blocks[at - 1]
            gap, blocks[at - 1] = above.gap, replace(above, gap=newline * (1 if above.marker == "- " else 2))
        blocks.insert(at, Principle(id, f"- {body}", gap, part=part))
        return replace(self, principles=tuple(blocks))

    def with_body(self, id: str, body: str, new_id: str) -> "Skill":
        changed = (replace(p, id=new_id, text=p.marker + body) if p.id == id else p for p in self.principles)
        return replace(self, principles=tuple(changed))

    def without(self, id: str) -> "Skill":
        blocks = list(self.principles)
        at = [p.id for p in blocks].index(id)
        gone = blocks.pop(at)
        if at and (at == len(blocks) or len(gone.gap) > len(blocks[at - 1].gap)):
            blocks[at - 1] = replace(blocks[at - 1], gap=gone.gap)
        return replace(self, principles=tuple(blocks))


def parse_skill(text: str, fixed_head: int = 0) -> Skill:
    """One principle for each paragraph, heading, code block and top-level list item."""
    fixed = _fixed_spans(text)
    starts = [s for s in _block_starts(text) if not any(begin < s < end for begin, end in fixed)]
    mark = _revision_mark(text)
    divide = mark.start(1) if mark else len(text)
    starts += mark.span(1) if mark else ()
    lead = len(text) - len(text.lstrip())
    principles: list[Principle] = []
    for start, stop in pairwise(sorted({lead, *(s for s in starts if s > lead), len(text)})):
        block = text[start:stop]
        body = block.rstrip()
        if not body:  # white space that Markdown does not count as blank
            principles[-1] = replace(principles[-1], gap=principles[-1].gap + block)
            continue
        locked = start < fixed_head or start == divide or any(begin < stop and start < end for begin, end in fixed)
        part: Part = "main" if start < divide else "revision"
        principles.append(Principle(f"p{len(principles) + 1}", body, block[len(body) :], locked, part))
    return Skill(tuple(principles), text[:lead])


def parse_generator(text: str) -> Skill:
    """A generator skill lists its aspects under a last heading, which no edit can touch."""
    if ASPECTS_HEADING not in text.splitlines():
        text = f"{text.rstrip()}\n\n{ASPECTS_HEADING}\n"
    skill = parse_skill(text)
    blocks, below = [], False
    for p in skill.principles:
        if p.text == ASPECTS_HEADING:
            p, below = replace(p, fixed=True), True
        blocks.append(replace(p, id=f"a{p.id[1:]}") if below and p.marker else p)
    return replace(skill, principles=tuple(blocks))


def parts_of(text: str) -> dict[Part, str]:
    """The prompts that a solver skill holds: one, or two where it has a second attempt."""
    if not (mark := _revision_mark(text)):
        return {"main": text}
    return {"main": text[: mark.start()], "revision": text[mark.end() :].strip()}


def placeholders(text: str) -> set[str]:
    return set(PLACEHOLDER.findall(text))


def _revision_mark(text: str) -> re.Match[str] | None:
    marks = list(_REVISION_MARK.finditer(text))
    if len(marks) > 1:
        raise InputError(f"The skill has {len(marks)} lines of {REVISION_MARK}. There are two attempts, so keep one.")
    return marks[0] if marks else None


def _block_starts(text: str) -> list[int]:
    lines = [0, *(end.end() for end in _LINE_END.finditer(text))]
    tokens = MarkdownIt().parse(text)
    tops = (t for t in tokens if t.level == 0 or (t.level == 1 and t.type == "list_item_open"))
    starts = (lines[token.map[0]] for token in tops if token.map)
    return [*starts, *(mark.start() for mark in _FIXED_MARK.finditer(text) if mark.start() in lines and not mark[1])]


def _fixed_spans(text: str) -> list[tuple[int, int]]:
    marks = list(_FIXED_MARK.finditer(text))
    if [mark[1] for mark in marks] != ["", "/"] * (len(marks) // 2):
        raise InputError("In the skill, each <!-- fixed --> needs one <!-- /fixed --> after it.")
    return [(begin.start(), end.end()) for begin, end in zip(marks[::2], marks[1::2], strict=True)]
