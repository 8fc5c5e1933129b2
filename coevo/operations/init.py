"""Writing a first task file, and questions for someone who has only a description."""

import csv
import io
import json
import os
from pathlib import Path
from string import Template
from typing import Any

from coevo.domain.errors import CoevoError, InputError, Unusable
from coevo.domain.events import Event, Listener
from coevo.domain.splits import split_examples
from coevo.domain.text import words
from coevo.operations.export import write_file
from coevo.operations.setup import Setup
from coevo.services.data import spreadsheet_safe
from coevo.work.schemas import TEXT, array, record

_BATCH = 20
_EARLIER_SHOWN = 60

_TASK = Template("""\
# Try it with: coevo run $file --preview

# What a good answer does and must not do. Every clause counts.
description = $description
data = $data  # $found

# skill = "my-prompt.md"  # the prompt to start from
# facts = "policies.md"  # what the judges must know to check an answer
# criteria = ["The reply names the next step."]  # in every rubric
# checks = [{ use = "length", max_words = 150 }, "mine.py:brief"]  # code beside the rubric
concurrency = $concurrency

[model]  # serves every role
name = $name
$base_url
$api_key_env
$max_tokens

# [roles.judge]  # overrides any key of [model] for one role
# name = "a-stronger-model"

[budget]
steps = 12
# tokens = 5_000_000  # a hard cap on the whole run; so is usd
$columns""")


async def init(settings: dict[str, Any], file: Path, write: int | None, store: Path, listener: Listener) -> None:
    if file.exists():
        raise InputError(f"{file} exists already. Name another file with --output.")
    if write and "description" not in settings:
        raise InputError('To write questions, the model needs --describe "What a good answer is".')
    setup = Setup.from_settings(None, {"description": "To be written."} | settings)
    task = setup.task
    data = task.data if isinstance(task.data, Path) else file.resolve().with_name("questions.csv")
    if write:
        if data.exists() or data.suffix != ".csv":
            raise InputError(f"Model-written questions need a new .csv file, which {data} is not. Name one.")
        _save(await _write_questions(setup, write, store, listener), data)
    elif task.data is None:
        raise InputError("Name a data file, or have the model write questions with --write-questions 100.")
    count = len(examples := setup.with_task(data=data).examples())
    try:
        split_examples(examples, task.splits, task.seed)
    except InputError as error:
        listener(Event("warning", str(error)))
    named = task.columns.model_dump(exclude_none=True)
    text = _TASK.substitute(
        file=file.name,
        description=_toml(task.description) if "description" in settings else '""  # fill this in',
        data=_toml(Path(os.path.relpath(data, file.resolve().parent)).as_posix()),
        found=f"{count:,} {'model-written ' if write else ''}questions",
        name=_toml(task.model.name) + ("" if task.model.name else "  # fill this in"),
        base_url=_setting("base_url", task.model.base_url, "http://127.0.0.1:8000/v1"),
        api_key_env=_setting("api_key_env", task.model.api_key_env, "MY_KEY"),
        max_tokens=_setting("max_tokens", task.model.max_tokens, 4096),
        concurrency=task.concurrency,
        columns="\n[columns]\n" * bool(named) + "".join(f"{key} = {_toml(value)}\n" for key, value in named.items()),
    )
    write_file(file, text)
    listener(Event("notice", f"Wrote {file}, for {count:,} questions. Read it, then: coevo run {file} --preview"))


async def _write_questions(setup: Setup, count: int, store: Path, listener: Listener) -> list[str]:
    questions: dict[tuple[str, ...], str] = {}
    async with setup.job(store, setup.job_id("init"), listener, ["generator"]) as crew:
        for sample in range(2 * (count // _BATCH + 1)):  # bounded, as a model may keep repeating itself
            if (size := min(_BATCH, count - len(questions))) <= 0:
                break
            earlier = list(questions.values())[-_EARLIER_SHOWN:]
            schema = record(questions=array(TEXT, 1, size))
            try:
                reply = await crew.asker("generator").json("questions", schema, sample, count=size, earlier=earlier)
            except Unusable as error:
                crew.journal.log.forget_failures_since(0)
                raise CoevoError(f"The model could not write questions: {error}") from error
            questions |= {tuple(words(text)): text.strip() for text in reply["questions"][:size] if words(text)}
    return list(questions.values())


def _save(questions: list[str], path: Path) -> None:
    table = io.StringIO()
    csv.writer(table).writerows([("question", "source"), *((spreadsheet_safe(q), "model-written") for q in questions)])
    write_file(path, "\ufeff" + table.getvalue())  # the mark tells a spreadsheet that this is UTF-8


def _toml(value: str | int) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")  # otherwise JSON spells it as TOML does


def _setting(key: str, value: str | int | None, example: str | int) -> str:
    return f"{key} = {_toml(value)}" if value else f"# {key} = {_toml(example)}"
