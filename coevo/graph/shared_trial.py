"""The inner loop of the `coevo` method: many edits on trial in the same rollouts.

The trial runs on the train split, so that its rollouts are the rewriter's feedback too. Solver validation is kept
for confirming the adopted edits as one skill, and only that makes a new version.
"""

from dataclasses import replace
from functools import partial
from heapq import nlargest
from math import ceil

from coevo.domain.decision import Decision
from coevo.domain.edits import Candidate, Edit, Limits, apply_edits, damage, with_edits
from coevo.domain.effects import Contrast, Effect, estimate, excess, halves
from coevo.domain.question import Question
from coevo.domain.rubric import Rollout
from coevo.domain.skill import Skill
from coevo.domain.solver_gates import confirming_gate, edit_gate
from coevo.graph.docket import Docket
from coevo.graph.feedback import train_batch
from coevo.graph.inner import InnerLoop, Match
from coevo.graph.run import Run
from coevo.graph.state import Proposal
from coevo.services.store.tables import EditRow
from coevo.work.flow import together
from coevo.work.rewriting import MOST_SHOWN, Draft

POOL_STEPS = 3  # the trial comes back to the same questions after this many steps, as a rubric costs a call
_POOL_LIFE = 32  # steps, at most
_LONGEST_TRIAL = 8  # steps


