"""Runs the examples in README.md and docs/*.md, each page in order, in a folder of its own.

| Fenced block | What happens |
|---|---|
| ```python | It runs. A page's blocks share their names. |
| ```toml | It must be valid task settings. A description is supplied if it has none. |
| ```sh | Each line that starts with `coevo` runs and must exit 0, or N if it ends with `# exits N`. `> FILE` works. |
| ```python title="mine.py" | With a title, a block of any kind is saved as that file; Python is then not run. |
| ```console, and all others | Nothing. |

The folder starts with examples/, and with task.toml, questions.csv, answers.csv and texts.jsonl. Whatever model and
address an example names, the simulator answers, and a run is shrunk to a few questions and one step.
"""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from benchmarks.simulator import DESCRIPTION
from coevo.domain.task import Task
from coevo.services import task_file
from tests.conftest import SMALL, command
from tests.test_extraction import rows as labelled_texts
from tests.test_gold import researchqa

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


@pytest.fixture
def reader(sim, folder, monkeypatch):
    """The reader's folder and models."""
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns(".coevo"))
    questions = sim.world.questions(24)
    write("questions.csv", "question\n" + "".join(f'"{q}"\n' for q in questions))
    write("answers.csv", "question,answer\n" + "".join(f'"{q}",This shows steps.\n' for q in questions[:3]))
    write("task.toml", f'description = "{DESCRIPTION}"\ndata = "questions.csv"\n[model]\nname = "simulated"\n')
    write("examples/benchmarks/valid.json", researchqa()["valid.json"])  # the download of the benchmark recipe
    write("texts.jsonl", "".join(f"{json.dumps(row)}\n" for row in labelled_texts(24)))

    build, model_for, models_for = task_file.build_task, Task.model_for, Task.models_for
    simulated = {"name": "simulated", "base_url": sim.url, "replicas": (), "api_key_env": None}
    simulated |= {"input_price": 0.1, "output_price": 0.4, "max_tokens": None}

    def shrunk(settings):
        build(settings)
        return build(task_file.merged(settings, SMALL | {"budget": {"steps": 1}}))

    monkeypatch.setenv("OPENAI_BASE_URL", sim.url)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setattr(task_file, "build_task", shrunk)
    monkeypatch.setattr(Task, "model_for", lambda *args: model_for(*args).model_copy(update=simulated))
    monkeypatch.setattr(Task, "models_for", lambda *args: [m.model_copy(update=simulated) for m in models_for(*args)])


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def run_line(line):
    words, _, target = line.partition(" > ")
    result = command(*shlex.split(words, comments=True)[1:])
    status = re.search(r"# exits (\d)$", line)
    assert result.exit_code == (int(status[1]) if status else 0), f"{line}\n{result.output}"
    if target:
        write(shlex.split(target, comments=True)[0], result.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_work(page, reader):
    names = {"__name__": "__main__"}
    for kind, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            write(title, text)
        if kind == "toml":
            task_file.build_task({"description": DESCRIPTION} | tomllib.loads(text))
        elif kind == "python" and not title:
            exec(compile(text, page.name, "exec"), names)
        elif kind == "sh":
            for line in re.findall(r"^coevo .*", text.replace("\\\n", " "), re.MULTILINE):
                run_line(line)
