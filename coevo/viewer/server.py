"""Serving a store on loopback. It only reads."""

import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from markupsafe import Markup

from coevo.domain.errors import CoevoError, InputError
from coevo.operations.browse.record import NotFound, Record
from coevo.operations.results import list_runs
from coevo.services.store.database import Store
from coevo.viewer.site import Site, frame, templates


class Viewer(ThreadingHTTPServer):
    def __init__(self, store: Path, port: int = 0) -> None:
        self.store = store
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(f"Cannot use port {port}: {error.strerror}. Leave out --port for a free one.") from error
        threading.Thread(target=templates().get_template, args=["overview.html"]).start()  # while the browser opens

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def page(self, target: str) -> str:
        address = urlsplit(target)
        match [unquote(part) for part in address.path.split("/") if part]:
            case []:
                runs = list_runs(self.store)
                content = Markup(templates().get_template("runs.html").render(runs=runs))
                live = any(run.status == "running" for run in runs)
                return frame([{"title": "Runs", "content": content}], status="running" if live else "")
            case ["runs", run, *path]:
                with Store(self.store, read_only=True) as store:
                    store.execute("BEGIN")  # one snapshot, though the run may be committing
                    site = Site(Record(store, store.run(run)))
                    return site.framed([site.render(path, dict(parse_qsl(address.query)))])
        raise NotFound


class _Handler(BaseHTTPRequestHandler):
    server: Viewer

    def do_GET(self) -> None:
        # A page elsewhere can point its own name at 127.0.0.1, but it cannot forge this header.
        if (self.headers["Host"] or "").rsplit(":", 1)[0] not in ("127.0.0.1", "localhost"):
            return self._send(HTTPStatus.FORBIDDEN, "This viewer answers only to 127.0.0.1 and localhost.")
        try:
            return self._send(HTTPStatus.OK, self.server.page(self.path))
        except (NotFound, CoevoError) as error:
            content = Markup("<h1>Not found</h1><p>{}</p>").format(str(error) or "This store has no such page.")
            return self._send(HTTPStatus.NOT_FOUND, frame([{"title": "Not found", "content": content}], status=""))

    def _send(self, status: HTTPStatus, page: str) -> None:
        body = page.encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", "frame-ancestors 'none'")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Quiet: a request line is of no use to the user."""
