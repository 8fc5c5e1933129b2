"""Sending one request to an OpenAI-compatible server, with the key that is meant for it and no other."""

import os
from typing import Any, Protocol

import aiohttp
import openai

from coevo.domain.errors import InputError
from coevo.domain.task import OPENAI_URL, Model
from coevo.services.models.faults import Fault, Kind, classify

NO_KEY = "none"  # the SDK insists on one


class Transport(Protocol):
    async def send(self, body: dict[str, Any]) -> str:
        """The body of a 200, or a Fault."""

    async def close(self) -> None: ...


def key_for(model: Model, url: str | None) -> str | None:
    if model.api_key_env:
        if not (key := os.environ.get(model.api_key_env, "").strip()):
            raise InputError(f"api_key_env names {model.api_key_env}, which is not set in the environment.")
    else:
        key = os.environ.get("OPENAI_API_KEY", "").strip() if _is_default(url) else ""
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{model.api_key_env or 'OPENAI_API_KEY'} holds characters that no key has. Copy it again.")
    if not key and url == OPENAI_URL:
        raise InputError("No endpoint is set. Give --base-url, or set OPENAI_API_KEY, or use --model local:REPO.")
    return key or None


def _is_default(url: str | None) -> bool:
    return url == (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/")


def masking_headers(key: str | None, blank: Any) -> dict[str, Any]:
    """Headers that hide those which the SDK takes from the environment, for the default endpoint alone."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")]
    headers = dict.fromkeys(
        ["OpenAI-Organization", "OpenAI-Project", *(name.title() for name in custom if name)], blank
    )
    return headers | ({"Authorization": f"Bearer {key or NO_KEY}"} if "Authorization" in headers else {})


class OpenAITransport:
    def __init__(self, url: str, key: str | None) -> None:
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=key or NO_KEY,
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),  # the endpoint sets a wall-clock deadline
            default_headers=None if _is_default(url) else masking_headers(key, openai.omit),
            http_client=openai.DefaultAioHttpClient(follow_redirects=False),
        )

    async def send(self, body: dict[str, Any]) -> str:
        try:
            return await self._client.post("/chat/completions", body=body, cast_to=str)
        except openai.APIStatusError as error:
            raise classify(error.status_code, error.response.text, error.response.headers) from None
        except openai.APIConnectionError as error:
            raise connection_fault(error) from None

    async def close(self) -> None:
        await self._client.close()


def connection_fault(error: BaseException) -> Fault:
    while not isinstance(error, aiohttp.ClientError) and (cause := error.__cause__ or error.__context__):
        error = cause
    never_sent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
    return Fault(Kind.UNREACHABLE if never_sent else Kind.DROPPED, str(error) or "the connection was lost")
