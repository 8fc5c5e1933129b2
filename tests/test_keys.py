"""Each role reaches its own server with its own key, and nothing goes anywhere else."""

import json
import os

import pytest

import coevo
from benchmarks.mishaps import refusal
from benchmarks.simulator import Simulator
from tests.conftest import command, process
from tests.reliability import KEY, ask, short_waits, stop_of  # noqa: F401

NO_STEP = {"steps": 0}


@pytest.fixture
def other():
    with Simulator() as simulator:
        yield simulator


def keys(sim):
    return {", ".join(exchange.http.headers.getall("Authorization", [])) for exchange in sim.seen}


def headers(sim):
    return str([exchange.http.raw_headers for exchange in sim.seen])


@pytest.fixture
def openai_secrets(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "ORGANIZATION", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"secret-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret-team\nauthorization: Bearer secret-token")


def test_each_role_has_its_own_server_key_and_sampling(sim, other, evolve, monkeypatch):
    monkeypatch.setenv("MAIN_KEY", "main-key")
    monkeypatch.setenv("OWN_KEY", "own-key")
    with Simulator() as third:
        judge = {"base_url": other.url, "api_key_env": "OWN_KEY", "temperature": 0, "extra_body": {"top_k": 1}}
        roles = {"judge": judge, "rewriter": {"base_url": third.url}}
        evolve(model={"api_key_env": "MAIN_KEY"}, roles=roles, budget={"steps": 1})
    assert [keys(s) for s in (sim, other, third)] == [{"Bearer main-key"}, {"Bearer own-key"}, {"Bearer none"}]
    assert [set(s.tokens) for s in (other, third)] == [{"probe", "judge"}, {"probe", "rewrite_solver"}]
    assert all(e.body["top_k"] == 1 and e.body["temperature"] == 0 for e in other.seen)
    assert not any({"top_k", "temperature"} & e.body.keys() for e in sim.seen)


