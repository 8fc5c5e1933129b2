"""Reading a chat completion. HTTP 200 is not yet success."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from coevo.domain.text import length, mended, rough_tokens
from coevo.services.models.faults import Fault, Kind, classify
from coevo.services.models.request import Request

# Some templates open the block themselves, so that the reply holds only the closing tag.
_REASONING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)\s*|\A(?:(?!<think>).)*?(?<![`\"'])</think>\s*", re.DOTALL)
_BROKEN_FINISH = {"error", "aborted", "abort", "insufficient_system_resource", "network_error"}


def _or_missing(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Nonsense beside the text is no reason to pay for the text again."""
    try:
        return validate(value)
    except ValidationError:
        return None


_OPTIONAL = WrapValidator(_or_missing)
_Count = Annotated[int | None, Field(ge=0, lt=2**31), _OPTIONAL]


class _Details(BaseModel):
    cached_tokens: _Count = None
    reasoning_tokens: _Count = None


class _Usage(BaseModel):
    prompt_tokens: _Count = None
    completion_tokens: _Count = None
    total_tokens: _Count = None
    prompt_cache_hit_tokens: _Count = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Token(BaseModel):
    token: str
    logprob: float | None
    top_logprobs: "list[_Token] | None" = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    error: Any = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None
    logprobs: Annotated[_Logprobs | None, _OPTIONAL] = None


class _Completion(BaseModel):
    object: Any = None
    choices: list[_Choice] | None = None
    error: Any = None
    usage: Annotated[_Usage | None, _OPTIONAL] = None


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int
    estimated: bool
    cut_off: bool
    reasoned: bool
    logprobs: dict[str, float] | None
    fault: Fault | None  # it was paid for, but cannot be used


def read_reply(body: str, request: Request) -> Reply:
    try:
        completion = _Completion.model_validate(mended(json.loads(body)))
    except (ValueError, ValidationError, RecursionError):
        kind = Kind.GARBLED if body.strip() else Kind.DROPPED
        raise Fault(kind, f"the reply is not a chat completion: {body.strip()[:200]!r}") from None
    if completion.error or completion.object == "error":
        raise classify(200, body, {})
    if not completion.choices:
        raise Fault(Kind.GARBLED, f"the reply holds no choice: {body.strip()[:200]!r}")
    choice, usage = completion.choices[0], completion.usage or _Usage()
    message = choice.message or _Message()
    content = message.content or ""
    raw = content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")
    text = _REASONING.sub("", raw, count=1) if "think>" in raw else raw
    hidden = str(message.reasoning or message.reasoning_content or "")
    prompt = usage.prompt_tokens or request.rough_tokens
    output = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt)
    first = choice.logprobs.content[0] if choice.logprobs and choice.logprobs.content else None
    return Reply(
        text=text,
        prompt_tokens=prompt,
        completion_tokens=output or rough_tokens(raw + hidden),
        cached_tokens=(usage.prompt_tokens_details or _Details()).cached_tokens or usage.prompt_cache_hit_tokens or 0,
        estimated=not (usage.prompt_tokens and output),
        cut_off=choice.finish_reason == "length" and not request.logprobs,
        reasoned=bool(hidden or text != raw or (usage.completion_tokens_details or _Details()).reasoning_tokens),
        logprobs={t.token: t.logprob for t in first.top_logprobs or [] if t.logprob is not None} if first else None,
        fault=_fault(choice, text, prompt, request),
    )


def _fault(choice: _Choice, text: str, prompt_tokens: int, request: Request) -> Fault | None:
    if choice.error:
        return classify(200, json.dumps({"error": choice.error}), {})
    if broken := _BROKEN_FINISH & {choice.finish_reason, choice.native_finish_reason}:
        return Fault(Kind.SERVER, f"the reply ended with '{broken.pop()}'")
    if choice.finish_reason == "content_filter":
        return Fault(Kind.FILTERED, "a content filter stopped the reply")
    if choice.message and choice.message.refusal:
        return Fault(Kind.FILTERED, f"the model refused: {choice.message.refusal[:300]}")
    if _silently_truncated(prompt_tokens, request):
        return Fault(Kind.OVERFLOW, f"the server read only {prompt_tokens} tokens of a longer prompt")
    if not text.strip() and choice.finish_reason != "length" and not request.logprobs:
        thought = choice.message and (choice.message.reasoning or choice.message.reasoning_content)
        return Fault(Kind.BLANK, "the reply is blank" + " but for reasoning; check the server's parser" * bool(thought))
    return None


def _silently_truncated(prompt_tokens: int, request: Request) -> bool:
    """Ollama cuts a long prompt to about half its window, and says so only in its log."""
    if not 200 < prompt_tokens < 0.6 * request.rough_tokens:  # a tiny count is a server that does not count
        return False
    fewest = max(len(request.text.split()), 0.4 * length(request.text))  # a token may hold two Chinese characters
    return prompt_tokens < 0.85 * fewest
