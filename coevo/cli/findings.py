"""How estimates, previews and measurements are printed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from coevo.cli.reports import VERDICT_STYLES, gain, print_correction, print_spend
from coevo.cli.terminal import line, plain, table
from coevo.domain.report import MEASURES
from coevo.domain.text import brief, points
from coevo.services.store.calls import Spend

if TYPE_CHECKING:  # a dry run need not wait for the graph library to load
    from coevo.operations.agreement import Agreement
    from coevo.operations.calibrate import Calibration
    from coevo.operations.compare import Compared
    from coevo.operations.doctor import Checkup
    from coevo.operations.evaluate import Evaluated
    from coevo.operations.plan import Estimate
    from coevo.operations.preview import Preview


def print_estimate(estimate: Estimate) -> None:
    line("Questions: " + ", ".join(f"{n} {split.replace('_', ' ')}" for split, n in estimate.splits.items()))
    line()
    print_spend({str(role): spend for role, spend in estimate.roles.items()})
    line(
        f"The budget buys {estimate.steps} steps: about {Spend(estimate.calls, estimate.tokens, estimate.usd)}.", "bold"
    )
    line(f"This assumes {estimate.assumes}.")
    for note in estimate.notes:
        line(note)


def print_preview(preview: Preview) -> None:
    for rollout in preview.rollouts:
        line(brief(rollout.question.text, 300), "bold")
        line(brief(rollout.answer, 700))
        line(f"Score: {points(rollout.score)} {rollout.problem}", "cyan")
        rows = ([f"{g.value:.2g}", f"{g.criterion.weight:g}", g.criterion.text, g.evidence] for g in rollout.grades)
        table([">Grade", ">Weight", "Criterion", "Evidence"], rows)
    line(f"Headroom: {points(preview.headroom)} points in 100. This preview spent {preview.spent}.", "bold")
    for warning in preview.warnings:
        line(warning, "yellow")
    line("If these rubrics miss what you care about, mend the description before you run.")
    line()
    print_estimate(preview.estimate)


def print_checkups(checkups: list[Checkup]) -> None:
    rows = ([c.role, c.model, plain("ok", "green") if c.ok else plain("failed", "red"), c.finding] for c in checkups)
    table(["Role", "Model", "Result", ""], rows)


def print_evaluated(found: Evaluated) -> None:
    line(f"{found.skill} on {found.questions} questions, by {MEASURES[found.measure]}. Scores are in 100.")
    line()
    confidence = next((f" ({100 * r.comparison.confidence:.4g}%)" for r in found.against.values()), "")
    table(
        ["Against", ">Its score", f">{found.skill}", f">Gain{confidence}", ">Paired", ">Words", "Verdict"],
        (
            [
                name, points(r.comparison.before), points(r.comparison.after),
                gain(r.comparison.gain, r.comparison.low, r.comparison.high), r.comparison.paired,
                f"{r.words.before:.0f} / {r.words.after:.0f}" if r.words else "-",
                plain(r.verdict, VERDICT_STYLES[r.verdict]),
            ]
            for name, r in found.against.items()
        ),
    )  # fmt: skip
    for name, report in found.against.items():
        if report.verdict == "no-evidence":
            line(f"Against {name}: {report.reason}. {report.advice}")
        if report.f1:
            line(f"Against {name}: mean F1 {points(report.f1[0].after)}, where it has {points(report.f1[0].before)}.")
    for name, report in list(found.against.items())[:1]:  # its own attempts are the same against every rival
        if report.correction:
            print_correction(report.correction, name, found.skill)
            line(" ".join(report.warnings), "yellow")
    if swap := found.swapped_rubrics:
        meaning = (
            "the rubrics are specific to their questions"
            if swap.verdict == "improved"
            else "no sign that the rubrics are specific to their questions"
        )
        line(f"Under other questions' rubrics it scores {points(swap.before)}, not {points(swap.after)}: {meaning}.")
    line(f"Spent {found.spent}.", "dim")


def print_compared(found: Compared) -> None:
    unit = (
        "net share of rubric-blind preferences won"
        if found.measure == "rubrics"
        else f"points by {MEASURES[found.measure]}"
    )
    line(f"Gain over the seed skill on the test split, in {unit}: {found.seeds} seeds, 95% intervals.")
    line()
    table(
        ["Method", ">Score", ">Gain", f">Less {found.standings[0].method}'s", ">Holm p", ">Improved", ">Tokens a run"],
        (
            [
                s.method, points(s.score), gain(s.gain.value, s.gain.low, s.gain.high),
                gain(s.versus_first.value, s.versus_first.low, s.versus_first.high) if s.versus_first else "-",
                "-" if s.adjusted_p is None else f"{s.adjusted_p:.2g}",
                f"{s.improved} of {found.seeds}", f"{s.tokens:,}",
            ]
            for s in found.standings
        ),
    )  # fmt: skip
    if any(standing.agreement_before for standing in found.standings):
        line("Agreement of generated rubrics with the gold ones: precision / recall / F1")
        rows = ([s.method, _agreement(s.agreement_before), _agreement(s.agreement_after)] for s in found.standings)
        table(["Method", ">Seed generator", ">Final generator"], rows)


def print_calibration(found: Calibration) -> None:
    rows = (
        [
            f.name,
            f"{f.value:.2f}",
            "" if f.low is None else f"{f.low:.2f} to {f.high:.2f}",
            f.count,
            plain(f.concern, "yellow"),
        ]
        for f in found.findings
    )
    table(["Measure", ">Value", ">95% interval", ">n", "Concern"], rows)
    line(f"Scored {found.scored} of {found.items} items. Spent {found.spent}.", "dim")


def _agreement(found: Agreement | None) -> str:
    return " / ".join(map(points, (found.precision, found.recall, found.f1))) if found else "-"