def test_the_default_endpoint_gets_the_default_key(sim, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{sim.url}/")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert command("doctor", "--model", "simulated").exit_code == 0
    assert keys(sim) == {f"Bearer {KEY}"}


@pytest.mark.parametrize("key", [None, "MY_KEY"])
@pytest.mark.parametrize("route", ["direct", "replicas", "litellm:openai/x", "litellm:deepseek/x", "provider's own"])
def test_no_other_endpoint_gets_what_is_meant_for_openai(sim, openai_secrets, monkeypatch, route, key):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("DEEPINFRA_API_BASE", sim.url)
    monkeypatch.delenv("DEEPINFRA_API_KEY", raising=False)
    model = {
        "direct": {},
        "replicas": {"base_url": None, "replicas": [sim.url]},
        "provider's own": {"base_url": None, "name": "litellm:deepinfra/x"},
    }.get(route, {"name": route})
    ask(sim, api_key_env=key, **model)
    assert "secret" not in headers(sim) and keys(sim) == {f"Bearer {KEY if key else 'none'}"}


@pytest.mark.parametrize("how", ["flag", "file", "environment", "flag, from the default", "key in the file"])
def test_a_key_does_not_follow_a_resume_to_another_server(sim, other, task_file, folder, monkeypatch, how):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", sim.url)
    file = task_file(budget=NO_STEP)
    sim.meddle = other.meddle = lambda _: refusal(401)
    if how in ("environment", "flag, from the default"):
        text = (folder / file).read_text("utf-8").replace(f', base_url = "{sim.url}"', "")
        (folder / file).write_text(text, "utf-8")
    command("run", file, *(["--base-url", other.url] if how == "key in the file" else ["--api-key-env", "MY_KEY"]))
    if how == "environment":
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    elif "file" in how:
        task_file(budget=NO_STEP, model={"base_url": other.url} if how == "file" else {"api_key_env": "MY_KEY"})
    assert command("resume", *(["--base-url", other.url] if "flag" in how else [])).exit_code == 3
    assert keys(other) == (set() if how == "environment" else {"Bearer none"})


def test_a_server_that_moved_is_reached_with_the_key_that_the_file_gives_it(sim, other, task_file, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    sim.meddle = lambda exchange: refusal(404) if exchange.number > 15 else None
    assert command("run", task_file(budget=NO_STEP, model={"api_key_env": "MY_KEY"})).exit_code == 3
    task_file(budget=NO_STEP, model={"api_key_env": "MY_KEY", "base_url": other.url})
    assert coevo.resume().calls == 15 + other.requests and keys(other) == {f"Bearer {KEY}"}


@pytest.mark.parametrize(("standing", "table"), [("base_url", ""), ("replicas", ""), ("base_url", "[roles.judge]")])
def test_a_flag_takes_the_run_to_its_server_without_the_files_key(sim, other, folder, monkeypatch, standing, table):
    monkeypatch.setenv("MY_KEY", KEY)
    address = json.dumps(sim.url if standing == "base_url" else [sim.url])
    text = f'description = "Any."\n[model]\nname = "simulated"\n{standing} = {address}\n{table}\napi_key_env = "MY_KEY"'
    (folder / "task.toml").write_text(text, "utf-8")
    command("doctor", "task.toml", "--base-url", other.url)
    assert (sim.requests, keys(other)) == (0, {"Bearer none"})


def test_a_key_that_a_server_quotes_reaches_neither_the_store_nor_the_output(sim, task_file, folder, monkeypatch):
    def quote(exchange):
        said = f"You sent {exchange.http.headers['Authorization']}"
        if exchange.purpose == "answer":
            return exchange.say(said) if exchange.number % 3 else refusal(400, said)
        return refusal(401, said) if exchange.purpose == "judge" else None

    monkeypatch.setenv("MY_KEY", KEY)
    sim.meddle = quote
    result = command("run", task_file(model={"api_key_env": "MY_KEY"}), "--json")
    assert "[key]" in result.output and KEY not in result.output
    assert not any(KEY.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


WATCHER = """
import atexit, os, sys
def watch(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        host, port = args[1][:2] if event == "socket.connect" else args[:2]
        if (host, str(port)) != ("127.0.0.1", os.environ["ONLY_PORT"]):
            os.write(2, f"STRAY {host} {port}".encode())
            raise OSError("not allowed")
sys.addaudithook(watch)
atexit.register(lambda: os.write(2, f"WATCHED {os.environ.get('FROM_DOTENV')}".encode()))
"""


def test_in_a_hostile_environment_only_the_endpoint_is_contacted(sim, other, task_file, folder):
    """With litellm loaded, tracing switched on, a .env file in reach, and Chinese under an ASCII locale."""
    (folder / "sitecustomize.py").write_text(WATCHER, "utf-8")
    (folder / ".env").write_text("FROM_DOTENV=loaded", "utf-8")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM")} | {
        "PYTHONPATH": str(folder), "ONLY_PORT": str(sim.port),
        "LANGCHAIN_TRACING_V2": "true", "LANGSMITH_ENDPOINT": other.url, "LANGSMITH_API_KEY": "any",
        "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0",
    }  # fmt: skip
    (folder / "seed.md").write_text("请简短回答 🙂", "utf-8")
    data, model = [f"第{n}个问题：怎么装{n}号锁？🔒" for n in range(24)], {"name": "litellm:openai/llama-3"}
    file = task_file(data=data, skill="seed.md", model=model, budget=NO_STEP)
    out, err = process("run", file, "--json", "--store", "new/folder/runs.db", env=environment).communicate(timeout=120)
    assert json.loads(out)["solver_skill"] == "请简短回答 🙂" and any("🔒" in e.text for e in sim.seen)
    assert "WATCHED None" in err and "STRAY" not in err and "Traceback" not in err and "Warning" not in err
