"""What the nodes of one run share: the crew, the loops' three splits, and the way into the store."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from sqlmodel import SQLModel

from coevo.domain.attempts import Stages
from coevo.domain.decision import Decision
from coevo.domain.edits import Candidate
from coevo.domain.events import Event
from coevo.domain.paired import Paired
from coevo.domain.principles import Evidence, Source, tally
from coevo.domain.progress import Progress
from coevo.domain.question import Question
from coevo.domain.rubric import Rollout
from coevo.domain.skill import Kind, Part, Skill
from coevo.domain.splits import Placed, Split
from coevo.domain.statistics import mean_of
from coevo.graph.history import History
from coevo.graph.ledger import Ledger
from coevo.services.store.tables import RolloutRow, RunRow, StepRow, from_json, to_json
from coevo.work.crew import Crew
from coevo.work.flow import together
from coevo.work.rewriting import Draft

_PATIENCE = 6  # failed calls of a role that has never worked


class Run:
    """Its questions are the loops' own: the test split and the gold rubrics are not among them."""

    def __init__(self, row: RunRow, crew: Crew, placed: Sequence[Placed]) -> None:
        self.row, self.crew, self.journal = row, crew, crew.journal
        self.loop = crew.task.loop.model_copy(update={"length_cost": 0.0} if crew.task.wants_length else {})
        self.stages = Stages(self.loop, crew.materials.attempts)
        self.store = crew.journal.log.store
        self.history = History(self.store, row.run_id)
        self.ledger = Ledger(self.store, row.run_id)
        self.progress = from_json(Progress, row.progress)
        self.questions: dict[Split, list[Question]] = {
            split: [p.example.question for p in placed if p.split == split]
            for split in ("train", "solver_validation", "generator_validation")
        }
        self._sources = {
            p.example.question.id: Source(p.example.question.text, p.group) for p in placed if p.split != "test"
        }
        self._rows: list[SQLModel] = []
        self._events: list[Event] = []

    @property
    def solver(self) -> Skill:
        return self.history.versions["solver"][self.progress.solver]

    @property
    def generator(self) -> Skill:
        return self.history.versions["generator"][self.progress.generator]

    @property
    def step(self) -> int:
        """The step under way. An outer round shares the number of the inner step before it."""
        return self.journal.step

    def begin(self, step: int, doing: str) -> None:
        self.journal.step = step
        self.journal.listener(Event("stage", doing))

    def batch(self, size: int | None = None, among: Sequence[Question] = ()) -> list[Question]:
        """This step's train questions. They come round in turn."""
        train = among or self.questions["train"]
        size = min(size or self.loop.batch, len(train))
        return [train[((self.step - 1) * size + n) % len(train)] for n in range(size)]

    def next_version(self, kind: Kind) -> int:
        return len(self.history.versions[kind])

    def draft(self, kind: Kind, part: Part = "main") -> Draft:
        draft = self.history.draft(kind, getattr(self.progress, kind), self.loop, part)
        return replace(draft, statuses=self.ledger.statuses(kind)) if self.loop.show_statuses else draft

    async def rollouts(
        self, questions: Iterable[Question], solver: Skill, generator: Skill, sample: int = 0
    ) -> list[Rollout]:
        return await together(self.crew.rollout(solver.text, generator, question, sample) for question in questions)

    def keep(self, *rows: SQLModel) -> None:
        for row in rows:
            if isinstance(row, StepRow):
                row.run_id, row.step = self.row.run_id, self.step
        self._rows.extend(rows)

    def keep_rollouts(
        self, rollouts: Iterable[Rollout], split: Split, solver: int, generator: int, edits: list[int] | None = None
    ) -> None:
        for r in rollouts:
            self.keep(
                RolloutRow(
                    split=split, question_id=r.question.id, solver_version=solver, generator_version=generator,
                    edits=edits, calls=list(r.calls), first_attempt=r.first and _attempt(r.first), **_attempt(r),
                )
            )  # fmt: skip

    def decide(self, kind: Kind, candidate: Candidate, decision: Decision) -> int | None:
        """Keeps the candidate and the decision, and gives the candidate's version if it won."""
        version = self.next_version(kind) if candidate.changed else None
        status = "accepted" if decision.accepted else "rejected"
        if candidate.changed:
            self.keep(self.history.add(kind, candidate.skill, getattr(self.progress, kind), self.step, status))
        self.keep(self.history.decide(kind, candidate, decision, version))
        name = kind if version is None else f"{kind} v{version}"
        message = f"Step {self.step}: {name} {status}: {decision.reason}"
        self.announce(decision, message)
        return version if decision.accepted else None

    def decide_as_one(self, kind: Kind, candidate: Candidate, decision: Decision) -> int | None:
        """`decide`, for edits that were only ever tried together, and so share their evidence."""
        evidence, step = Evidence(), self.step
        if decision.scores:
            mean = mean_of([fmean(changes) for changes in decision.scores.by_group()])
            shared_by = sum(not edit.refused for edit in candidate.edits)
            evidence = Evidence(mean.value, mean.low, mean.high, shared_by, *self.tally(decision.scores))
        entries = [e for edit in candidate.edits if (e := self.ledger.propose(kind, edit, candidate.shown, step))]
        for entry in entries:
            self.ledger.weigh(entry, decision, evidence, step)
        if decision.accepted:
            removals = {
                edit.id: decision.reason for edit in candidate.edits if edit.op == "remove" and not edit.refused
            }
            self.ledger.enact(kind, entries, removals, candidate.skill, step, held_up=True)
        return self.decide(kind, candidate, decision)

    def tally(self, scores: Paired) -> tuple[tuple[str, ...], int]:
        return tally(scores, self._sources)

    def announce(self, decision: Decision, message: str) -> None:
        """Once it is committed."""
        self._events.append(Event("accepted" if decision.accepted else "rejected", message))

    def commit(self, progress: Progress) -> None:
        """A step's results land together or not at all. A resume replays the rest against the journal."""
        self.journal.require_usable(_PATIENCE)
        progress = replace(progress, commits=progress.commits + 1)
        self.row.progress = to_json(progress)
        self.store.save([self.row, *self._rows, *self.ledger.unsaved()])
        self.progress, self.journal.commits = progress, progress.commits
        events, self._rows, self._events = self._events, [], []
        for event in events:
            self.journal.listener(event)


def _attempt(r: Rollout) -> dict[str, Any]:
    return {"answer": r.answer or None, "score": r.score, "grades": to_json(r.grades), "problem": r.problem}
