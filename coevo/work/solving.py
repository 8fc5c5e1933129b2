"""Answering a question with a skill."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from coevo.domain.errors import InputError, Unusable
from coevo.domain.question import Question
from coevo.domain.rubric import Answer
from coevo.domain.skill import PLACEHOLDER, parts_of, placeholders
from coevo.domain.text import encodable, name_key
from coevo.services.functions import Function
from coevo.services.models.journal import Journal
from coevo.work.asking import Asker

# From a skill's text, a question and a sample number.
Solver = Callable[[str, Question, int], Awaitable[Answer]]


def model_solver(asker: Asker) -> Solver:
    """The skill is the system message and the question goes as typed, so an exported prompt behaves the same."""

    async def solve(skill: str, question: Question, sample: int) -> Answer:
        system = "\n\n".join(filter(str.strip, [skill, *(m.content for m in question.messages if m.role == "system")]))
        messages = [{"role": "system", "content": system}] if system else []
        for turn in question.earlier_turns:
            messages = [*messages, {"role": "user", "content": turn}]
            messages = [*messages, {"role": "assistant", "content": (await asker.answer(messages, sample)).text}]
        return await asker.answer([*messages, *(asdict(m) for m in question.messages if m.role != "system")], sample)

    return solve


def function_solver(function: Function, journal: Journal) -> Solver:
    def plain(result: Any) -> str:
        if not isinstance(result, str) or not result.strip():
            raise Unusable(f"it returned {result!r:.80}, not the text of an answer")
        return encodable(result)

    async def solve(skill: str, question: Question, sample: int) -> Answer:
        request = {"skill": skill, "question": question.text, "sample": sample}
        return Answer(await function.journalled(journal, "solver", request, (skill, question.text), plain))

    return solve


def in_attempts(solver: Solver, variables: Mapping[str, Any]) -> Solver:
    """Fills in a skill's placeholders, and makes an attempt for each of its parts."""

    async def solve(skill: str, question: Question, sample: int) -> Answer:
        values = _values(question, variables)
        prompts = {
            part: PLACEHOLDER.sub(lambda m: values[name_key(m[1])], text) for part, text in parts_of(skill).items()
        }
        first = await solver(prompts["main"], question, sample)
        if "revision" not in prompts:
            return first
        # No grade exists yet, so nothing here can tell the second attempt whether the first was right.
        second = await solver(prompts["main"], question.continued(first.text, prompts["revision"]), sample)
        return replace(second.having_paid_for([first]), first=first)

    return solve


def require_filled(skill: str, questions: Iterable[Question], variables: Mapping[str, Any]) -> None:
    names = sorted(placeholders(skill))
    for question in questions if names else ():
        values = _values(question, variables)
        for name in (name for name in names if name_key(name) not in values):
            raise InputError(
                f"The skill's placeholder {{{{{name}}}}} has no value for the question {question.text[:60]!r}. "
                f"Fill a column named {name}, or set {name} under [variables]."
            )


def _values(question: Question, variables: Mapping[str, Any]) -> dict[str, str]:
    cells = {**question.columns, "question": question.text, "context": question.context}.items()
    filled = [(name, value) for name, value in cells if value not in (None, "")]
    return {name_key(name): str(value) for name, value in [*variables.items(), *filled]}
