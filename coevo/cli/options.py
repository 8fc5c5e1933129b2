"""The options that several commands share, and how they become settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from coevo.resources import DEFAULT_STORE

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)

# Where in a task file each flag's value would stand, if not at the top under its own name.
_PLACES = {
    "describe": ("description",),
    "model": ("model", "name"),
    "base_url": ("model", "base_url"),
    "api_key_env": ("model", "api_key_env"),
    "max_tokens": ("model", "max_tokens"),
    "steps": ("budget", "steps"),
    "tokens": ("budget", "tokens"),
    "usd": ("budget", "usd"),
    "method": ("loop", "method"),
    "question_column": ("columns", "question"),
    "answer_column": ("columns", "answer"),
}


def settings(flags: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for flag, value in flags.items():
        if value is not None:
            *table, key = _PLACES.get(flag, (flag,))
            (found.setdefault(table[0], {}) if table else found)[key] = value
    return found


def several(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


store = click.option("--store", type=PATH, default=DEFAULT_STORE, show_default=True, help="The run store.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON on standard output.")
run_id = click.argument("run", required=False)
task_file = click.argument("task", type=PATH, required=False)
data = click.option("--data", type=PATH, help="Questions: CSV, TSV, JSON, JSONL, xlsx or one a line.")
method = click.option("--method", help="coevo (the default), decoevo, solver-only or score-coupled.")
seed = click.option("--seed", type=int, help="Decides the splits and every call's seed.")
describe = several(
    click.option("--describe", help="A paragraph on what a good answer is."),
    click.option("--question-column", help="The column that holds the questions."),
)
task = several(
    data,
    describe,
    click.option("--skill", type=PATH, help="The prompt to start from."),
    click.option("--attempts", type=int, help="2 adds a second attempt, which revises the first."),
    click.option("--event-schema", type=PATH, help="Event types and roles, for extraction from labelled texts."),
    seed,
)
model = several(
    click.option("--model", help="A model's name, local:REPO or litellm:PROVIDER/NAME."),
    click.option("--base-url", help="An OpenAI-compatible endpoint.  [default: OPENAI_BASE_URL, or OpenAI]"),
    click.option("--api-key-env", help="The environment variable that holds its key."),
    click.option("--max-tokens", type=int, help="The cap on one reply."),
    click.option("--concurrency", type=int, help="The most calls in flight."),
)
caps = several(
    click.option("--tokens", type=int, help="A hard cap on tokens."),
    click.option("--usd", type=float, help="A hard cap on dollars."),
)
budget = several(click.option("--steps", type=int, help="Inner steps in all."), caps)
source = several(
    click.option("--run", help="Take the settings and skills of this run.  [default: the latest]"),
    click.option("--task", type=PATH, help="Take them from this task file instead."),
)
