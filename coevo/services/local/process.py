"""Run the server as a child process, which keeps llama.cpp's log, signals and crashes out of this one."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

from coevo.domain.errors import CoevoError
from coevo.services.local import server
from coevo.services.local.hub import gguf_file


@contextmanager
def serve(repo: str, say: Callable[[str], None]) -> Iterator[str]:
    """Serve the model on a free loopback port, and yield the base URL."""
    model = gguf_file(repo, say)
    say(f"Loading {repo}")
    with (
        TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        subprocess.Popen(
            [sys.executable, "-P", server.__file__, model],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # Ctrl-C reaches only the parent, which may still want the replies in flight
        ) as child,
    ):
        try:
            assert child.stdout is not None
            address = next((line.strip() for line in child.stdout if line.startswith("http://")), None)
            if address is None:
                log.seek(0)
                raise CoevoError(
                    f"The local server did not start. If {model} is damaged, delete it and it is built again.\n"
                    f"{log.read()[-1000:]}"
                )
            yield f"{address}/v1"
        finally:
            child.kill()
