"""The edits of a shared trial and their recent evidence, as the store holds them."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from coevo.domain.edits import Edit
from coevo.domain.effects import Contrast, Effect
from coevo.domain.gates import Decision
from coevo.domain.rubric import Answer, Grade, Marks, Rollout
from coevo.domain.text import brief
from coevo.graph.run import Run
from coevo.services.store.tables import EditRow, RolloutRow, from_json, to_json

REMEMBERED_STEPS = 12  # older evidence is about a skill that has moved on
_CATCH_ALLS = {"other", "whole"}  # two edits that aim at one of these need not overlap
_OPEN = ("on-trial", "adopted")
_OUTCOMES = {"dropped": "tried, and did not help", "undone": "the skill as a whole did no better with it"}


class Docket:
    def __init__(self, run: Run) -> None:
        self._run = run
        rows = run.store.rows(EditRow, run_id=run.row.run_id)
        self.edits = {row.number: from_json(Edit, row.edit) for row in rows}
        self._open = {row.number: row for row in rows if row.status in _OPEN}
        self.rejected = [
            (row.decided_step or 0, row.number, self._with_outcome(row))
            for row in rows
            if row.status not in (*_OPEN, "confirmed")
        ]
        self.last_number = max((int(e.id[1:]) for e in self.edits.values() if not e.refused), default=0)
        self._improved: dict[str, int] = {}  # by aspect, the last step in which an edit for it was adopted
        for row in sorted(rows, key=lambda row: row.decided_step or 0):
            if row.status in ("adopted", "confirmed", "undone"):
                self._note_adoption(row)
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

    def of(self, rows: Sequence[EditRow]) -> list[Edit]:
        return [self.edits[row.number] for row in rows]

    def overtaken_in(self, number: int) -> int:
        """The last step in which an edit with the same aim was adopted. It may have taken this one's gain."""
        return max((self._improved.get(aspect, 0) for aspect in self.edits[number].aspects), default=0)

    def evidence(self) -> list[Contrast]:
        """What an edit on trial showed before it was overtaken is kept under minus its number, as another's."""
        stale = {row.number: self.overtaken_in(row.number) for row in self.on_trial}
        return [
            replace(c, signs={-n if step <= stale.get(n, 0) else n: sign for n, sign in c.signs.items()})
            for step, contrasts in enumerate(self.rounds, self._run.step - len(self.rounds) + 1)
            for c in contrasts
        ]

    def enter(self, edit: Edit) -> None:
        run, number = self._run, len(self.edits) + 1
        self.edits[number] = edit
        row = EditRow(run_id=run.row.run_id, number=number, step=run.step, edit=to_json(edit), status="on-trial")
        self._open[number] = row
        run.keep(row)
        if edit.refused:
            self.close(row, "refused", edit.refused)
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

    def decide(self, row: EditRow, decision: Decision) -> None:
        edit, status = self.edits[row.number], "adopted" if decision.accepted else "dropped"
        self.close(row, status, decision.reason)
        if decision.accepted:
            self._note_adoption(row)
        what = brief(edit.text)
        self._run.announce(decision, f"Step {self._run.step}: {status} {edit.op} {edit.id} '{what}': {decision.reason}")

    def close(self, row: EditRow, status: str, reason: str = "", version: int | None = None) -> None:
        row.status, row.reason, row.version = status, reason or row.reason, version
        row.decided_step = row.decided_step or self._run.step
        self._run.keep(row)
        if status not in _OPEN:
            del self._open[row.number]
        if status not in (*_OPEN, "confirmed"):
            self.rejected.append((row.decided_step, row.number, self._with_outcome(row)))

    def _note_adoption(self, row: EditRow) -> None:
        self._improved |= dict.fromkeys(set(self.edits[row.number].aspects) - _CATCH_ALLS, row.decided_step or 0)

    def _with_outcome(self, row: EditRow) -> Edit:
        return replace(self.edits[row.number], refused=_OUTCOMES.get(row.status, row.reason))

    def _stored_round(self, step: int) -> list[Contrast]:
        run = self._run
        rows = run.store.rows(RolloutRow, run_id=run.row.run_id, split="train", step=step)
        rows = [row for row in rows if row.edits is not None]
        questions = {question.id: question for question in run.questions["train"]} if rows else {}

        def rollout(row: RolloutRow) -> Rollout:
            marks = None if row.score is None else Marks(row.score, from_json(tuple[Grade, ...], row.grades))
            return Rollout(questions[row.question_id], Answer(row.answer) if row.answer else None, marks, row.problem)

        return [
            Contrast(dict.fromkeys(one.edits, 1) | dict.fromkeys(other.edits, -1), rollout(one), rollout(other))
            for one, other in zip(rows[::2], rows[1::2], strict=True)
        ]
