"""Live progress on standard error: a status line in a terminal, plain lines elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.spinner import Spinner

from coevo.cli.terminal import err, plain, say
from coevo.domain.events import Event, Listener

_STYLES = {"accepted": "green", "rejected": "dim", "warning": "yellow"}


@contextmanager
def watching() -> Iterator[Listener]:
    latest = {"stage": "Starting", "spend": ""}
    spinner = Spinner("dots")

    def status() -> Spinner:
        spinner.update(text=plain(latest["stage"]) + plain(f"  {latest['spend']}", "dim"))
        return spinner

    def listen(event: Event) -> None:
        if event.kind in latest:
            latest[event.kind] = event.message
        if event.kind not in latest or (event.kind == "stage" and not err.is_terminal):
            say(event.message, _STYLES.get(event.kind, ""))

    if not err.is_terminal:
        yield listen
        return
    with Live(get_renderable=status, console=err, transient=True, redirect_stdout=False):
        yield listen
