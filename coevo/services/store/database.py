"""Opening a store safely, and writing to it in whole transactions."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout
from sqlalchemy import create_engine
from sqlalchemy.exc import DatabaseError
from sqlmodel import Session, SQLModel, col, select

from coevo.domain.errors import CoevoError, InputError, Stopped
from coevo.resources import DATA
from coevo.services.store.tables import JSON_COLUMNS, RunRow

Row = TypeVar("Row", bound=SQLModel)

_APPLICATION_ID = int.from_bytes(b"coev")
_MIGRATIONS = sorted((DATA / "store" / "migrations").glob("*.sql"))


class Store:
    def __init__(self, path: Path, create: bool = False, read_only: bool = False) -> None:
        self.path = path.expanduser().resolve()
        self.read_only = read_only
        if not create and not self.path.exists():
            raise InputError(f"There is no store at {path}. Start a run with coevo run, or name one with --store.")
        try:
            if not (version := self._version()) and not create:
                raise InputError(f"{path} is empty, and not a coevo store. Name another file with --store.")
            if version < len(_MIGRATIONS):
                self._migrate()
            # The journal writes once for each call, so it keeps a connection and skips the ORM.
            self.connection = self._connect()
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot use {path} as a store: {error}. Name another with --store.") from error
        self._engine = create_engine(
            "sqlite://", creator=partial(self._connect, "IMMEDIATE"), json_serializer=as_json_text
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()
        self.connection.close()

    def save(self, rows: Iterable[SQLModel]) -> None:
        """All or nothing."""
        with self._explained(), Session(self._engine, expire_on_commit=False) as session:
            session.add_all(rows)
            session.commit()

    def execute(self, sql: str, values: Sequence[Any] | Mapping[str, Any] = ()) -> sqlite3.Cursor:
        with self._explained():
            return self.connection.execute(sql, values)

    def select(self, sql: str, values: Sequence[Any] | Mapping[str, Any]) -> list[dict[str, Any]]:
        """Each row by its columns' names, with JSON parsed."""
        cursor = self.execute(sql, values)
        names = [column[0] for column in cursor.description]
        return [
            {
                n: json.loads(v) if n in JSON_COLUMNS and isinstance(v, str) else v
                for n, v in zip(names, row, strict=True)
            }
            for row in cursor
        ]

    def rows(self, table: type[Row], **where: Any) -> list[Row]:
        """In the order of the table's key."""
        key = table.metadata.tables[str(table.__tablename__)].primary_key
        with self._explained(), Session(self._engine) as session:
            return list(session.exec(select(table).filter_by(**where).order_by(*key)))

    def runs(self, prefix: str = "") -> list[RunRow]:
        """The latest first."""
        matching = select(RunRow).where(col(RunRow.run_id).startswith(prefix, autoescape=True))
        with self._explained(), Session(self._engine) as session:
            return list(session.exec(matching.order_by(col(RunRow.started_at).desc())))

    def run(self, prefix: str | None) -> RunRow:
        """The run whose id starts so, or the latest."""
        found = self.runs(prefix or "")
        if not found:
            raise InputError(f"{self.path} holds no run{f' {prefix}' if prefix else ''}. List them with coevo runs.")
        found = [run for run in found if run.run_id == prefix] or found
        if prefix and len(found) > 1:
            raise InputError(f"Several runs start with {prefix}: {', '.join(run.run_id for run in found[:5])}.")
        return found[0]

    @contextmanager
    def driving(self, job: str) -> Iterator[None]:
        """The system frees this lock when its process dies, however it dies."""
        try:
            held = self._lock(job).acquire(timeout=0.2)  # long enough for a reader's glance to pass
        except Timeout:
            raise InputError(f"Another process is driving {job}. Wait for it, or stop it first.") from None
        except OSError as error:
            raise InputError(f"Cannot lock {self.path}: {error}. Move the store where it can be written.") from error
        with held:
            yield

    def is_driven(self, job: str) -> bool:
        try:
            with self._lock(job).acquire(blocking=False):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def _lock(self, job: str) -> FileLock:
        return FileLock(self.path.with_name(f"{self.path.name}-locks") / job)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DatabaseError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            if str(cause).startswith("no such "):
                raise CoevoError(
                    f"{self.path} lacks part of the schema ({cause}). Name another with --store."
                ) from error
            if isinstance(cause, sqlite3.OperationalError):
                cure = "End the other program's write." if "locked" in str(cause) else "Check that the disk has room."
                raise Stopped(f"Cannot write to {self.path}: {cause}. {cure}") from error
            if type(cause) is sqlite3.DatabaseError:  # its subclasses are mistakes in our SQL
                raise CoevoError(f"{self.path} is damaged: {cause}. Copy a store with its -wal file.") from error
            raise

    def _connect(self, isolation: Any = None) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=60, isolation_level=isolation, check_same_thread=False)
        connection.executescript(
            f"PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA query_only = {int(self.read_only)}"
        )
        return connection

    def _version(self) -> int:
        """Only reads, so that a file that is not ours stays untouched."""
        if not self.path.exists():
            return 0
        with closing(self._connect()) as connection:
            owner, version, tables = connection.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        used = owner or version or tables or self.path.stat().st_size == 1  # SQLite reads one byte as empty
        if used and owner != _APPLICATION_ID:
            raise InputError(f"{self.path} is not a coevo store. Name another file with --store.")
        if version > len(_MIGRATIONS):
            raise InputError(f"{self.path} was written by a newer coevo. Upgrade coevo to open it.")
        return int(version)

    def _migrate(self) -> None:
        with self._lock("schema"), closing(sqlite3.connect(self.path, timeout=60)) as connection:
            done = self._version()  # again: another process may have been first
            connection.execute("PRAGMA journal_mode = WAL")
            for version, script in enumerate(_MIGRATIONS[done:], done + 1):
                connection.executescript(
                    f"BEGIN IMMEDIATE; {script.read_text('utf-8')}"
                    f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {version}; COMMIT"
                )


def as_json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
