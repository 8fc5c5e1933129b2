"""Asking a role's model for text, JSON or a probability, and asking again when the reply cannot be used."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from coevo.domain.errors import TooLong, Unusable
from coevo.domain.rubric import Answer
from coevo.domain.task import Role
from coevo.services.models.endpoint import Endpoint
from coevo.services.models.request import Request
from coevo.services.store.calls import Call
from coevo.work.flow import or_none
from coevo.work.prompts import Prompts
from coevo.work.schemas import Schema, read_json

T = TypeVar("T")

ASKINGS = 3
ROOM = 3000  # characters for one piece of evidence, before any shrinking
_SHRINKINGS = 4


@dataclass(frozen=True)
class Asker:
    endpoint: Endpoint
    prompts: Prompts

    @property
    def role(self) -> Role:
        return self.endpoint.role

    async def answer(self, messages: list[dict[str, str]], sample: int) -> Answer:
        """Never asked again: keeping only the answers that fit would flatter a skill."""

        def read(call: Call) -> Answer:
            if call.said_nothing or not self.endpoint.model.keep_cut_off:
                self._refuse_cut_off(call)
            return Answer(call.reply, call.tokens, call.usd)

        return await self.endpoint.ask(Request("answer", messages, sample=sample), read)

    async def json(self, purpose: str, schema: Schema, sample: int, /, **values: Any) -> dict[str, Any]:
        first = request = Request(purpose, self.prompts.messages(purpose, **values), schema, sample=sample)

        def read(call: Call) -> dict[str, Any]:
            self._refuse_cut_off(call)
            return read_json(call.reply, schema, first.text)

        while True:
            try:
                return await self.endpoint.ask(request, read)
            except Unusable as error:
                if isinstance(error, TooLong) or request.reask + 1 == ASKINGS:
                    raise
                *earlier, last = first.messages
                problem = "it was too long" if "max_tokens" in str(error) else str(error).partition(": HTTP")[0]
                note = {**last, "content": f"{last['content']}\n\n{self.prompts.text('reask', problem=problem)}"}
                request = replace(first, messages=[*earlier, note], reask=request.reask + 1)

    async def probability(self, purpose: str, options: tuple[str, str], sample: int, /, **values: Any) -> float:
        """Of the first option against the second, as the reply's first token."""
        request = Request(purpose, self.prompts.messages(purpose, **values), logprobs=True, sample=sample)

        def read(call: Call) -> float:
            likely = (call.logprobs or {}).items()
            yes, no = (sum(math.exp(p) for token, p in likely if token.strip().lower() == o.lower()) for o in options)
            if not yes + no:
                raise Unusable(f"the reply has no logprobs for {' or '.join(options)}")
            return yes / (yes + no)

        for reask in range(ASKINGS - 1):
            if (found := await or_none(self.endpoint.ask(replace(request, reask=reask), read))) is not None:
                return found
        return await self.endpoint.ask(replace(request, reask=ASKINGS - 1), read)

    def _refuse_cut_off(self, call: Call) -> None:
        if call.cut_off:
            raise Unusable(
                f"the reply was cut off after {call.completion_tokens} tokens; "
                f"raise max_tokens under [roles.{self.role}], or the server's context window"
            )


async def shrinking(ask: Callable[[Callable[[list[Any]], list[Any]], int], Awaitable[T]]) -> T:
    """Calls `ask(fewer, room)` with ever less evidence, until the request fits the model's window."""

    def attempt(halvings: int) -> Awaitable[T]:
        return ask(lambda items: items[: max(1, len(items) >> halvings)], max(400, ROOM >> halvings))

    for halvings in range(_SHRINKINGS):
        try:
            return await attempt(halvings)
        except TooLong:
            continue
    return await attempt(_SHRINKINGS)
