"""Asks a version many questions at once, and retries after a provider's transient errors."""

import heapq
import os
import sys
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from sql_agent_pipeline.config.project import Project
from sql_agent_pipeline.config.schema import Price
from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.models import check_model
from sql_agent_pipeline.models.endpoint import backoff
from sql_agent_pipeline.models.prices import cost_of, price_of
from sql_agent_pipeline.records.output import Output
from sql_agent_pipeline.support.text import map_texts
from sql_agent_pipeline.targets.conversation import Conversation, conversations_for
from sql_agent_pipeline.targets.model_use import reported_cost
from sql_agent_pipeline.targets.question import Question
from sql_agent_pipeline.targets.version import Version
from sql_agent_pipeline.targets.workers.pool import WorkerPool
from sql_agent_pipeline.targets.workers.sampler import Attempt

_MAX_ATTEMPTS = 8
_MAX_ATTEMPTS_AFTER_RETRIES = 2
_OUTAGE_SECONDS = 20
_OUTAGE_FAILURES = 5
_REFUSALS_TO_STOP = 3
_POLL_SECONDS = 0.05
_CONCURRENCY_PER_PROCESS = 16
_QUESTIONS_PER_PROCESS = 150


class Agent:
    """A version's graph, function, command or endpoint, running in worker processes."""

    def __init__(self, project: Project, version: Version):
        config = version.config
        if config.graph and config.model:
            check_model(config.model, project)
        self._project = project
        self._version = version
        self._concurrency = (
            1 if config.graph and config.runs_locally else project.config.concurrency
        )
        self._pool = WorkerPool(project, version)
        self.has_used_model = False
        self._spent = self._spent_by_other_side = self._first_sample_cost = 0.0
        self._max_sample_cost: float | None = None

    @cached_property
    def _price(self) -> Price | None:
        return price_of(self._version.config.model)

    def await_ready(self) -> None:
        """Raise BadInput if the agent cannot be loaded."""
        if self._project.config.limits.cost_usd and not self._price:
            raise BadInput(
                f'limits.cost_usd cannot be enforced for "{self._version.name}", as the price of '
                "its model is unknown. Add to its model: price: {input: USD, output: USD}"
            )
        self._pool.await_ready()

    def count_spend_so_far(self, outputs: Iterable[Output]) -> None:
        """A resumed evaluation has spent part of its limit already."""
        if self._max_sample_cost is None:
            for output in outputs:
                self._count_spend(output)

    def count_other_side(self, outputs: Sequence[Output]) -> None:
        """A change and its git base share one limit. `outputs` are all that the other has had."""
        self._spent_by_other_side = sum(map(_total_cost, outputs))
        self._first_sample_cost = max((output.cost_usd or 0 for output in outputs), default=0)

    def ask(self, questions: Sequence[Question]) -> Iterator[tuple[int, Output]]:
        """Yield one Output for each question, with its index, in the order that they end."""
        batch = _Batch(conversations := conversations_for(questions))
        self._pool.grow_to(self._processes_for(len(questions)))
        try:
            while (batch.unasked or batch.active) and not batch.stop_reason:
                for index in batch.due_retries():
                    conversations[index].restart()
                    self._pool.submit(index, conversations[index])
                while batch.may_ask_more and self._has_room(len(batch.active)):
                    batch.active.add(index := batch.unasked.popleft())
                    self._pool.submit(index, conversations[index])
                if not batch.active:
                    limit = self._project.config.limits.cost_usd
                    batch.stop_reason = f"The spend limit of ${limit:g} is reached."
                ended = list(self._pool.poll(_POLL_SECONDS))
                price = self._price  # Its library loads while the first answers are awaited.
                for index, attempt in ended:
                    self.has_used_model |= attempt.has_used_model
                    output = self._finish(attempt, price)
                    self._count_spend(output)
                    if batch.is_final(index, attempt):
                        yield from conversations[index].advance(output)
                        if not conversations[index].is_over:
                            batch.unasked.appendleft(index)
        finally:
            self._pool.cancel_all()
        not_asked = Output(error=batch.stop_reason, fault="provider")
        for index in (*batch.active, *batch.unasked):
            yield from conversations[index].abandon(not_asked)

    def close(self) -> None:
        self._pool.close()

    def _processes_for(self, questions: int) -> int:
        limits = self._project.config.limits
        if limits.requests_per_minute or limits.tokens_per_minute:
            return 1  # They are counted within one process.
        needed = questions // _QUESTIONS_PER_PROCESS
        return min(self._concurrency // _CONCURRENCY_PER_PROCESS, needed, os.cpu_count() or 1)

    def _count_spend(self, output: Output) -> None:
        self._spent += _total_cost(output)
        if output.fault != "provider":
            self._max_sample_cost = max(self._max_sample_cost or 0, output.cost_usd or 0)

    def _has_room(self, active: int) -> bool:
        if not (limit := self._project.config.limits.cost_usd):
            return active < self._concurrency
        spent = self._spent + self._spent_by_other_side
        if self._max_sample_cost is None:  # The first sample goes alone, to learn what one costs.
            return active == 0 and spent + self._first_sample_cost <= limit
        return active < self._concurrency and spent + (active + 1) * self._max_sample_cost <= limit

    def _finish(self, attempt: Attempt, price: Price | None) -> Output:
        output, redact = attempt.output, self._project.redact
        return replace(
            output,
            answer=redact(output.answer),
            sql=redact(output.sql),
            messages=map_texts(_interned, redact(output.messages)),
            cost_usd=self._cost(attempt, price),
        )

    def _cost(self, attempt: Attempt, price: Price | None) -> float | None:
        config, output = self._version.config, attempt.output
        has_own_client = config.graph and not attempt.has_used_model
        goes_by_replies = not config.model or (has_own_client and not config.model.price)
        if goes_by_replies and (cost := reported_cost(attempt.calls)) is not None:
            return cost
        return cost_of(price, output.input_tokens, output.output_tokens, attempt.cached_tokens)


def _total_cost(output: Output) -> float:
    return (output.cost_usd or 0) + (output.replayed_cost_usd or 0)


def _interned(text: str) -> str:
    """Transcripts repeat their tool names and schemas, so one copy of each is kept."""
    return sys.intern(text) if type(text) is str else text


class _Batch:
    """Which conversations are over, which are to be tried again, and whether to give up."""

    def __init__(self, conversations: Sequence[Conversation]):
        self._conversations = conversations
        self._refused: set[str] = set()
        self.unasked = deque(range(len(conversations)))
        self.active: set[int] = set()
        self.stop_reason: str | None = None
        self._retries: list[tuple[float, int]] = []
        self._failures: Counter[tuple[int, int]] = Counter()
        self._consecutive_failures = 0
        self._last_answer = time.monotonic()

    @property
    def may_ask_more(self) -> bool:
        """After a refusal, the answers under way show first whether the key still works."""
        return bool(self.unasked) and not (self._refused and self.active)

    def due_retries(self) -> Iterator[int]:
        while self._retries and self._retries[0][0] <= time.monotonic():
            yield heapq.heappop(self._retries)[1]

    def is_final(self, index: int, attempt: Attempt) -> bool:
        now, blame = time.monotonic(), attempt.blame
        if not blame or blame.fault != "provider":
            self._consecutive_failures, self._last_answer = 0, now
            self._refused.clear()
            self.active.remove(index)
            return True
        conversation = self._conversations[index]
        self._failures[turn := (index, conversation.position)] += 1
        self._consecutive_failures += 1
        if blame.may_be_one_input:
            self._refused.add(conversation.question.text)
        is_shut_out = len(self._refused) >= _REFUSALS_TO_STOP or not blame.may_be_one_input
        outage_seconds = _OUTAGE_SECONDS + (blame.retry_after or 0)
        is_down = (
            self._consecutive_failures >= _OUTAGE_FAILURES
            and now - self._last_answer > outage_seconds
        )
        if (blame.fatal and is_shut_out) or is_down:
            self.stop_reason = blame.message
        max_attempts = _MAX_ATTEMPTS_AFTER_RETRIES if blame.already_retried else _MAX_ATTEMPTS
        if self._failures[turn] >= max_attempts or blame.fatal or self.stop_reason:
            self.active.remove(index)
            return True
        pause = max(blame.retry_after or 0, backoff(self._failures[turn]))
        heapq.heappush(self._retries, (now + pause, index))
        return False
