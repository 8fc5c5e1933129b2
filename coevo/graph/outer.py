"""The outer loop: the generator skill learns from audits, and is chosen by audits alone."""

from collections.abc import Awaitable, Callable, Sequence

from coevo.domain.audits import Findings
from coevo.domain.decision import Decision
from coevo.domain.errors import Unusable
from coevo.domain.generator_gates import Objectives, clearly_lost, noise_scaled_pareto_gate
from coevo.domain.paired import pair_scores
from coevo.domain.skill import Skill, parse_generator
from coevo.domain.solver_gates import paired_gate
from coevo.domain.task import Loop
from coevo.graph.audits import Audit
from coevo.graph.run import Run
from coevo.graph.state import Proposal
from coevo.work.flow import both, together

GeneratorGate = Callable[[Run, Sequence[Audit], Skill], Awaitable[Decision]]


async def draw_aspects(run: Run) -> None:
    run.begin(0, "Drawing the aspects of a good answer" if run.crew.grader.writer else "Starting")
    given = parse_generator(run.crew.materials.generator_seed)
    generator = await run.crew.with_aspects(given, run.questions["train"])
    run.ledger.seed("generator", generator, given)
    run.keep(run.history.add("generator", generator, None, 0, "seed"))
    run.commit(run.progress)


async def audit(run: Run, audits: Sequence[Audit]) -> Findings:
    run.begin(run.progress.step, f"Step {run.progress.step}: auditing the rubrics")
    return sum(await together(each.findings(run) for each in audits), Findings())


async def distil(run: Run, findings: Findings) -> Proposal:
    if not findings:
        return Proposal.none(run.generator, "the audits gave nothing to learn from")
    draft = run.draft("generator")
    standing = run.crew.rubric_writer.standing
    try:
        return Proposal(await run.crew.rewriter.rewrite_generator(draft, findings, standing, run.step))
    except Unusable as error:
        return Proposal.none(run.generator, f"the rewriter's reply could not be used: {error}")


async def generator_trial(run: Run, proposal: Proposal, audits: Sequence[Audit], gate: GeneratorGate) -> None:
    run.begin(run.step, f"Step {run.step}: trying the new generator skill")
    decision = proposal.refusal or await gate(run, audits, proposal.candidate.skill)
    winner = run.decide_as_one("generator", proposal.candidate, decision)
    run.commit(run.progress.after_audit(winner, run.loop))


def by_audits(rule: Callable[[Objectives, Loop], Decision]) -> GeneratorGate:
    """The rule is handed the audit objectives and the thresholds, and so cannot see the solver's score."""

    async def gate(run: Run, audits: Sequence[Audit], candidate: Skill) -> Decision:
        measured = await together(each.objective(run, candidate) for each in audits)
        return rule({each.name: found for each, found in zip(audits, measured, strict=True) if found.pairs}, run.loop)

    return gate


async def by_audits_in_turn(run: Run, audits: Sequence[Audit], candidate: Skill) -> Decision:
    """Scaled to the noise, the cheapest audit first. Once one shows a loss, the dearer ones are not paid for."""
    objectives = {}
    for each in audits:
        if (found := await each.objective(run, candidate)).pairs:
            objectives[each.name] = found
        if clearly_lost(found, run.loop):
            break
    return noise_scaled_pareto_gate(objectives, run.loop)


async def by_solver_score(run: Run, audits: Sequence[Audit], candidate: Skill) -> Decision:
    """The paper's negative control: it favours the rubrics that the solver finds easy."""
    questions = run.questions["solver_validation"]
    before, after = await both(
        run.rollouts(questions, run.solver, run.generator), run.rollouts(questions, run.solver, candidate)
    )
    run.keep_rollouts(before, "solver_validation", run.progress.solver, run.progress.generator)
    run.keep_rollouts(after, "solver_validation", run.progress.solver, run.next_version("generator"))
    return paired_gate(pair_scores(before, after, [question.id for question in questions]), run.loop)
