"""The commands that measure answers, skills, methods and judges."""

import sys
from pathlib import Path
from typing import Any

import click

from coevo.cli import options
from coevo.cli.outcome import explained, perform, print_json

_answers = click.option("--answer-column", help="The column that holds the answers.")


@click.command()
@click.argument("answers", type=options.PATH)
@options.several(options.source, options.describe, _answers, options.model, options.caps)
@click.option("--output", "-o", type=options.PATH, help="Write each row's grades to this .csv or .jsonl file.")
@click.option("--fail-under", type=click.FloatRange(0, 1), help="Exit 1 if the mean score, from 0 to 1, is lower.")
@options.several(options.store, options.as_json)
@explained
def grade(
    answers: Path, run: str | None, task: Path | None, output: Path | None, fail_under: float | None,
    store: Path, as_json: bool, **flags: Any,
) -> None:  # fmt: skip
    """Grade any answers with a run's generator and judge.

    \b
    Example:
      coevo grade answers.csv --output graded.csv --fail-under 0.7
    """
    from coevo.cli.graded import grade_to
    from coevo.cli.terminal import say
    from coevo.operations.grade import prepare

    setup = prepare(answers, store, run, task, options.settings(flags))
    tally = perform(lambda listener: grade_to(output, as_json, setup, answers, store, listener))
    say(f"Scored {tally.scored:,} of {tally.rows:,} answers" + (f": mean {tally.mean:.3f}." if tally.scored else "."))
    if failure := tally.failure(fail_under):
        say(failure, "red")
        sys.exit(1)


@click.command("eval")
@click.argument("skills", nargs=-1)
@options.several(options.source, options.task, options.model)
@click.option("--solver-model", help="Answer with this model. Unlike --model, it leaves the evaluator as it is.")
@click.option("--solver-base-url", help="Where that model is served.")
@options.several(options.caps, options.store, options.as_json)
@explained
def evaluate(
    skills: tuple[str, ...], run: str | None, task: Path | None, solver_model: str | None, solver_base_url: str | None,
    store: Path, as_json: bool, **flags: Any,
) -> None:  # fmt: skip
    """Set the first skill against each of the others.

    A skill is a file, a version (final, seed, v3, RUN:final) or a control (none, description, placebo, swapped).
    With no rival named, it meets the seed and every control.

    \b
    Examples:
      coevo eval
      coevo eval final description --data new-questions.csv --solver-model OTHER
    """
    from coevo.cli.findings import print_evaluated
    from coevo.operations import evaluate as evaluating

    solver = options.settings({"model": solver_model, "base_url": solver_base_url}).get("model")
    settings = options.settings(flags | {"roles": solver and {"solver": solver}})
    contest = evaluating.prepare(skills, store, run, task, settings)
    (print_json if as_json else print_evaluated)(
        perform(lambda listener: evaluating.evaluate(contest, store, listener))
    )


@click.command()
@options.several(options.task_file, options.task, options.model, options.budget)
@click.option("--methods", help="Separated by commas; the first is the reference.  [default: the four methods]")
@click.option("--ablations", is_flag=True, help="decoevo and its four ablations, besides any --methods.")
@click.option("--seeds", type=options.COUNT, default=5, show_default=True, help="Runs of each method.")
@click.option("--dry-run", is_flag=True, help="Estimate the cost. Spends nothing.")
@options.several(options.store, options.as_json)
@explained
def compare(
    task: Path | None, methods: str | None, ablations: bool, seeds: int, dry_run: bool, store: Path, as_json: bool,
    **flags: Any,
) -> None:  # fmt: skip
    """Run methods side by side, on matched seeds, splits and budgets. The budget is each run's.

    \b
    Example:
      coevo compare task.toml --seeds 5 --tokens 2000000
    """
    from coevo.cli.findings import print_compared
    from coevo.cli.terminal import say
    from coevo.domain.task import MAIN_METHODS
    from coevo.operations import compare as comparing
    from coevo.operations.setup import Setup

    named = [name.strip() for name in methods.split(",")] if methods else []
    chosen = [*named, *(comparing.ABLATIONS if ablations else ())] or list(MAIN_METHODS)
    setup = Setup.from_settings(task, options.settings(flags))
    plans = comparing.plan_runs(setup, chosen, seeds)
    cost = comparing.estimate(plans)
    say(f"{len(plans) * seeds} runs should take about {cost}.")
    if not setup.task.budget.capped:
        say("The methods get the same steps. To give them the same tokens, set --tokens.")
    if not dry_run:
        (print_json if as_json else print_compared)(perform(lambda listener: comparing.compare(plans, store, listener)))
    elif as_json:
        print_json(cost)


@click.command()
@click.argument("labelled", type=options.PATH, required=False)
@options.several(options.source, options.describe, _answers, options.model, options.caps)
@click.option("--limit", type=options.COUNT, default=100, show_default=True, help="The most items to judge.")
@options.several(options.store, options.as_json)
@explained
def calibrate(
    labelled: Path | None, run: str | None, task: Path | None, limit: int, store: Path, as_json: bool, **flags: Any
) -> None:
    """Find out whether a judge deserves trust.

    LABELLED holds pairs with a preference, or answers with a score. Without it, the task's own questions are used.

    \b
    Example:
      coevo calibrate pairs.json --task task.toml
    """
    from coevo.cli.findings import print_calibration
    from coevo.operations import calibrate as calibrating
    from coevo.operations.setup import Setup

    setup = Setup.find(store, run, task, settings := options.settings(flags))
    setup = setup.reading(labelled, settings) if labelled else setup
    found = perform(lambda listener: calibrating.calibrate(setup, labelled, limit, store, listener))
    (print_json if as_json else print_calibration)(found)


COMMANDS = grade, evaluate, compare, calibrate
