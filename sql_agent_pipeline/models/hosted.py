"""Chat models behind an API: OpenAI's, any compatible server's, and LangChain's other providers."""

import asyncio
import os
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.rate_limiters import InMemoryRateLimiter
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.schema import ModelConfig
from sql_agent_pipeline.errors import BadInput, ProviderError
from sql_agent_pipeline.models.endpoint import Endpoint
from sql_agent_pipeline.models.langchain_internals import InspectsReplies
from sql_agent_pipeline.models.openai_internals import send_json_as_it_is
from sql_agent_pipeline.models.provider_errors import ReportedError, error_in_reply
from sql_agent_pipeline.models.provider_settings import (
    sampling_settings,
    settings_from,
    timeout_settings,
)


class RetryingChatOpenAI(InspectsReplies, ChatOpenAI):
    """ChatOpenAI with our retries and rate limits in place of the SDK's.

    `_generate` and `_agenerate` are the methods that LangChain documents for subclasses.
    """

    _endpoint: Endpoint[ChatResult] = PrivateAttr()

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        request = partial(super()._generate, messages, *args, **kwargs)
        return self._endpoint.call(request, partial(self._estimate_tokens, messages, kwargs))

    async def _agenerate(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> ChatResult:
        request = partial(super()._agenerate, messages, *args, **kwargs)
        return await self._endpoint.acall(request, partial(self._estimate_tokens, messages, kwargs))

    def inspect_reply(self, reply: Any) -> None:
        for choice in getattr(reply, "choices", None) or ():
            if error := getattr(choice, "error", None):
                raise ReportedError(f"The provider's reply holds an error: {error}", [error])

    def _estimate_tokens(self, messages: list[BaseMessage], kwargs: dict[str, Any]) -> int:
        characters = sum(len(message.text) for message in messages) + len(str(kwargs))
        return characters // 3 + (self.max_tokens or 256)


class _ClientPerLoop(openai.DefaultAioHttpClient):
    """An aiohttp session works on one event loop only, and a model may be used on several."""

    def __init__(self) -> None:
        super().__init__()
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[Any, AsyncIterator[Any]]] = {}

    async def send(self, *args: Any, **kwargs: Any) -> Any:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            lifetime = self._client_for(loop)
            self._by_loop[loop] = await anext(lifetime), lifetime
        client, _ = self._by_loop[loop]
        return await client.send(*args, **kwargs)

    async def _client_for(self, loop: asyncio.AbstractEventLoop) -> AsyncIterator[Any]:
        """A loop closes its async generators as it shuts down, and with this one the client."""
        try:
            async with openai.DefaultAioHttpClient() as client:
                yield client
        finally:
            del self._by_loop[loop]


def openai_model(model: ModelConfig, api_key: str | None, project: Project) -> BaseChatModel:
    limits = project.config.limits
    chat = RetryingChatOpenAI(
        model=model.model_id,
        base_url=model.base_url or project.environ.get("OPENAI_BASE_URL"),
        api_key=SecretStr(api_key or "none"),
        timeout=limits.reply_seconds,
        max_retries=0,
        # aiohttp takes far less CPU. LangChain refuses any client of ours beside OPENAI_PROXY.
        http_async_client=None if os.environ.get("OPENAI_PROXY") else _ClientPerLoop(),
        # A streamed reply cannot be retried once its first tokens are out.
        disable_streaming=True,
        # Some model names would switch to the Responses API, which few other servers have.
        use_responses_api=False if model.base_url else None,
        **sampling_settings(model),
    )
    send_json_as_it_is(chat)
    chat._endpoint = Endpoint(limits, _total_tokens)
    return chat


def other_model(model: ModelConfig, project: Project) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    limits = project.config.limits
    settings = sampling_settings(model) | timeout_settings(model, limits)
    settings |= settings_from(project.environ, model)
    if limits.requests_per_minute:
        per_second = limits.requests_per_minute / 60
        settings["rate_limiter"] = InMemoryRateLimiter(requests_per_second=per_second)
    try:
        chat: BaseChatModel = init_chat_model(
            model.model_id, model_provider=model.provider, **settings
        )
    except Exception as error:
        raise BadInput(
            f'The model "{model.name}" cannot be loaded: {project.redact(str(error))}'
        ) from None
    return chat


def _total_tokens(result: ChatResult) -> int | None:
    """The endpoint calls this within each attempt, so an empty or broken reply is retried."""
    if not result.generations:
        raise ProviderError("The provider's reply was malformed (it has no choices).")
    generation = result.generations[0]
    if error := error_in_reply(generation.message, generation.generation_info):
        raise error
    usage = getattr(generation.message, "usage_metadata", None)
    return usage["total_tokens"] if usage else None
