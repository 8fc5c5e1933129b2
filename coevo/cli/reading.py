"""The commands that only read the store."""

import sys
from pathlib import Path
from typing import Any

import click

from coevo.cli import options
from coevo.cli.outcome import explained, print_json, store_flag

_kind = click.option("--kind", type=click.Choice(["solver", "generator"]), default="solver", help="Which skill.")


@click.command()
@options.several(options.store, options.as_json)
@explained
def runs(store: Path, as_json: bool) -> None:
    """List the runs, the latest first.

    \b
    Example:
      coevo runs --json
    """
    from coevo.cli.reports import print_runs
    from coevo.operations.results import list_runs

    (print_json if as_json else print_runs)(list_runs(store))


@click.command()
@options.several(options.run_id, options.store, options.as_json)
@explained
def show(run: str | None, store: Path, as_json: bool) -> None:
    """Show a run's decisions, verdict and cost. RUN may be the start of an id.

    \b
    Example:
      coevo show 3f2a
    """
    from coevo.cli.reports import print_result
    from coevo.operations import results

    result = results.show(store, run)
    print_json(result) if as_json else print_result(result, store_flag({"store": store}), full=True)


@click.command()
@options.several(options.run_id, _kind)
@click.option("--from", "old", type=int, default=0, help="A version.  [default: 0, the seed]")
@click.option("--to", "new", type=int, help="A version.  [default: the latest accepted]")
@options.several(options.store, options.as_json)
@explained
def diff(run: str | None, kind: Any, old: int, new: int | None, store: Path, as_json: bool) -> None:
    """Show how a skill changed between two versions.

    \b
    Example:
      coevo diff --kind generator
    """
    from coevo.cli import terminal
    from coevo.operations import results

    lines = results.diff(store, run, kind, old, new)
    if as_json:
        return print_json({"kind": kind, "diff": lines})
    return terminal.diff(lines) if lines else terminal.say("The two versions are the same.")


@click.command()
@options.several(options.run_id, _kind)
@click.option("--version", type=int, help="A version.  [default: the latest accepted; after `worse`, the seed]")
@click.option("--output", "-o", type=options.PATH, help="Write the text to this file.")
@click.option("--folder", type=options.PATH, help="Write FOLDER/SKILL.md, named after the folder.")
@options.store
@explained
def export(
    run: str | None, kind: Any, version: int | None, output: Path | None, folder: Path | None, store: Path
) -> None:
    """Print a run's prompt, exactly as it was scored.

    \b
    Examples:
      coevo export > prompt.md
      coevo export --folder skills/shop-replies
    """
    from coevo.cli.terminal import line, say
    from coevo.operations import export as exporting

    exported = exporting.export(store, run, kind, version)
    if exported.caveat:
        say(exported.caveat, "yellow")
    if folder:
        line(exported.write_folder(folder))
    if output:
        line(exporting.write_file(output, exported.text))
    if not (folder or output):
        line(exported.text) if sys.stdout.isatty() else click.echo(exported.text.encode(), nl=False)


COMMANDS = runs, show, diff, export
