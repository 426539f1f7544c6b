"""The project's judge: a chat model whose replies are cached on disk."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from threading import Condition
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from sql_agent_pipeline import models
from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.schema import ModelConfig
from sql_agent_pipeline.errors import BadInput, PipelineError, ProviderError, StorageError
from sql_agent_pipeline.evaluators.judges.circuit_breaker import CircuitBreaker
from sql_agent_pipeline.evaluators.judges.rubric import (
    CONVERSATION,
    TOOL_NAME,
    JudgeReply,
    Material,
    Rubric,
)
from sql_agent_pipeline.evaluators.untraced import untraced
from sql_agent_pipeline.models.provider_settings import settings_from
from sql_agent_pipeline.models.tool_choice import ToolCaller
from sql_agent_pipeline.records.output import Message
from sql_agent_pipeline.support.files import write_atomically
from sql_agent_pipeline.support.hashes import hash_of
from sql_agent_pipeline.support.text import one_line

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage

_CACHE_FOLDER = "judgements"  # Existing caches have this name.


class JudgeError(PipelineError):
    """The judge could not be reached, or its reply was unusable."""


class Judge:
    """May be shared between threads. The model is loaded when the cache first has no answer."""

    def __init__(self, project: Project, *, is_required: bool = True):
        """A judge that is not required may lack its key until it is first asked."""
        if project.config.judge is None:
            raise BadInput(
                f"{project.config_path.name} names no judge. "
                'Add a model, as in "judge: openai:gpt-4o-mini".'
            )
        self._project = project
        self._config = project.config.judge
        if is_required:
            models.check_model(self._config, project)
        self.identity = hash_of(self._config.model_dump(exclude={"api_key_env", "price"}))
        once = cached(LRUCache(10_000), lambda key, *_: key, condition=Condition())
        self._cached_reply = once(self._load_or_call)
        self._breaker = CircuitBreaker()
        self._caller = ToolCaller()

    def ask(self, rubric: Rubric, material: Material) -> JudgeReply:
        messages = rubric.messages(material)
        key = hash_of(self.identity, messages, rubric.tool)
        return self._cached_reply(key, rubric, messages)

    def _load_or_call(
        self, key: str, rubric: Rubric, messages: list[tuple[str, str]]
    ) -> JudgeReply:
        file = self._project.state / _CACHE_FOLDER / key[:2] / f"{key}.json"
        with suppress(OSError, ValueError):
            if stored := rubric.read(json.loads(file.read_bytes())):
                return stored
        reply = self._call_model(rubric, messages)
        with suppress(StorageError):  # The reply is usable even if it cannot be cached.
            write_atomically(file, json.dumps(asdict(reply)).encode())
        return reply

    def _call_model(self, rubric: Rubric, messages: list[tuple[str, str]]) -> JudgeReply:
        if isinstance(model := self._model, str):
            raise JudgeError(f"The judge could not be loaded: {model}")
        try:
            with self._breaker.guard(), untraced():
                message = self._caller.call(model, rubric.tool, TOOL_NAME, messages)
        except ProviderError as error:
            raise JudgeError(f"The judge did not answer: {self._brief(error)}") from error
        except Exception as error:
            cause = f"{type(error).__name__}: {self._brief(error)}"
            raise JudgeError(f"The judge failed with {cause}") from error
        if not (reply := rubric.read(_decoded(message))):
            text = str(message.tool_calls or message.invalid_tool_calls or message.text)
            raise JudgeError(f"The judge's reply holds no verdict: {self._brief(text, 200)}")
        return JudgeReply(self._project.redact(reply.reasoning), reply.verdict)

    def _brief(self, text: object, width: int = 500) -> str:
        """Masked before it is cut, since half of a secret would not be recognised."""
        return one_line(self._project.redact(str(text)), width)

    @cached_property
    def _model(self) -> "BaseChatModel | str":
        """The model, or why there is none: a failed download is not tried for every case."""
        try:
            return _load_model(self._config, self._project)
        except PipelineError as error:
            return str(error)


@dataclass(frozen=True, slots=True)
class InConversation:
    """The judge of one answer, who is also shown what was said before its question."""

    judge: Judge
    earlier: list[Message]

    def ask(self, rubric: Rubric, material: Material) -> JudgeReply:
        return self.judge.ask(rubric, {CONVERSATION: self.earlier or None, **material})


def _model_key(config: ModelConfig, project: Project) -> tuple[object, ...]:
    settings = settings_from(project.environ, config)
    return config, project.root, project.config.limits, *settings.items()


@cached(LRUCache(4), _model_key, condition=Condition())
def _load_model(config: ModelConfig, project: Project) -> "BaseChatModel":
    return models.chat_model(config, project)


def _decoded(message: "AIMessage") -> object:
    """Some servers ignore the tool and write the JSON as text, perhaps among sentences."""
    if message.tool_calls:
        return message.tool_calls[0]["args"]
    found = []
    for start in re.finditer(r'\{\s*"', message.text):
        with suppress(ValueError, RecursionError):
            found.append(json.JSONDecoder(strict=False).raw_decode(message.text, start.start())[0])
    replies = [reply for reply in found if "verdict" in reply]
    # A judge may quote a verdict that the agent wrote, so two that differ are none.
    return replies[-1] if len({str(reply["verdict"]) for reply in replies}) == 1 else None
