"""Other providers, and several replicas of one model, through litellm's Router."""

import json
import logging
import os
import warnings
from typing import Any

import openai

from coevo.domain.errors import InputError
from coevo.domain.task import LITELLM
from coevo.services.models.faults import Fault, Kind, classify
from coevo.services.models.transport import NO_KEY, connection_fault, masking_headers


def _quiet_litellm() -> Any:
    # Unless told otherwise, importing it fetches prices and loads a .env file.
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # pydantic's remarks on litellm's own types
    import litellm

    library: Any = litellm
    library.disable_hf_tokenizer_download = library.suppress_debug_info = True
    library.telemetry = False
    for name in ("LiteLLM", "LiteLLM Router"):  # its errors reach us as exceptions, and its log could quote a key
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return library


class RouterTransport:
    def __init__(self, name: str, urls: tuple[str | None, ...], key: str | None) -> None:
        self._litellm = _quiet_litellm()
        model = name.removeprefix(LITELLM) if name.startswith(LITELLM) else f"openai/{name}"
        self._speaks_openai = model.startswith("openai/")
        try:
            deployments = [{"model_name": "coevo", "litellm_params": self._params(model, url, key)} for url in urls]
            self._router = self._litellm.Router(
                model_list=deployments,
                routing_strategy="least-busy",
                num_retries=0,
                allowed_fails=2,
                cooldown_time=5,
                disable_cooldowns=len(urls) == 1,
                ignore_invalid_deployments=False,
            )
        except Exception as error:
            raise InputError(f"litellm cannot use '{model}': {str(error).strip().splitlines()[0]}") from None

    async def send(self, body: dict[str, Any]) -> str:
        settings = {name: value for name, value in body.items() if name not in ("model", "messages")}
        if self._speaks_openai:  # as they are: litellm would refuse or rename them by the model's name
            settings = {"extra_body": settings}
        try:
            response = await self._router.acompletion(model="coevo", messages=body["messages"], **settings)
        except Exception as error:  # litellm raises its own kinds, the SDK's and plain ValueErrors
            raise _fault(error) from None
        reply = response.model_dump(warnings=False)
        for choice in reply["choices"]:  # litellm rewrites an unknown finish reason to "stop"
            choice["native_finish_reason"] = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
        return json.dumps(reply, default=str)

    async def close(self) -> None:
        self._router.retire()
        await self._litellm.close_litellm_async_clients()

    def _params(self, model: str, url: str | None, key: str | None) -> dict[str, Any]:
        """Given no key, litellm sends a URL the provider's own, and sends OpenAI's to a provider that has none."""
        _, provider, own_key, _ = self._litellm.get_llm_provider(model)
        params: dict[str, Any] = {"model": model, "max_retries": 0, "api_base": url, "api_key": key}
        if url:
            params["api_key"] = key or NO_KEY
        elif provider in self._litellm.openai_compatible_providers:
            params["api_key"] = key or own_key or NO_KEY
        if url or provider != "openai":
            params["extra_headers"] = masking_headers(params["api_key"], "")
        return params


def _fault(error: Exception) -> Fault:
    lost = connection_fault(error)
    if lost.kind is Kind.UNREACHABLE or "No deployments available" in str(error):
        return Fault(Kind.UNREACHABLE, str(lost))
    if "Connection error" in str(error):
        return lost
    cause: BaseException | None = error
    while cause := cause and (cause.__cause__ or cause.__context__):  # litellm drops the codes in the server's reply
        if isinstance(cause, openai.APIStatusError) and type(cause).__module__.startswith("openai"):
            return classify(cause.status_code, cause.response.text, cause.response.headers)
    headers = getattr(error, "litellm_response_headers", None) or {}
    return classify(getattr(error, "status_code", 500), str(error).split("Received Model Group")[0], headers)
