"""The commands that only read the store."""

from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import click

from coevo.cli import options
from coevo.cli.outcome import explained, print_json, store_flag
from coevo.resources import DEFAULT_STORE

_kind = click.option("--kind", type=click.Choice(["solver", "generator"]), default="solver", help="Which skill.")
_at = click.option("--at", type=int, metavar="STEP", help="The skill as it stood after this step; 0 is the seed.")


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
@options.several(options.run_id, _at, _kind, options.store, options.as_json)
@explained
def show(run: str | None, at: int | None, kind: Any, store: Path, as_json: bool) -> None:
    """Show a run's decisions, verdict and cost; or with --at, a skill as it stood. RUN may be the start of an id.

    \b
    Examples:
      coevo show 3f2a
      coevo show --at 4
    """
    from coevo.cli.blamed import heading
    from coevo.cli.reports import print_result
    from coevo.cli.terminal import prompt, say
    from coevo.operations import blame as blaming
    from coevo.operations import results

    if at is None and kind != "solver":
        raise click.UsageError("--kind goes with --at.")
    if at is None:
        result = results.show(store, run)
        return print_json(result) if as_json else print_result(result, store_flag({"store": store}), full=True)
    found = blaming.blame(store, run, kind, at)
    if as_json:
        return print_json(found)
    say(heading(found) + (f" Edits awaiting a confirmation: {len(found.pending)}." if found.pending else ""), "dim")
    return prompt(found.text)


@click.command()
@options.several(options.run_id, _at, _kind)
@click.option("--principle", metavar="ID", help="Show this line's birth and every change to it.")
@options.several(options.store, options.as_json)
@explained
def blame(run: str | None, at: int | None, kind: Any, principle: str | None, store: Path, as_json: bool) -> None:
    """Show each line of a skill with its origin, its status and its measured effect.

    \b
    Examples:
      coevo blame
      coevo blame --principle p7
    """
    from coevo.cli.blamed import print_blame, print_life
    from coevo.operations import blame as blaming

    if principle and at is not None:
        raise click.UsageError("--principle shows every step, so leave out --at.")
    if principle:
        return (print_json if as_json else print_life)(blaming.life(store, run, kind, principle))
    return (print_json if as_json else print_blame)(blaming.blame(store, run, kind, at))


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
@click.option("--without", multiple=True, metavar="ID", help="Drop this principle. coevo show lists the ids.")
@click.option("--part", type=click.Choice(["main", "revision"]), help="Of two attempts' prompts, only this one.")
@click.option("--output", "-o", type=options.PATH, help="Write to this file.")
@click.option("--folder", type=options.PATH, help="Write FOLDER/SKILL.md, named after the folder.")
@click.option("--html", is_flag=True, help="Write the viewer's report as one file.")
@click.option("--no-examples", is_flag=True, help="Leave questions and answers out of that report.")
@options.store
@explained
def export(
    run: str | None, kind: Any, version: int | None, without: tuple[str, ...], part: Any, output: Path | None,
    folder: Path | None, html: bool, no_examples: bool, store: Path,
) -> None:  # fmt: skip
    """Print a run's prompt, exactly as it was scored.

    \b
    Examples:
      coevo export > prompt.md
      coevo export --folder skills/shop-replies
      coevo export --html --no-examples
    """
    from coevo.cli.terminal import line, prompt, say
    from coevo.operations import export as exporting

    if (html and (without or folder or part or version is not None)) or (no_examples and not html):
        raise click.UsageError("--html goes with --no-examples and --output, and --no-examples only with --html.")
    if html:
        from coevo.viewer.report import html_report

        run_id, page = html_report(store, run, examples=not no_examples)
        return line(exporting.write_file(output or Path(f"coevo-{run_id}.html"), page).resolve())
    exported = exporting.export(store, run, kind, version, without, part)
    if exported.caveat:
        say(exported.caveat, "yellow")
    if exported.chaining:
        say(f"{exported.chaining}\nFor one of them alone, add --part main or --part revision.")
    if folder:
        line(exported.write_folder(folder))
    if output:
        line(exporting.write_file(output, exported.text))
    if folder or output:
        return None
    return prompt(exported.text)


@click.command()
@options.several(options.run_id, options.store)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1.  [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@explained
def view(run: str | None, store: Path, port: int, no_browser: bool) -> None:
    """Open the viewer, which shows why each skill changed. It follows a run that is still going.

    \b
    Example:
      coevo view
    """
    import webbrowser

    from coevo.services.store.database import Store
    from coevo.viewer.server import Viewer

    if store == DEFAULT_STORE:
        store = next((above / store for above in (Path.cwd(), *Path.cwd().parents) if (above / store).exists()), store)
    with Store(store, read_only=True) as opened:
        page = f"/runs/{opened.run(run).run_id}" if run or len(opened.runs()) == 1 else "/"
    with Viewer(store, port) as viewer, suppress(KeyboardInterrupt):
        click.echo(viewer.url + page)
        click.echo("Ctrl-C closes the viewer.", err=True)
        if not no_browser:  # in a thread: a text browser would wait for the page that this thread must serve
            Thread(target=webbrowser.open, args=[viewer.url + page], daemon=True).start()
        viewer.serve_forever()


COMMANDS = runs, show, blame, diff, export, view
