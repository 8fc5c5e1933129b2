"""A store is shared safely, and a file that is not ours is left alone."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlmodel import SQLModel

import coevo
from coevo.services.store.database import Store
from tests.conftest import command, sql


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def newer(path):
    with Store(path, create=True) as store:
        store.execute("PRAGMA user_version = 999")


NOT_OURS = {
    "text": lambda path: path.write_text("notes " * 100, encoding="utf-8"),
    "one byte": lambda path: path.write_bytes(b"\n"),
    "another database": lambda path: database(path, "CREATE TABLE runs (id)"),
    "another in WAL mode": lambda path: database(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (id)"),
    "another without tables": lambda path: database(path, "PRAGMA user_version = 1"),
    "newer": newer,
}


@pytest.mark.parametrize("name", NOT_OURS)
def test_a_file_that_is_not_ours_is_refused_untouched(sim, task_file, folder, name):
    NOT_OURS[name](path := folder / "other.db")
    file = task_file()
    before = path.read_bytes(), set(folder.iterdir())
    for words in (["run", file], ["resume"], ["runs"]):
        result = command(*words, "--store", path)
        assert result.exit_code == 2 and "other.db" in result.stderr
    assert (path.read_bytes(), set(folder.iterdir())) == before and not sim.requests


def test_reading_never_makes_a_store(folder):
    (folder / "empty.db").touch()
    assert [command("runs", "--store", name).exit_code for name in ("empty.db", "missing.db", ".")] == [2, 2, 2]
    assert [(path.name, path.stat().st_size) for path in folder.iterdir()] == [("empty.db", 0)]


def test_a_damaged_store_is_named():
    with Store(path := Path("runs.db"), create=True) as store:
        (page,) = store.execute("SELECT rootpage FROM sqlite_master WHERE name = 'runs'").fetchone()
    with path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xff" * 4096)
    result = command("runs", "--store", path)
    assert result.exit_code == 1 and "damaged" in result.stderr


def test_the_migrated_schema_is_the_one_that_the_rows_describe():
    with Store(Path("runs.db"), create=True) as store:
        names = {name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        assert names == {*SQLModel.metadata.tables, "journal"}  # the journal skips the ORM
        for name, table in SQLModel.metadata.tables.items():
            migrated = set(store.execute("SELECT name, pk > 0 FROM pragma_table_info(?)", (name,)))
            assert migrated == {(column.name, column.primary_key) for column in table.columns}


def test_runs_share_a_store_while_it_is_read_and_none_is_driven_twice(sim, task):
    seen = []

    async def meddle(exchange):
        if exchange.number == 20:
            seen.append(sql("SELECT status FROM runs"))
            with pytest.raises(coevo.InputError) as refusal:
                await coevo.aresume()
            seen.append("Another process is driving" in str(refusal.value))

    async def two():
        runs = (asyncio.to_thread(coevo.evolve, **task(seed=seed, budget={"steps": 0})) for seed in range(2))
        return await asyncio.gather(*runs)

    sim.meddle = meddle
    results = asyncio.run(two())
    assert ("running",) in seen[0] and seen[1]
    assert dict(sql("SELECT run_id, count(*) FROM calls GROUP BY 1")) == {r.run_id: r.calls for r in results}
    assert {r.status for r in results} == {"finished"} and sum(r.calls for r in results) == sim.requests
