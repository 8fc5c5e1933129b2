"""The end of a run: the seed against the final skill, on the test split."""

from collections.abc import Sequence
from dataclasses import replace

from coevo.domain.errors import CoevoError
from coevo.domain.report import Report, cannot_learn
from coevo.domain.splits import FEWEST_TO_DECIDE, Placed
from coevo.domain.statistics import alpha_at
from coevo.graph.feedback import collapse
from coevo.graph.run import Run
from coevo.services.store.tables import to_json
from coevo.work.evaluation import Evaluation
from coevo.work.flow import both


async def give_verdict(run: Run, test: Sequence[Placed], stop_reason: str) -> None:
    progress = run.progress
    run.journal.require_usable(patience=1)
    if progress.judged != (progress.solver, progress.generator):
        progress = replace(
            progress, judged=(progress.solver, progress.generator), looks=progress.looks + bool(progress.solver)
        )
        report = await _compare(run, test, look=max(1, progress.looks))
        run.row.verdict, run.row.report = report.verdict, to_json(report)
    run.row.status, run.row.stop_reason = "finished", stop_reason
    run.commit(progress)


async def _compare(run: Run, test: Sequence[Placed], look: int) -> Report:
    run.begin(run.progress.step, f"Comparing the seed and the final skill on {len(test)} test questions")
    evaluation = Evaluation(run.crew, run.generator, test)
    seed, final = run.history.versions["solver"][0].text, run.solver.text
    before, after = await both(*(evaluation.rollouts(evaluation.contender(skill)) for skill in (seed, final)))
    report = await evaluation.report((seed, final), before, after, alpha_at(look))
    run.journal.require_usable(patience=1)
    if not report.comparison.paired:
        problem = next(rollout.problem for rollout in [*before, *after] if rollout.problem)
        run.journal.log.forget_failures_since(run.progress.commits)
        raise CoevoError(f"No test question could be scored for both skills. The first problem: {problem}")
    run.keep_rollouts(before, "test", 0, run.progress.generator)
    if run.progress.solver:
        run.keep_rollouts(after, "test", run.progress.solver, run.progress.generator)
    else:
        report = replace(report, reason="nothing beat the seed, so it is unchanged")
    return replace(report, collapse=collapse(run), warnings=(*report.warnings, *_warnings(run, test, look)))


def _warnings(run: Run, test: Sequence[Placed], look: int) -> list[str]:
    sql = "SELECT score FROM rollouts WHERE run_id = ? AND split != 'test' AND score IS NOT NULL"
    warnings = cannot_learn([score for (score,) in run.store.execute(sql, (run.row.run_id,))])
    if len({placed.group for placed in test}) < FEWEST_TO_DECIDE:
        warnings.append(f"The test split is too small to decide: it needs {FEWEST_TO_DECIDE} independent questions.")
    if (count := len(run.questions["solver_validation"])) < FEWEST_TO_DECIDE:
        warnings.append(f"With {count} solver-validation questions, accepting an edit is largely chance.")
    if run.loop.shares_trials and run.crew.grader.writer and len(run.questions["generator_validation"]) < 3:
        warnings.append("With under three generator-validation questions, no new generator could be accepted.")
    if look > 1:
        warnings.append(f"This is look {look} at the test split, so the interval is widened to allow for the others.")
    return warnings
