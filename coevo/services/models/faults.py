"""What a server's complaint means, in whichever shape it comes."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from coevo.domain.text import encodable


class Kind(Enum):
    UNREACHABLE = auto()  # nothing was sent
    DROPPED = auto()  # sent, and perhaps billed
    TIMEOUT = auto()
    BUSY = auto()
    SERVER = auto()
    GARBLED = auto()  # not a chat completion
    BLANK = auto()
    REFUSED = auto()  # a parameter, or this request
    FILTERED = auto()
    OVERFLOW = auto()
    BAD_KEY = auto()
    NO_CREDIT = auto()
    NOT_FOUND = auto()


TRANSIENT = {Kind.UNREACHABLE, Kind.DROPPED, Kind.TIMEOUT, Kind.BUSY, Kind.SERVER, Kind.GARBLED}
CURES = {
    Kind.BAD_KEY: "Check the key, and that api_key_env (--api-key-env) names the variable that holds it.",
    Kind.NO_CREDIT: "Add credit to the account, or raise its spending limit.",
    Kind.NOT_FOUND: "Check the model's name, and the base URL, which usually ends in /v1.",
}

_NO_CREDIT = re.compile(
    r"insufficient_quota|credit.balance|spend_limit|usage_limit_exceeded|billing_error|insufficient (balance|credits)"
    r"|openaiexception - you exceeded your current quota"
)
_FILTERED = re.compile(r"content.?filter|responsibleaipolicy|moderation|flagged|content.?(management )?policy")
_OVERFLOW = re.compile(
    r"context.(length|limit|window)|exceed_context_size|string_above_max_length|input tokens exceed|prompt is too long"
    r"|exceeds the maximum number of tokens|exceeds the available context|max_tokens must be at least 1"
)
_TEMPLATE = re.compile(r"system role not supported|roles must alternate")  # some servers call this a 500
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|valid|no such) model|model\b.{0,80}(not found|not exist)|provider not provided"
)


class Fault(Exception):
    def __init__(self, kind: Kind, message: str, retry_after: float = 0.0, param: str = "") -> None:
        super().__init__(encodable(message))
        self.kind, self.retry_after, self.param = kind, retry_after, param


def classify(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    error = _error_object(body)
    if status == 200:  # some gateways report a failure inside a success
        code = str(error.get("code"))
        ours = error.get("type") == "invalid_request_error" or _FILTERED.search(code)
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 400 if ours else 500
    wait = _retry_after(headers)
    metadata = error.get("metadata")
    upstream = metadata.get("raw", "") if isinstance(metadata, dict) else ""  # what OpenRouter's provider said
    message = " ".join(f"{error.get('message') or body} {upstream}".split())[:2000]
    kind = _kind(status, body.lower(), wait)
    return Fault(kind, f"HTTP {status}: {message}", wait, str(error.get("param") or ""))


def _kind(status: int, said: str, wait: float) -> Kind:
    if status == 402 and wait:
        return Kind.BUSY
    if status == 402 or _NO_CREDIT.search(said):
        return Kind.NO_CREDIT
    if status == 401 or (status == 400 and re.search(r"api.key.(not valid|invalid)", said)):
        return Kind.BAD_KEY
    if status == 429 and "request too large" in said:  # for a whole minute's allowance, so no wait helps
        return Kind.OVERFLOW
    if status in (429, 503, 529) or "context size has been exceeded" in said:  # llama.cpp's slots share one window
        return Kind.BUSY
    if status == 413 or _OVERFLOW.search(said):
        return Kind.OVERFLOW
    if status in (408, 409) or (status >= 500 and not _TEMPLATE.search(said)):
        return Kind.SERVER
    if _FILTERED.search(said):
        return Kind.FILTERED
    if status in (404, 405) or status < 400 or _NO_MODEL.search(said):
        return Kind.NOT_FOUND
    if status == 403 and not re.search(r"logprobs|temperature|response_format|parameter", said):
        return Kind.BAD_KEY
    return Kind.REFUSED


def _error_object(body: str) -> dict[str, Any]:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(found, list) and found:
        found = found[0]
    if isinstance(found, dict):
        found = found.get("error") or found
    return found if isinstance(found, dict) else {"message": found}


def _retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0.0
