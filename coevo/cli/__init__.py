"""The command line. A command imports what it needs when it runs, so that help starts at once."""

import io
import sys

import click

from coevo.cli import measuring, reading, running


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="coevo")
def cli() -> None:
    """Evolve a system prompt and its rubric generator together, with evidence you can trust.

    \b
    Example:
      coevo run --data questions.csv --describe "A good answer ..." --model NAME
    """


for command in (*running.COMMANDS, *reading.COMMANDS, *measuring.COMMANDS):
    cli.add_command(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    cli(prog_name="coevo")
