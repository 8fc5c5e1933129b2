"""The inner loop: the solver skill learns from the criteria that its answers miss."""

from dataclasses import replace

from coevo.domain.errors import Unusable
from coevo.domain.gates import paired_gate
from coevo.domain.paired import growth, pair_scores
from coevo.domain.rubric import Rollout
from coevo.graph.run import Run
from coevo.graph.state import Proposal
from coevo.work.flow import both


async def grade_batch(run: Run) -> list[Rollout]:
    step = run.progress.step + 1
    run.begin(step, f"Step {step} of {run.crew.task.budget.steps}: answering and grading a train batch")
    batch = await run.rollouts(run.batch(), run.solver, run.generator)
    run.keep_rollouts(batch, "train", run.progress.solver, run.progress.generator)
    return batch


async def rewrite_solver(run: Run, batch: list[Rollout]) -> Proposal:
    if not any(rollout.marks for rollout in batch):
        return Proposal.none(run.solver, f"no answer in the batch could be scored: {batch[0].problem}")
    if not any(rollout.misses for rollout in batch):
        return Proposal.none(run.solver, "the batch met every criterion")
    draft = run.history.draft("solver", run.progress.solver, run.loop.max_growth)
    try:
        return Proposal(
            await run.crew.rewriter.rewrite_solver(draft, batch, run.crew.grader.aspects(run.generator), run.step)
        )
    except Unusable as error:
        return Proposal.none(run.solver, f"the rewriter's reply could not be used: {error}")


async def paired_trial(run: Run, proposal: Proposal) -> None:
    """One candidate against the incumbent, on the same questions and rubrics."""
    decision, progress = proposal.refusal, run.progress
    if decision is None:
        run.begin(run.step, f"Step {run.step}: trying the new solver skill")
        questions = run.questions["solver_validation"]
        # An incumbent is always sample 0, and a candidate never: a winner is measured afresh, as it won partly by luck.
        before, after = await both(
            run.rollouts(questions, run.solver, run.generator),
            run.rollouts(questions, proposal.candidate.skill, run.generator, sample=run.step),
        )
        run.keep_rollouts(before, "solver_validation", progress.solver, progress.generator)
        run.keep_rollouts(after, "solver_validation", run.next_version("solver"), progress.generator)
        broken = [text for rollout in after for text in rollout.broken_constraints]
        grew = 1.0 if run.crew.task.wants_length else growth(before, after)
        decision = paired_gate(pair_scores(before, after), run.loop, grew, broken)
    winner = run.decide("solver", proposal.candidate, decision)
    run.commit(progress.after_step(winner, tried=proposal.refusal is None))


async def regrade(run: Run) -> None:
    """A new generator voids the incumbent's scores. Its answers stand, so only the grading is paid for."""
    progress = run.progress
    run.begin(progress.step, "Grading the solver's answers again, under the new rubrics")
    rollouts = await run.rollouts(run.questions["solver_validation"], run.solver, run.generator)
    run.keep_rollouts(rollouts, "solver_validation", progress.solver, progress.generator)
    run.commit(replace(progress, measured=(progress.solver, progress.generator)))
