"""What we rely on in how ChatOpenAI calls the SDK. pyproject.toml caps both versions for this."""

from typing import Any

from langchain_openai import ChatOpenAI
from openai.resources.chat import AsyncCompletions


def send_json_as_it_is(chat: ChatOpenAI) -> None:
    """Messages and tools are plain JSON already, and converting them takes a fifth of the CPU."""
    chat.async_client = _JsonCompletions(chat.root_async_client)


class _JsonCompletions(AsyncCompletions):
    """Passes messages and tools as `extra_body`, which the SDK does not convert."""

    async def create(self, **params: Any) -> Any:
        body = {key: params[key] for key in ("messages", "tools") if key in params}
        params["extra_body"] = body | (params.get("extra_body") or {})
        params.update(dict.fromkeys(body, ()))
        return await super().create(**params)
