"""The rewriter: from evidence to typed edits, and from edits to a candidate skill."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from coevo.domain.audits import Findings
from coevo.domain.edits import Candidate, Edit, Limits, apply_edits
from coevo.domain.principles import Miss
from coevo.domain.rubric import Criterion, Rollout, Rubric
from coevo.domain.skill import Part, Skill
from coevo.domain.task import Loop
from coevo.domain.text import length
from coevo.work.asking import Asker, shrinking
from coevo.work.schemas import NOTE, TEXT, Schema, any_of, array, one_of, record

MOST_SHOWN = 12  # of any kind of evidence


@dataclass(frozen=True)
class Draft:
    """A skill to rewrite, with what its history allows."""

    skill: Skill
    max_length: int
    last_number: int
    rejected: Sequence[Edit]  # the latest first, each with its outcome in `refused`
    most: int  # edits to ask for
    on_trial: Sequence[Edit] = ()
    part: Part = "main"  # the one to edit; the other is frozen
    statuses: Mapping[str, str] = field(default_factory=dict)  # by principle, if the rewriter is to see them


@dataclass(frozen=True)
class Rewriter:
    asker: Asker
    loop: Loop
    sources: str  # the description and the facts
    extracting: bool

    async def rewrite_solver(
        self, draft: Draft, batch: Sequence[Rollout], aspects: Mapping[str, str], sample: int
    ) -> Candidate:
        """`batch` has the worst first."""
        failures = [rollout for rollout in batch if rollout.misses][:MOST_SHOWN]
        weakest = _weakest(failures)
        if self.loop.add_only and draft.part == "main":
            # A small model that is allowed more edits than there are faults makes some up.
            draft = replace(draft, most=min(draft.most, len(weakest)))
        schema = self._schema(draft, ["add"], aspects=array(one_of(aspects), 1, 3))
        reply = await shrinking(
            lambda fewer, room: self.asker.json(
                "rewrite_solver", schema, sample, **self._shown(draft, fewer, room),
                skill=draft.skill.only(draft.part), aspects=aspects, failures=fewer(failures), weakest=weakest,
                first_prompt=draft.skill.only("main").text if draft.part == "revision" else None,
                extracting=self.extracting,
            )
        )  # fmt: skip
        seen = [
            text for r in batch for text in (r.question.text, r.answer, r.better, r.first and r.first.answer) if text
        ]
        misses = (Miss.of(rollout.question.id, grade) for rollout in failures for grade in rollout.misses)
        return replace(self._candidate(draft, reply, seen, "rewrite_solver"), shown=tuple(misses))

    async def rewrite_generator(self, draft: Draft, findings: Findings, standing: Rubric, sample: int) -> Candidate:
        audits = sorted(findings.audits, key=lambda audit: audit.adequacy)[:MOST_SHOWN]
        pairs = list(findings.pairs[: MOST_SHOWN // 2])
        schema = self._schema(draft, ["add_aspect", "add_rule"])
        reply = await shrinking(
            lambda fewer, room: self.asker.json(
                "rewrite_generator", schema, sample, **self._shown(draft, fewer, room),
                generator=draft.skill, standing=standing, audits=fewer(audits), pairs=fewer(pairs),
                max_criteria=self.loop.max_criteria, max_aspects=self.loop.max_aspects,
            )
        )  # fmt: skip
        seen = [*(a.question.text for a in audits), *(t for p in pairs for t in (p.question.text, p.better, p.worse))]
        faults = [Miss(a.question.id, "", "The rubric is adequate.", a.adequacy, a.rationale) for a in audits]
        faults += [Miss(p.question.id, "", "The rubric tells these answers apart.", 0.0, p.reason) for p in pairs]
        return replace(self._candidate(draft, reply, seen, "rewrite_generator"), shown=tuple(faults))

    def _shown(self, draft: Draft, fewer: Any, room: int) -> dict[str, Any]:
        return {
            "rejected": fewer(list(draft.rejected[:MOST_SHOWN])),
            "spare": max(0, draft.max_length - length(draft.skill.text)),
            "on_trial": draft.on_trial,
            "statuses": draft.statuses,
            "most": draft.most,
            "add_only": self.loop.add_only,
            "room": room,
        }

    def _schema(self, draft: Draft, adds: list[str], **aim: Schema) -> Schema:
        options = [record(reason=NOTE, op=one_of(adds), text=TEXT, **aim)]
        free = [
            p.id for p in draft.skill.only(draft.part).editable if all(rival.id != p.id for rival in draft.on_trial)
        ]
        if free and not self.loop.add_only:
            id = one_of(free)
            options.append(record(reason=NOTE, op=one_of(["replace"]), id=id, text=TEXT, **aim))
            options.append(record(reason=NOTE, op=one_of(["remove"]), id=id, **aim))
        # A model that must propose something, when the trial covers every fault, repeats what is on trial.
        fewest = 0 if draft.on_trial and not self.loop.add_only else 1
        return record(edits=array(any_of(options), fewest, draft.most))

    def _candidate(self, draft: Draft, reply: dict[str, Any], seen: list[str], purpose: str) -> Candidate:
        edits = [
            Edit(
                op=edit["op"],
                reason=edit["reason"],
                text="" if edit["op"] == "remove" else edit["text"],
                id="" if edit["op"].startswith("add") else edit["id"],
                aspects=tuple(dict.fromkeys(map(str, edit.get("aspects") or ()))),
                part=draft.part,
            )
            for edit in reply["edits"][: draft.most]
        ]
        limits = Limits(draft.max_length, self.loop.max_aspects, seen, self.sources, self.asker.prompts.source(purpose))
        return apply_edits(draft.skill, edits, limits, draft.last_number, draft.on_trial)


def _weakest(failures: Sequence[Rollout]) -> list[Criterion]:
    """The worst-missed criterion of each aspect, the costliest aspect first."""
    misses = defaultdict(list)
    for miss in sorted((miss for rollout in failures for miss in rollout.misses), key=lambda miss: miss.value):
        misses[miss.criterion.aspect].append(miss)
    ranked = sorted(misses.values(), key=lambda found: sum(m.criterion.weight * (m.value - 1) for m in found))
    return [found[0].criterion for found in ranked]
