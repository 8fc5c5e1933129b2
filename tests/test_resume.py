"""However a run is broken off, it goes on to the same end, and pays for nothing twice."""

import asyncio
import pathlib
import resource
import shutil
import signal
import threading
from collections import Counter

import pytest

import coevo
from benchmarks.mishaps import flaky, refusal
from benchmarks.trial import outcome
from coevo.graph.run import Run
from coevo.resources import DEFAULT_STORE
from tests.conftest import command, process, sql
from tests.reliability import printed, short_waits, stop_of  # noqa: F401

ONE_STEP = {"steps": 1}
_UNBROKEN = []


@pytest.fixture
def unbroken(sim, evolve):
    """What the small run decides, and how many calls it takes."""
    if not _UNBROKEN:
        _UNBROKEN.extend([evolve(store="unbroken.db").calls, outcome("unbroken.db")])
        sim.requests = 0
        sim.seen.clear()
    return _UNBROKEN


def test_concurrency_changes_nothing(sim, evolve, unbroken):
    calls, expected = unbroken
    assert evolve(concurrency=1).calls == calls
    assert outcome(DEFAULT_STORE) == expected


def test_faults_on_a_fifth_of_calls_change_nothing(sim, evolve, unbroken):
    calls, expected = unbroken
    sim.meddle = flaky(0.2)
    evolve()
    assert outcome(DEFAULT_STORE) == expected and sim.requests > 1.1 * calls


def test_after_kill_9_a_copy_of_the_store_repeats_only_the_calls_in_flight(sim, task_file, unbroken, folder):
    calls, expected = unbroken
    sim.meddle = lambda exchange: child.kill() if exchange.number == calls * 3 // 5 else None
    child = process("run", task_file(concurrency=4))
    child.communicate(timeout=120)
    assert child.returncode == -signal.SIGKILL
    shutil.move(".coevo", "moved")
    (folder / "task.toml").unlink()
    (folder / "questions.txt").unlink()
    assert printed(command("show", "--store", "moved/runs.db", "--json"))["status"] == "stopped"
    assert command("resume", "--store", "moved/runs.db", "--concurrency", 9).exit_code == 0
    assert outcome("moved/runs.db") == expected and calls < sim.requests <= calls + 4


@pytest.mark.parametrize(
    ("signals", "on_sigint", "repeated"),
    [([signal.SIGTERM], signal.SIG_IGN, 0), ([signal.SIGINT, signal.SIGINT], signal.default_int_handler, 4)],
    ids=["SIGTERM to a background job", "Ctrl-C twice on a hung call"],
)
def test_a_signal_stops_it_cleanly(sim, task_file, unbroken, signals, on_sigint, repeated):
    calls, expected = unbroken

    async def interrupt():
        for number in signals:
            signal.pthread_kill(threading.main_thread().ident, number)
            await asyncio.sleep(0.2)
        await asyncio.sleep(3600 if repeated else 0)

    sim.meddle = lambda exchange: interrupt() if exchange.number == calls // 3 else None
    before = signal.signal(signal.SIGINT, on_sigint)
    try:
        result = command("run", task_file(concurrency=4), "--json")
    finally:
        signal.signal(signal.SIGINT, before)
    found = printed(result)
    assert (result.exit_code, found["status"]) == (3, "stopped") and f"resume {found['run_id']}" in result.stderr
    assert command("resume").exit_code == 0
    assert outcome(DEFAULT_STORE) == expected and sim.requests <= calls + repeated


@pytest.mark.parametrize("purpose", ["judge", "commit"])
def test_a_full_disk_stops_it_resumably(sim, evolve, unbroken, monkeypatch, purpose):
    calls, expected = unbroken
    roomy, commit = resource.getrlimit(resource.RLIMIT_FSIZE), Run.commit

    def fill(now):
        if now:
            resource.setrlimit(resource.RLIMIT_FSIZE, (pathlib.Path(".coevo/runs.db-wal").stat().st_size, roomy[1]))

    sim.meddle = lambda exchange: fill(exchange.purpose == purpose)
    with monkeypatch.context() as patch:
        patch.setattr(
            Run, "commit", lambda run, *a, **k: fill(purpose == "commit" and run.step) or commit(run, *a, **k)
        )
        try:
            stop = stop_of(evolve, concurrency=4)
        finally:
            sim.meddle = None
            resource.setrlimit(resource.RLIMIT_FSIZE, roomy)
    assert isinstance(stop, coevo.Stopped) and "disk" in str(stop) and stop.result.status == "stopped"
    coevo.resume()
    assert outcome(DEFAULT_STORE) == expected and sim.requests <= calls + 4


@pytest.mark.parametrize("status", [401, 502])
def test_a_revoked_key_or_a_long_outage_stops_it_resumably(sim, evolve, unbroken, status):
    calls, expected = unbroken
    sim.meddle = lambda exchange: refusal(status) if exchange.number > calls // 2 else None
    stop = stop_of(evolve, model={"outage": 0.3})
    assert isinstance(stop, coevo.Stopped) and stop.result.verdict is None
    sim.meddle = None
    assert coevo.resume().calls == calls and outcome(DEFAULT_STORE) == expected


def test_a_finished_run_goes_on_with_more_budget(sim, evolve):
    evolve(loop={"method": "decoevo"}, store="longer.db")
    evolve(loop={"method": "decoevo"}, budget=ONE_STEP)
    paid = sim.requests
    assert coevo.resume().status == "finished" and sim.requests == paid
    assert coevo.resume(budget={"steps": 2}).steps == 2
    assert outcome(DEFAULT_STORE)[:2] == outcome("longer.db")[:2]
    assert max(Counter(sql("SELECT role, request FROM calls")).values()) == 1


def test_changed_inputs_are_named_and_not_mixed_in(sim, task_file, folder):
    (folder / "mine.md").write_text("Be kind.", encoding="utf-8")
    command("run", task_file(skill="mine.md", budget={"steps": 0}))
    changes = {"description": "Changed.", "loop": {"batch": 3}, "model": {"temperature": 0.5}, "budget": ONE_STEP}
    task_file(skill="mine.md", data=[f"Changed {n}?" for n in range(24)], **changes)
    (folder / "mine.md").write_text("Changed.", encoding="utf-8")
    result = command("resume", "--json")
    for name in ["questions.txt", "mine.md", "description", "loop.batch", "model.temperature"]:
        assert f"{name} has changed" in result.stderr
    assert printed(result)["steps"] == 1
    assert not any("Changed" in exchange.text or "temperature" in exchange.body for exchange in sim.seen)


def test_what_results_depend_on_cannot_be_changed(sim, task_file):
    command("run", task_file(budget={"steps": 0}))
    for flags in (["--model", "another"], ["--max-tokens", 99], ["--concurrency", 0]):
        assert command("resume", *flags).exit_code == 2
    task_file(model={"base_url": "nonsense"})
    assert "base_url" in command("resume").stderr
    assert sql("SELECT status FROM runs") == [("finished",)]
