"""What one server accepts. It is learned from refusals, never guessed from a model's name."""

import re
from dataclasses import dataclass
from typing import Any

from coevo.domain.task import Model
from coevo.services.models.faults import Fault, Kind
from coevo.services.models.request import Request

USUAL_CAP = 4096
REASONING_CAP = 32_768  # hidden reasoning counts against the cap
_SMALLEST_CAP = 256
_WEAKER_FORMAT = {"json_schema": "json_object", "json_object": "none"}
_ABOUT_CAP = re.compile(r"max_(completion_|new_|output_)?tokens|maxoutputtokens|in the completion|output tokens")
_UNSUPPORTED = re.compile(r"unsupported.param|not supported|unknown|unrecognized|not permitted|max_completion_tokens")

Lesson = tuple[str, Any]


@dataclass(frozen=True)
class Dialect:
    cap_field: str = "max_tokens"
    highest_cap: int = REASONING_CAP
    reasons: bool = False
    temperature: bool = True
    top_p: bool = True
    seed: bool = True
    system_role: bool = True
    response_format: str = "json_schema"

    def cap(self, model: Model, request: Request) -> int:
        if request.logprobs:
            return 1
        return model.max_tokens or min(self.highest_cap, REASONING_CAP if self.reasons else USUAL_CAP)

    def body(self, model: Model, request: Request, run_seed: int, cap: int) -> dict[str, Any]:
        """Only what is set: some servers refuse a null."""
        body: dict[str, Any] = {
            "model": model.name,
            "messages": request.messages if self.system_role else _without_system_role(request.messages),
            self.cap_field: cap,
            "seed": request.seed(run_seed) if self.seed else None,
            "temperature": model.temperature if self.temperature else None,
            "top_p": model.top_p if self.top_p else None,
        }
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": 10}
        if request.schema and self.response_format == "json_schema":
            schema = {"name": request.purpose, "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif request.schema and self.response_format == "json_object":
            body["response_format"] = {"type": "json_object"}
        return {key: value for key, value in body.items() if value is not None} | model.extra_body


def lesson(fault: Fault, sent: dict[str, Any]) -> Lesson | None:
    """The one change to the dialect that this refusal asks for."""
    if fault.kind is not Kind.REFUSED:
        return None
    said = f"{fault.param} {fault}".lower()
    if "max_tokens" in sent and "max_tokens" in said and _UNSUPPORTED.search(said) and "too large" not in said:
        return "cap_field", "max_completion_tokens"
    for name in ("temperature", "top_p", "seed"):
        if name in sent and re.search(rf"\b{name}\b", said):
            return name, False
    if "response_format" in sent and re.search(r"response.?format|schema|json.(object|mode)|structured|grammar", said):
        return "response_format", _WEAKER_FORMAT.get(sent["response_format"]["type"], "none")
    if any(m["role"] == "system" for m in sent["messages"]) and re.search(r"\b(system|developer|roles?)\b", said):
        return "system_role", False
    return None


def lower_cap(fault: Fault, cap: int) -> int | None:
    """For a server whose window or output limit is below the default cap."""
    about_cap = fault.kind in (Kind.REFUSED, Kind.OVERFLOW) and _ABOUT_CAP.search(f"{fault.param} {fault}".lower())
    return cap // 2 if about_cap and cap > _SMALLEST_CAP else None


def _without_system_role(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    system = [m["content"] for m in messages if m["role"] == "system"]
    first, *rest = [m for m in messages if m["role"] != "system"]
    return [{**first, "content": "\n\n".join([*system, first["content"]])}, *rest]
