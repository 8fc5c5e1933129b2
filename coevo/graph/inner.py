"""The inner loop as in the paper: one candidate at a time, against the incumbent on solver validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coevo.domain.decision import Decision
from coevo.domain.errors import Unusable
from coevo.domain.paired import Paired, growth, pair_scores
from coevo.domain.question import Question
from coevo.domain.rubric import Rollout
from coevo.domain.skill import Part, Skill
from coevo.domain.solver_gates import breach, paired_gate
from coevo.graph.feedback import train_batch
from coevo.graph.run import Run
from coevo.graph.state import Proposal
from coevo.work.flow import both
from coevo.work.rewriting import Draft


@dataclass(frozen=True)
class Match:
    before: list[Rollout]
    after: list[Rollout]

    @property
    def scores(self) -> Paired:
        return pair_scores(self.before, self.after, [rollout.question.id for rollout in self.before])

    @property
    def growth(self) -> float:
        return growth(self.before, self.after)

    @property
    def breach(self) -> str:
        return breach(self.before, self.after)


class InnerLoop:
    def __init__(self, run: Run) -> None:
        self.run = run

    @property
    def part(self) -> Part:
        """The part of the skill that this step's rewriter edits."""
        return self.run.stages.part(self.run.step)

    async def grade_batch(self) -> list[Rollout]:
        self._begin_step("answering and grading a train batch")
        return await train_batch(self.run, self.run.solver)

    async def rewrite(self, batch: list[Rollout]) -> Proposal:
        run, draft = self.run, self._draft()
        batch = sorted(batch, key=lambda r: (self._credited(r, self.part).score or 0.0, -len(r.spoiled)))
        if self.part == "main":
            batch = [rollout.first or rollout for rollout in batch]
        if not any(rollout.marks for rollout in batch):
            return Proposal.none(draft.skill, f"no answer in the batch could be scored: {batch[0].problem}")
        if not any(rollout.misses for rollout in batch):
            return Proposal.none(draft.skill, "the batch met every criterion")
        aspects = run.crew.grader.aspects(run.generator)
        try:
            return Proposal(await run.crew.rewriter.rewrite_solver(draft, batch, aspects, run.step))
        except Unusable as error:
            return Proposal.none(draft.skill, f"the rewriter's reply could not be used: {error}")

    async def trial(self, proposal: Proposal) -> None:
        run, decision = self.run, proposal.refusal
        if decision is None:
            run.begin(run.step, f"Step {run.step}: trying the new solver skill")
            match = await self._match(proposal.candidate.skill, run.questions["solver_validation"])
            decision = self._gate(match)
        winner = run.decide_as_one("solver", proposal.candidate, decision)
        run.commit(run.progress.after_step(winner, tried=proposal.refusal is None))

    async def confirm(self, last: bool) -> None:
        """Never due here, as each trial is of a whole skill."""

    async def regrade(self) -> None:
        """A new generator voids the incumbent's scores. Its answers stand, so only the grading is paid for."""
        run, progress = self.run, self.run.progress
        run.begin(progress.step, "Grading the solver's answers again, under the new rubrics")
        rollouts = await run.rollouts(run.questions["solver_validation"], run.solver, run.generator)
        run.keep_rollouts(rollouts, "solver_validation", progress.solver, progress.generator)
        run.commit(replace(progress, measured=(progress.solver, progress.generator)))

    def _begin_step(self, doing: str) -> None:
        step = self.run.progress.step + 1
        self.run.begin(step, f"Step {step} of {self.run.crew.task.budget.steps}: {doing}")

    def _draft(self) -> Draft:
        return self.run.draft("solver", self.part)

    def _credited(self, rollout: Rollout, part: Part) -> Rollout:
        return self.run.stages.credited(rollout, part, self.run.step)

    def _gate(self, match: Match) -> Decision:
        """On what the edited part answers for, which with one attempt is the whole match."""
        run = self.run
        own = Match(*([self._credited(rollout, self.part) for rollout in side] for side in (match.before, match.after)))
        decision = paired_gate(own.scores, run.loop, own.growth, match.breach)
        if run.stages.attempts == 1 or run.step < run.stages.main_thaws_at:
            return decision
        measured = "on the first attempt" if self.part == "main" else "on the second attempt, with the progress bonus"
        return replace(decision, reason=f"{measured}, {decision.reason}")

    async def _match(self, candidate: Skill, questions: Sequence[Question], baseline: int = 0) -> Match:
        """On the same questions and rubrics. `baseline` is the incumbent's sample number."""
        run = self.run
        # A candidate is never sample 0, so a winner is measured afresh as the incumbent: it won partly by luck.
        before, after = await both(
            run.rollouts(questions, run.solver, run.generator, baseline),
            run.rollouts(questions, candidate, run.generator, sample=run.step),
        )
        run.keep_rollouts(before, "solver_validation", run.progress.solver, run.progress.generator)
        run.keep_rollouts(after, "solver_validation", run.next_version("solver"), run.progress.generator)
        return Match(before, after)
