"""How a command runs its job, and how it ends: an exit status, and one sentence for a mistake."""

import json
import sys
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, TypeVar

import click

from coevo.domain.errors import CoevoError, InputError, Stopped

T = TypeVar("T")


def explained(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**options: Any) -> None:
        try:
            command(**options)
        except KeyboardInterrupt:
            _give_up(Stopped("Interrupted."), options)
        except CoevoError as error:
            _give_up(error, options)

    return guarded


def perform(job: Callable[[Any], Coroutine[Any, Any, T]]) -> T:
    """Runs `job(listener)` with live progress. Ctrl-C and SIGTERM stop it cleanly."""
    import asyncio
    import signal

    from coevo.cli.progress import watching

    stopped = Stopped("Interrupted.")

    async def stoppable() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        # Not by way of SIGINT, which a shell's background jobs ignore.
        before = signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        try:
            with watching() as listener:
                return await job(listener)
        except (KeyboardInterrupt, asyncio.CancelledError) as error:
            stopped.result = getattr(error.__cause__, "result", None)
            raise
        finally:
            signal.signal(signal.SIGTERM, before)

    try:
        return asyncio.run(stoppable())
    except (KeyboardInterrupt, asyncio.CancelledError):
        raise stopped from None


def print_json(value: Any) -> None:
    from coevo.services.store.tables import to_json

    click.echo(json.dumps(to_json(value), ensure_ascii=False, indent=2))


def store_flag(options: dict[str, Any]) -> str:
    from shlex import quote

    from coevo.resources import DEFAULT_STORE

    return "" if options["store"] == DEFAULT_STORE else f" --store {quote(str(options['store']))}"


def _give_up(error: CoevoError, options: dict[str, Any]) -> None:
    from coevo.cli.terminal import say

    stopped = isinstance(error, Stopped)
    say(f"{'Stopped' if stopped else 'Error'}: {error}", "yellow" if stopped else "red")
    if error.result and click.get_current_context().command.name != "compare":
        say(f"Nothing is lost. To go on: coevo resume {error.result.run_id}{store_flag(options)}")
    elif stopped:
        say("Nothing is lost. The same command goes on from here.")
    if options.get("as_json"):
        nothing = {"calls": 0, "tokens": 0} if isinstance(error, InputError) else {}
        unknown = dict.fromkeys(["run_id", "verdict", "calls", "tokens", "solver_skill", "generator_skill"]) | nothing
        print_json(error.result or unknown | {"status": "stopped" if stopped else "failed", "stop_reason": str(error)})
    sys.exit(error.exit_status)
