"""The commands that prepare, start and resume a run."""

import sys
from pathlib import Path
from typing import Any

import click

from coevo.cli import options
from coevo.cli.outcome import explained, perform, print_json, store_flag
from coevo.resources import DATA

_DEMO = DATA / "examples" / "demo" / "task.toml"


@click.command()
@options.several(options.model, options.seed, options.method, options.budget, options.store, options.as_json)
@explained
def demo(store: Path, as_json: bool, **flags: Any) -> None:
    """Run the bundled example on a small local model.

    \b
    Examples:
      coevo demo
      coevo demo --base-url http://127.0.0.1:8000/v1 --model NAME
    """
    if flags["base_url"] and not flags["model"]:
        raise click.UsageError("--base-url needs --model, the name of the model that it serves.")
    # A served model may be a strong one, and may give no logprobs: it gets the usual prompts and judge.
    task = _DEMO if not flags["model"] or flags["model"].startswith("local:") else _DEMO.with_name("served.toml")
    _start(task, flags, store, as_json)


@click.command()
@options.several(options.task_file, options.task, options.model, options.method, options.budget)
@click.option("--dry-run", is_flag=True, help="Estimate calls, tokens and cost. Spends nothing.")
@click.option("--preview", is_flag=True, help="Spend a few calls to show five rubrics with graded answers.")
@options.several(options.store, options.as_json)
@explained
def run(task: Path | None, dry_run: bool, preview: bool, store: Path, as_json: bool, **flags: Any) -> None:
    """Evolve a prompt. Flags override the TASK file.

    \b
    Examples:
      coevo run --data questions.csv --describe "A good answer ..." --model NAME
      coevo run task.toml --preview
    """
    if not (dry_run or preview):
        return _start(task, flags, store, as_json)
    from coevo.cli import findings
    from coevo.operations import preview as previewing

    plan = _plan(task, flags)
    if dry_run:
        return (print_json if as_json else findings.print_estimate)(plan.estimate())
    previewed = perform(lambda listener: previewing.preview(plan, store, listener))
    return (print_json if as_json else findings.print_preview)(previewed)


@click.command()
@options.several(options.run_id, options.budget, options.model, options.store, options.as_json)
@explained
def resume(run: str | None, store: Path, as_json: bool, **flags: Any) -> None:
    """Go on with a stopped run, or give a finished one more budget.

    \b
    Examples:
      coevo resume
      coevo resume 3f2a --steps 24
    """
    from coevo.operations import resume as resuming

    _finish(perform(lambda listener: resuming.resume(store, run, options.settings(flags), listener)), store, as_json)


@click.command()
@options.several(options.task_file, options.model, options.store, options.as_json)
@explained
def doctor(task: Path | None, store: Path, as_json: bool, **flags: Any) -> None:
    """Try every role with one small call.

    \b
    Example:
      coevo doctor task.toml
    """
    from coevo.cli.findings import print_checkups
    from coevo.operations import doctor as checking
    from coevo.operations.setup import Setup

    setup = Setup.from_settings(task, options.settings(flags) | ({} if task else {"description": "A check-up."}))
    checkups = perform(lambda listener: checking.doctor(setup, store, listener))
    ok = all(checkup.ok for checkup in checkups)
    print_json({"ok": ok, "roles": checkups}) if as_json else print_checkups(checkups)
    sys.exit(0 if ok else 1)


@click.command()
@click.argument("file", metavar="[DATA]", type=options.PATH, required=False)
@options.several(options.data, options.describe, options.model)
@click.option("--write-questions", type=click.IntRange(1, 2000), help="Have the model write this many questions.")
@click.option("--output", "-o", type=options.PATH, default="task.toml", show_default=True, help="The task file.")
@options.store
@explained
def init(file: Path | None, write_questions: int | None, output: Path, store: Path, **flags: Any) -> None:
    """Write a commented task file for a data file.

    \b
    Examples:
      coevo init questions.csv --describe "A good answer ..." --model NAME
      coevo init --write-questions 100 --describe "A good answer ..." --model NAME
    """
    from coevo.operations import init as starting

    given = options.settings(flags | {"data": file or flags["data"]})
    perform(lambda listener: starting.init(given, output, write_questions, store, listener))


def _plan(task: Path | None, flags: dict[str, Any]) -> Any:
    from coevo.operations.plan import Plan
    from coevo.operations.setup import Setup

    return Plan.of(Setup.from_settings(task, options.settings(flags)))


def _start(task: Path | None, flags: dict[str, Any], store: Path, as_json: bool) -> None:
    from coevo.operations.run import start

    plan = _plan(task, flags)
    _finish(perform(lambda listener: start(plan, store, listener)), store, as_json)


def _finish(result: Any, store: Path, as_json: bool) -> None:
    from coevo.cli.reports import print_result

    if as_json:
        return print_json(result)
    click.echo()
    return print_result(result, store_flag({"store": store}), full=False)


COMMANDS = demo, run, resume, doctor, init
