"""A request as a role means it, before it is adapted to any server."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from coevo.domain.text import fingerprint, rough_tokens


@dataclass(frozen=True)
class Request:
    purpose: str
    messages: list[dict[str, str]]
    schema: dict[str, Any] | None = None
    logprobs: bool = False  # one token is wanted, with its likeliest rivals
    sample: int = 0
    reask: int = 0

    def seed(self, run_seed: int) -> int:
        return int(fingerprint([run_seed, self.sample, self.reask])[:8], 16) % 2**31

    @cached_property
    def text(self) -> str:
        return "\n".join(message["content"] for message in self.messages)

    @property
    def rough_tokens(self) -> int:
        return rough_tokens(self.text) + 4 * len(self.messages)

    @property
    def most_tokens(self) -> int:
        """No tokenizer makes more tokens than there are bytes. The rest is room for the chat template."""
        return len(self.text.encode()) + len(json.dumps(self.schema)) + 16 * len(self.messages) + 100

    def as_json(self) -> dict[str, Any]:
        return {
            "messages": self.messages,
            "schema": self.schema,
            "logprobs": self.logprobs,
            "sample": self.sample,
            "reask": self.reask,
        }
