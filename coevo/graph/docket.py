"""The edits of a shared trial and their recent evidence, as the store holds them."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from coevo.domain.decision import Decision
from coevo.domain.edits import Edit
from coevo.domain.effects import Contrast, Effect, with_and_without
from coevo.domain.principles import Evidence, Miss, Origin
from coevo.domain.question import Question
from coevo.domain.rubric import Answer, Grade, Marks, Rollout
from coevo.domain.skill import Skill
from coevo.domain.text import brief
from coevo.graph.run import Run
from coevo.services.store.tables import EditRow, RolloutRow, from_json, to_json

REMEMBERED_STEPS = 12  # older evidence is about a skill that has moved on
_OPEN = ("on-trial", "adopted")
_TURNED_DOWN = ("refused", "dropped", "undone")
_OUTCOMES = {"dropped": "tried, and did not help", "undone": "the skill as a whole did no better with it"}


class Docket:
    def __init__(self, run: Run) -> None:
        self._run = run
        rows = run.store.rows(EditRow, run_id=run.row.run_id)
        self.edits = {row.number: from_json(Edit, row.edit) for row in rows}
        self._open = {row.number: row for row in rows if row.status in _OPEN}
        self.rejected = [
            (row.decided_step or 0, row.number, self._with_outcome(row)) for row in rows if row.status in _TURNED_DOWN
        ]
        self.last_number = max((int(e.id[1:]) for e in self.edits.values() if not e.refused), default=0)
        steps = range(max(1, run.progress.step - REMEMBERED_STEPS + 1), run.progress.step + 1)
        self.rounds = deque(map(self._stored_round, steps), REMEMBERED_STEPS)

    @property
    def on_trial(self) -> list[EditRow]:
        return [row for row in self._open.values() if row.status == "on-trial"]

    @property
    def adopted(self) -> list[EditRow]:
        """In the order in which they apply."""
        adopted = (row for row in self._open.values() if row.status == "adopted")
        return sorted(adopted, key=lambda row: (row.decided_step, row.number))

    @property
    def contrasts(self) -> list[Contrast]:
        return [contrast for round in self.rounds for contrast in round]

    @property
    def aims(self) -> dict[int, tuple[str, ...]]:
        return {number: self.edits[number].aspects for round in self.rounds if round for number in round[0].signs}

    def of(self, rows: Sequence[EditRow]) -> list[Edit]:
        return [self.edits[row.number] for row in rows]

    def enter(self, edit: Edit, shown: Sequence[Miss] = (), origin: Origin = "rewriter") -> None:
        run, number = self._run, len(self.edits) + 1
        self.edits[number] = edit
        row = EditRow(run_id=run.row.run_id, number=number, step=run.step, edit=to_json(edit), status="on-trial")
        self._open[number] = row
        run.keep(row)
        run.ledger.propose("solver", edit, shown, run.step, origin, number)
        if edit.refused:
            self._close(row, "refused", edit.refused)
        else:
            self.last_number = max(self.last_number, int(edit.id[1:]))

    def add_round(self, contrasts: list[Contrast]) -> None:
        run = self._run
        self.rounds.append(contrasts)
        for contrast in contrasts:
            for side, rollout in ((1, contrast.one), (-1, contrast.other)):
                edits = [number for number, sign in contrast.signs.items() if sign == side]
                run.keep_rollouts([rollout], "train", run.progress.solver, run.progress.generator, edits)

    def measure(self, row: EditRow, effect: Effect) -> None:
        row.effect, (row.low, row.high), row.questions = effect.mean, effect.interval, effect.questions
        self._run.keep(row)

    def decide(self, row: EditRow, decision: Decision, contrasts: Sequence[Contrast]) -> None:
        edit, status = self.edits[row.number], "adopted" if decision.accepted else "dropped"
        better, worse = self._run.tally(with_and_without(contrasts, row.number, edit.aspects))
        evidence = Evidence(row.effect, row.low, row.high, 1, better, worse)
        self._close(row, status, decision.reason)
        if entry := self._run.ledger.by_edit.get(row.number):
            self._run.ledger.weigh(entry, decision, evidence, self._run.step)
        what = brief(edit.text, 44)
        self._run.announce(decision, f"Step {self._run.step}: {status} {edit.op} {edit.id} '{what}': {decision.reason}")

    def confirm(self, skill: Skill, version: int, held_up: bool) -> None:
        """The adopted edits have made a version."""
        rows, ledger = self.adopted, self._run.ledger
        entries = filter(None, (ledger.by_edit.get(row.number) for row in rows))
        removals = {edit.id: row.reason for row in rows if (edit := self.edits[row.number]).op == "remove"}
        ledger.enact("solver", entries, removals, skill, self._run.step, held_up)
        for row in rows:
            self._close(row, "confirmed", version=version)

    def undo(self, version: int, why: str) -> None:
        """The adopted edits failed as one skill. Edits on trial that build on them go too."""
        undone = {edit.id for edit in self.of(self.adopted)}
        orphans = [r for r in self.on_trial if (edit := self.edits[r.number]).op != "add" and edit.id in undone]
        for row in [*self.adopted, *orphans]:
            if row.status == "adopted":
                self._close(row, "undone", version=version)
            else:
                self._close(row, "dropped", "the principle that it changes was undone")
            if entry := self._run.ledger.by_edit.get(row.number):
                self._run.ledger.invalidate(entry, f"undone with solver v{version}: {why}", self._run.step)

    def _close(self, row: EditRow, status: str, reason: str = "", version: int | None = None) -> None:
        row.status, row.reason, row.version = status, reason or row.reason, version
        row.decided_step = row.decided_step or self._run.step
        self._run.keep(row)
        if status not in _OPEN:
            del self._open[row.number]
        if status in _TURNED_DOWN:
            self.rejected.append((row.decided_step, row.number, self._with_outcome(row)))

    def _with_outcome(self, row: EditRow) -> Edit:
        return replace(self.edits[row.number], refused=_OUTCOMES.get(row.status, row.reason))

    def _stored_round(self, step: int) -> list[Contrast]:
        run = self._run
        rows = run.store.rows(RolloutRow, run_id=run.row.run_id, split="train", step=step)
        rows = [row for row in rows if row.edits is not None]
        questions = {question.id: question for question in run.questions["train"]} if rows else {}

        def attempt(question: Question, found: Mapping[str, Any]) -> Rollout:
            score, answer = found["score"], found["answer"]
            marks = None if score is None else Marks(score, from_json(tuple[Grade, ...], found["grades"]))
            return Rollout(question, Answer(answer) if answer else None, marks, found["problem"])

        def rollout(row: RolloutRow) -> Rollout:
            question = questions[row.question_id]
            first = attempt(question, row.first_attempt) if row.first_attempt else None
            return replace(attempt(question, row.model_dump()), first=first)

        return [
            Contrast(dict.fromkeys(one.edits, 1) | dict.fromkeys(other.edits, -1), rollout(one), rollout(other))
            for one, other in zip(rows[::2], rows[1::2], strict=True)
        ]
