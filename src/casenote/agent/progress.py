"""What a run has done and spent so far."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from casenote.agent.history import BYTES_PER_TOKEN, Work, size
from casenote.agent.limits import Limits
from casenote.agent.tools.threads import in_thread
from casenote.llm import Message, Model, Reply, ToolSpec, call_model
from casenote.llm.text import storable
from casenote.records.runs import RunUsage, Step

T = TypeVar("T")


class LimitReached(Exception):
    """The run may make no more model calls."""


class Progress:
    """`task` is the question as the models see it, and `memory` the prompt of its recall."""

    def __init__(self, limits: Limits, on_step: Callable[[Step], object] | None) -> None:
        self.limits = limits
        self.task = self.memory = ""
        self.steps: list[Step] = []
        self.history: list[Work] = []
        self.notes: list[str] = []
        self.tool_calls = 0
        self.waiting_for_model = False
        self._on_step = on_step
        self._started = time.monotonic()
        self._usage = RunUsage()
        self._tokens = 0
        self._lock = threading.Lock()

    @property
    def usage(self) -> RunUsage:
        return replace(self._usage, tool_calls=self.tool_calls, seconds=round(time.monotonic() - self._started, 2))

    @property
    def tool_results(self) -> list[str]:
        return [step.text for step in self.steps if step.kind == "tool" and not step.is_error]

    @property
    def sources(self) -> list[str]:
        """All text of this run that no model wrote."""
        return [self.task, self.memory, *self.tool_results]

    def add(self, step: Step) -> None:
        step = replace(step, text=storable(step.text), seconds=self.usage.seconds)
        self.steps.append(step)
        if self._on_step:
            self._on_step(step)

    def problem(self, text: str) -> None:
        self.add(Step("problem", text, is_error=True))

    async def consult(self, call: Callable[[], T]) -> T:
        """Make a model call, in a thread that the run's deadline can abandon."""
        if self._tokens >= self.limits.tokens:
            raise LimitReached(f"it reached the limit of {self.limits.tokens:,} tokens")
        self.waiting_for_model = True
        try:
            result = await in_thread(call)
        except Exception:  # Not a cancellation: after that, the flag tells what the run was waiting for.
            self.waiting_for_model = False
            raise
        self.waiting_for_model = False
        return result

    def count(self, messages: Sequence[Message], reply: Reply) -> None:
        with self._lock:
            self._tokens += reply.usage.total_tokens or size([*messages, reply.as_message()]) // BYTES_PER_TOKEN
            self._usage = RunUsage(
                self._usage.input_tokens + reply.usage.input_tokens,
                self._usage.output_tokens + reply.usage.output_tokens,
                self._usage.model_calls + 1,
            )


@dataclass(frozen=True, slots=True)
class Metered:
    """A model whose replies count towards a run's usage."""

    model: Model
    progress: Progress

    @property
    def name(self) -> str:
        return self.model.name

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int | None = None,
    ) -> Reply:
        reply = call_model(self.model, messages, schema=schema, tools=tools, max_tokens=max_tokens)
        self.progress.count(messages, reply)
        return reply
