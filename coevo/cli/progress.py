"""Live progress on standard error: a status line in a terminal, plain lines elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from coevo.cli.terminal import err, plain, say
from coevo.domain.events import Event, Listener

_STYLES = {"accepted": "green", "rejected": "dim", "warning": "yellow"}


class Status:
    def __init__(self) -> None:
        self.latest = {"stage": "Starting", "spend": "", "progress": ""}
        self._spinner = Spinner("dots")
        self._marks: list[tuple[float, float]] = []  # the first and the latest time and share done

    def note(self, event: Event) -> None:
        self.latest[event.kind] = event.message
        if event.done is not None:
            if self._marks and event.done < self._marks[-1][1]:  # a comparison has begun its next run
                self._marks.clear()
            self._marks[1:] = [(time.monotonic(), event.done)]

    @property
    def time_left(self) -> str:
        if len(self._marks) < 2 or self._marks[1][1] <= self._marks[0][1]:
            return ""
        (began, first), (then, done) = self._marks
        seconds = (then - began) * (1 - done) / (done - first) - (time.monotonic() - then)
        return (
            "nearly done"
            if seconds < 5
            else f"about {seconds:.0f} s left"
            if seconds < 90
            else f"about {seconds / 60:.0f} min left"
        )

    @property
    def summary(self) -> str:
        return " · ".join(filter(None, [self.latest["spend"], self.latest["progress"], self.time_left]))

    def __rich__(self) -> Group:
        self._spinner.update(text=plain(self.latest["stage"]))
        bar = [ProgressBar(1, self._marks[-1][1], width=16)] if self._marks else []
        line = Table.grid(padding=(0, 1))
        line.add_row(*bar, plain(self.summary, "dim"))
        return Group(self._spinner, line)


@contextmanager
def watching() -> Iterator[Listener]:
    status = Status()

    def listen(event: Event) -> None:
        if event.kind not in status.latest:
            return say(event.message, _STYLES.get(event.kind, ""))
        status.note(event)
        if event.kind == "stage" and not err.is_terminal:
            say(f"{event.message}  [{status.summary}]" if status.latest["spend"] else event.message)
        return None

    if not err.is_terminal:
        yield listen
        return
    with Live(status, console=err, transient=True, redirect_stdout=False):
        yield listen
