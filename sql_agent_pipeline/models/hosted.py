"""Chat models behind an API: OpenAI's, any compatible server's, and LangChain's other providers."""

import asyncio
import math
from functools import partial
from typing import Any

import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.rate_limiters import InMemoryRateLimiter
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from sql_agent_pipeline.config import Limits, ModelConfig
from sql_agent_pipeline.errors import BadInput, ProviderError
from sql_agent_pipeline.models.endpoint import Endpoint
from sql_agent_pipeline.project import Project


class PatientChatOpenAI(ChatOpenAI):
    """ChatOpenAI with our retries and rate limits in place of the SDK's."""

    _endpoint: Endpoint[ChatResult] = PrivateAttr()

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        generate = partial(super()._generate, messages, *args, **kwargs)
        return self._endpoint.call(generate, partial(self._guess_tokens, messages, kwargs))

    async def _agenerate(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> ChatResult:
        generate = partial(super()._agenerate, messages, *args, **kwargs)
        return await self._endpoint.acall(generate, partial(self._guess_tokens, messages, kwargs))

    def _get_request_payload(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(*args, **kwargs)
        if "messages" in payload and "response_format" not in payload:
            # The SDK walks its typed arguments, at a quarter of a call's CPU, to change nothing.
            # It sends extra_body as it is.
            bulk = {key: payload.pop(key) for key in ("messages", "tools") if key in payload}
            payload |= {"messages": [], "extra_body": bulk | (payload.get("extra_body") or {})}
        return payload

    def _create_chat_result(self, *args: Any, **kwargs: Any) -> ChatResult:
        result = super()._create_chat_result(*args, **kwargs)
        if not result.generations:
            raise ProviderError("The provider's reply was malformed (it has no choices).")
        return result

    def _guess_tokens(self, messages: list[BaseMessage], kwargs: dict[str, Any]) -> int:
        characters = sum(len(message.text) for message in messages) + len(str(kwargs))
        return characters // 3 + (self.max_tokens or 256)


def openai_model(model: ModelConfig, api_key: str | None, project: Project) -> BaseChatModel:
    limits = project.config.limits
    chat = PatientChatOpenAI(
        model=model.model_id,
        base_url=model.base_url or project.environ.get("OPENAI_BASE_URL"),
        api_key=SecretStr(api_key or "none"),
        timeout=limits.reply_seconds,
        max_retries=0,
        # A streamed reply cannot be retried once its first tokens are out.
        disable_streaming=True,
        # Some model names would switch to the Responses API, which few other servers have.
        use_responses_api=False if model.base_url else None,
        http_async_client=_fast_client(),
        **_sampling(model),
    )
    chat._endpoint = Endpoint(limits, _total_tokens)
    return chat


def other_model(model: ModelConfig, api_key: str | None, limits: Limits) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    settings: dict[str, Any] = _sampling(model) | ({"api_key": api_key} if api_key else {})
    settings["timeout"] = math.ceil(limits.reply_seconds)
    if limits.requests_per_minute:
        per_second = limits.requests_per_minute / 60
        settings["rate_limiter"] = InMemoryRateLimiter(requests_per_second=per_second)
    try:
        chat: BaseChatModel = init_chat_model(
            model.model_id, model_provider=model.provider, **settings
        )
    except Exception as error:
        raise BadInput(f'The model "{model.name}" cannot be loaded: {error}') from None
    return chat


def _sampling(model: ModelConfig) -> dict[str, Any]:
    """Only what is configured: some models reject any temperature."""
    return model.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)


def _fast_client() -> Any:
    """aiohttp costs less CPU a call than httpx, but serves only one event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return None
    return openai.DefaultAioHttpClient()


def _total_tokens(result: ChatResult) -> int | None:
    usage = getattr(result.generations[0].message, "usage_metadata", None)
    return usage["total_tokens"] if usage else None
