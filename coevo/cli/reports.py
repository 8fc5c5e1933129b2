"""How a run's result is printed."""

from collections.abc import Sequence

from coevo.cli.terminal import diff, line, plain, table
from coevo.domain.report import MEASURES, Change, Correction, Report
from coevo.domain.statistics import Comparison
from coevo.domain.text import brief, dollars, points, signed
from coevo.operations.results import Result, Summary, diff_lines
from coevo.services.store.calls import Spend

VERDICT_STYLES = {"improved": "bold green", "worse": "bold red", "no-evidence": "bold yellow"}
_MOST_LISTED = 3


def gain(value: float | None, low: float | None, high: float | None) -> str:
    return signed(value) + ("" if low is None else f" ({signed(low)} to {signed(high)})")


def print_result(result: Result, store_flag: str, full: bool) -> None:
    line(f"Run {result.run_id} ({result.method}): {result.status} after {result.steps} steps: {result.stop_reason}")
    line()
    if full:
        _print_history(result)
    if result.report:
        _print_report(result.report, full)
    if full:
        rows = (
            [id, plain(text, "" if text in result.seed_skill else "green")] for id, text in result.principles.items()
        )
        table(["Id", f"Solver v{result.solver_version}"], rows)
    elif result.solver_skill != result.seed_skill:
        diff(diff_lines(result.seed_skill, result.solver_skill, "seed", f"solver v{result.solver_version}"))
        line()
    if full:
        print_spend(result.roles)
    ties = f" Near-tie pairs: {result.usable_near_ties} usable of {result.near_ties}." if result.near_ties else ""
    line(f"Spent {Spend(result.calls, result.tokens, result.usd)}.{ties}", "dim")
    if result.status in ("stopped", "failed"):
        line(f"Next: coevo resume {result.run_id}{store_flag}")
    elif result.verdict == "improved":
        line(f"Next: coevo export {result.run_id}{store_flag} > prompt.md")
    else:
        line(f"Next: coevo view {result.run_id}{store_flag}")


def print_spend(roles: dict[str, Spend]) -> None:
    rows = ([r, f"{s.calls:,}", f"{s.tokens:,}", dollars(s.usd)] for r, s in roles.items())
    table(["Role", ">Calls", ">Tokens", ">Cost"], rows)


def print_runs(runs: list[Summary]) -> None:
    table(
        ["Run", "Started (UTC)", "Status", "Method", ">Steps", "Verdict", ">Gain", "Task"],
        (
            [
                run.run_id, run.started_at[:16].replace("T", " "), run.status, run.method, run.steps,
                plain(run.verdict or "-", VERDICT_STYLES.get(run.verdict or "", "")),
                signed(run.gain), brief(run.description, 32),
            ]
            for run in runs
        ),
    )  # fmt: skip


def _print_history(result: Result) -> None:
    rows = (
        [d.step, d.kind if d.version is None else f"{d.kind} v{d.version}",
         plain("accepted", "green") if d.accepted else plain("rejected", "dim"), d.reason]
        for d in result.decisions
    )  # fmt: skip
    table([">Step", "Candidate", "Decision", "Why"], rows)


def _print_report(report: Report, full: bool) -> None:
    found = report.comparison
    line(f"Verdict: {report.verdict}: {report.reason}.", VERDICT_STYLES[report.verdict])
    line(f"  Score     {points(found.before)} to {points(found.after)} in 100, by {MEASURES[report.measure]}")
    line(f"  Gain      {_evidence(found)}")
    shown = f"; could show {points(found.smallest_effect)} points" if found.smallest_effect else ""
    line(f"  Coverage  {found.paired} of {found.total} test questions{shown}")
    if official := report.official:
        line(f"  Official  {official.before:.3f} to {official.after:.3f}, on {official.name}'s own scale")
    if tally := report.preference:
        line(f"  Blind     {tally.after} for the new skill, {tally.before} for the seed, {tally.neither} for neither")
    if control := report.length_control:
        line(f"  Control   against the seed at the same length: {_evidence(control)}")
    if collapse := report.collapse:
        rate = f"{collapse.collapsed / collapse.groups:.0%}"
        line(f"  Collapse  {rate}: in {collapse.collapsed} of {collapse.groups} train groups no sample stood out")
    forms = (report.words, "{:.0f}"), (report.tokens_per_answer, "{:.0f}"), (report.usd_per_answer, "${:.5f}")
    costs = (f"{form.format(c.before)} to {form.format(c.after)} {c.name}" for c, form in forms if c)
    line(f"  Answer    {', '.join(costs).removesuffix(' usd')}")
    for note in filter(None, [report.advice, *report.warnings]):
        line(f"  {note}", "yellow")
    line()
    if report.correction:
        print_correction(report.correction, "Seed", "Final")
    if report.f1:
        _print_changes("F1", report.f1, "Texts")
    if report.aspects and (full or report.f1):
        _print_changes("Aspect", report.aspects, "Criteria")
    if worse := report.worse_questions:
        listed = worse[: 10 if full else _MOST_LISTED]
        heading = f"Questions that got worse ({len(listed)} of {len(worse)})"
        table([heading, ">Seed", ">Final"], ([brief(c.name), points(c.before), points(c.after)] for c in listed))


def print_correction(found: Correction, old_name: str, new_name: str) -> None:
    sides = {name: attempts for name, attempts in ((old_name, found.before), (new_name, found.after)) if attempts}
    table(
        ["", ">First attempt", ">Second", ">Difference", ">Wrong to right", ">Right to wrong", ">Changed"],
        (
            [
                name, points(a.comparison.before), points(a.comparison.after),
                gain(a.comparison.gain, a.comparison.low, a.comparison.high),
                points(a.wrong_to_right), points(a.right_to_wrong), f"{a.changed:.0%}" + " (copying)" * a.copying,
            ]
            for name, a in sides.items()
        ),
    )  # fmt: skip
    control, tokens = found.control, found.tokens
    cost = f" for {tokens.before:.0f} tokens an answer, where two attempts take {tokens.after:.0f}" if tokens else ""
    line(f"Without revising, a vote among first attempts scores {points(control.before)}{cost}.")
    line(f"Revising against that vote: {gain(control.gain, control.low, control.high)}.")
    line()


def _print_changes(what: str, changes: Sequence[Change], counted: str) -> None:
    rows = ([brief(c.name), points(c.before), points(c.after), signed(c.after - c.before), c.count] for c in changes)
    table([what, ">Seed", ">Final", ">Change", f">{counted}"], rows)


def _evidence(found: Comparison) -> str:
    test = "" if found.p_value is None else f", Wilcoxon p = {found.p_value:.2g}"
    return f"{gain(found.gain, found.low, found.high)} at {100 * found.confidence:.4g}% confidence{test}"