class SharedTrial(InnerLoop):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.docket = Docket(run)

    @property
    def working(self) -> Skill:
        """The incumbent, with the edits adopted since."""
        return with_edits(self.run.solver, self.docket.of(self.docket.adopted))

    async def grade_batch(self) -> list[Rollout]:
        self._begin_step("proposing edits")
        if self._is_full:
            return []
        # Extraction learns from groups with drawn schemas, while its trial, like any gate, shows them all.
        if self.docket.rounds and (latest := self.docket.rounds[-1]) and not self.run.crew.materials.schema:
            return [rollout for contrast in latest for rollout in (contrast.one, contrast.other)]
        return await train_batch(self.run, self.working)

    async def rewrite(self, batch: list[Rollout]) -> Proposal:
        return Proposal.none(self.run.solver, "the trial is full") if self._is_full else await super().rewrite(batch)

    async def trial(self, proposal: Proposal) -> None:
        run, docket = self.run, self.docket
        for edit in proposal.candidate.edits:
            docket.enter(edit, proposal.candidate.shown)
        if self.part == "main" and proposal.candidate.changed:
            self._enter_description()
        on_trial = docket.on_trial
        if not on_trial and proposal.refusal:
            run.decide("solver", proposal.candidate, proposal.refusal)
        run.begin(run.step, f"Step {run.step}: answering with the edits on trial ({len(on_trial)})")
        docket.add_round(await self._round(on_trial) if on_trial else [])
        adopted = self._decide_edits(last=False)
        run.commit(run.progress.after_shared_step(adopted, tried=any(c.scored for c in docket.rounds[-1])))

    async def confirm(self, last: bool) -> None:
        run, docket = self.run, self.docket
        run.begin(run.progress.step, f"Step {run.progress.step}: confirming the adopted edits as one skill")
        if last:
            self._decide_edits(last=True)
        winner = await self._confirm(docket.adopted) if docket.adopted else None
        run.commit(replace(run.progress, solver=winner or run.progress.solver, unconfirmed=False))

    @property
    def _rivals(self) -> list[Edit]:
        """The edits on trial in this step's part."""
        return [edit for edit in self.docket.of(self.docket.on_trial) if edit.part == self.part]

    @property
    def _width(self) -> int:
        """Two parts that take turns share the trial equally."""
        stages = self.run.stages
        return ceil(self.run.loop.trial_width / (stages.attempts if self.run.step >= stages.main_thaws_at else 1))

    @property
    def _vacancies(self) -> int:
        return self._width - len(self._rivals)

    @property
    def _is_full(self) -> bool:
        return bool(self._rivals) and self._vacancies < self._width / 4

    def _draft(self) -> Draft:
        draft, docket = super()._draft(), self.docket
        rejected = (found for found in docket.rejected if found[2].part == draft.part)
        return replace(
            draft,
            skill=self.working,
            last_number=max(draft.last_number, docket.last_number),
            rejected=[edit for _, _, edit in nlargest(MOST_SHOWN, rejected, key=lambda found: found[:2])],
            most=min(draft.most, self._vacancies),
            on_trial=self._rivals,
        )

    def _enter_description(self) -> None:
        """The description is a prompt that every user has for free, so it is tried like any edit."""
        text = self.run.crew.task.description
        if any(text == tried.text for tried in self.docket.edits.values()) or text in self.working.text:
            return
        draft = self._draft()
        edit = Edit("add", "The task's own description, which the solver has not been given.", text, aspects=("other",))
        limits = Limits(draft.max_length, self.run.loop.max_aspects, examples=(), sources=text)
        (edit,) = apply_edits(draft.skill, [edit], limits, draft.last_number, draft.on_trial).edits
        self.docket.enter(edit, origin="description")

    def _pool(self) -> list[Question]:
        """The train questions in use. It moves on with each new generator, when their rubrics are void anyway."""
        run, size = self.run, self.run.loop.trial_questions
        train = run.questions["train"]
        moved_at = max(run.progress.generator_since, (run.step - 1) // _POOL_LIFE * _POOL_LIFE)
        return [train[(moved_at * size + n) % len(train)] for n in range(min(POOL_STEPS * size, len(train)))]

    async def _round(self, on_trial: list[EditRow]) -> list[Contrast]:
        run, working = self.run, self.working
        questions = run.batch(run.loop.trial_questions, among=self._pool())

        async def contrast(question: Question, signs: dict[int, int]) -> Contrast:
            sides = ([self.docket.edits[n] for n, sign in signs.items() if sign == side] for side in (1, -1))
            skills = (with_edits(working, edits) for edits in sides)
            return Contrast(
                signs, *await together(run.crew.rollout(s.text, run.generator, question, run.step) for s in skills)
            )

        design = halves([row.number for row in on_trial], len(questions), f"{run.crew.task.seed} {run.step}")
        return await together(map(contrast, questions, design))

    def _decide_edits(self, last: bool) -> bool:
        """Whether any was adopted. At the `last`, what is still open stays on trial, in case the run is extended."""
        docket = self.docket
        contrasts, aims, adopted = docket.contrasts, docket.aims, len(docket.adopted)
        for part in sorted({edit.part for edit in docket.of(docket.on_trial)}):
            credited = [contrast.seen_as(partial(self._credited, part=part)) for contrast in contrasts]
            effects, untried = estimate(credited, aims)
            rows = [row for row in docket.on_trial if docket.edits[row.number].part == part]
            for row in sorted(rows, key=lambda row: -effects.get(row.number, Effect()).mean):
                if decision := self._decision(row, effects.get(row.number, Effect()), untried, contrasts, last):
                    docket.decide(row, decision, credited)
        return len(docket.adopted) > adopted

    def _decision(
        self, row: EditRow, effect: Effect, untried: Effect, contrasts: list[Contrast], last: bool
    ) -> Decision | None:
        if effect.questions:
            self.docket.measure(row, effect)
        decision = edit_gate(effect, untried, self.run.loop, last or self.run.step - row.step + 1 >= _LONGEST_TRIAL)
        adopting = bool(decision and decision.accepted)
        if objection := self._objection(row, contrasts, adopting):
            return Decision(False, objection)
        return decision if adopting or not last else None

    def _objection(self, row: EditRow, contrasts: list[Contrast], adopting: bool) -> str:
        """What an effect on the score cannot show."""
        if unscored := excess(contrasts, row.number, lambda rollout: not rollout.marks, errors=2.5):
            return f"{unscored} more answers could not be scored with it than without"
        if broken := excess(contrasts, row.number, lambda rollout: bool(rollout.broken_constraints), errors=1.5):
            return f"{broken} more answers broke a hard constraint with it than without"
        if gave_up := excess(contrasts, row.number, lambda rollout: rollout.gave_up, errors=2):
            return f"{gave_up} more answers found nothing with it than without"
        if not adopting:
            return ""
        # It was allowed beside the edits that it came with, which may not have been adopted.
        working, cap = self.working, super()._draft().max_length
        harm = damage(working, with_edits(working, self.docket.of([row])), cap)
        return harm and f"it helps, but {harm}"

    async def _confirm(self, adopted: list[EditRow]) -> int | None:
        run, docket = self.run, self.docket
        candidate = Candidate(self.working, tuple(docket.of(adopted)))
        # A constraint must hold on every question; a score needs only enough to catch a clash.
        most = None if run.crew.task.constraints else run.loop.trial_questions
        match = await self._match(candidate.skill, run.questions["solver_validation"][:most], baseline=run.step)
        decision = confirming_gate(match.scores, self._promises(adopted), run.loop, match.growth, match.breach)
        version, winner = run.next_version("solver"), run.decide("solver", candidate, decision)
        if winner:
            docket.confirm(candidate.skill, version, held_up=match.scores.gain > 0)
        elif not self._blameless(match):  # or else they stay adopted, and meet the next confirmation
            docket.undo(version, decision.reason)
        return winner

    def _promises(self, adopted: list[EditRow]) -> list[Effect]:
        """On the final answer. With two attempts, edits were adopted on other rewards, so these are fitted afresh."""
        if self.run.stages.attempts == 1:
            return [Effect.within(row.low or 0.0, row.high or 0.0) for row in adopted]
        effects, _ = estimate(self.docket.contrasts, self.docket.aims)
        return [effects.get(row.number, Effect()) for row in adopted]

    def _blameless(self, match: Match) -> bool:
        """Whether the candidate was rejected for missing scores or broken constraints, and had no more of them."""
        sides = match.before, match.after
        if match.scores.undecidable(self.run.loop.min_coverage):
            before, after = (sum(not rollout.marks for rollout in side) for side in sides)
            return after <= before
        before, after = (sum(bool(rollout.broken_constraints) for rollout in side) for side in sides)
        return 0 < after <= before
