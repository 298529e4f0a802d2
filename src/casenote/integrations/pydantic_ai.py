"""A capability for pydantic-ai. It needs the `pydantic-ai` extra."""

import asyncio
import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile, zip_longest
from typing import Any, Self

from casenote.errors import NotFoundError
from casenote.integrations import _shared
from casenote.notes.conversations.messages import Message
from casenote.records.cases import Recall
from casenote.remote.client import AnyMemory

with _shared.needing("pydantic-ai"):
    from pydantic_ai import AgentRunResult, FunctionToolset, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        RetryFeedbackPart,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.result import StreamedRunResult, StreamedRunResultSync

__all__ = ["CasenoteMemory"]


class CasenoteMemory(AbstractCapability[Any]):
    """Adds recalled memory to each run's instructions, and stores the run's messages once it ends.

    Args:
        memory: A `Memory`, `Client` or `AsyncMemory`, or a function that picks one from the run's context.
        tool: Also give the agent a tool with which it searches the memory itself.
        **recall: More arguments for `Memory.recall`, such as `budget` or `explore`.
    """

    def __init__(
        self,
        memory: _shared.Wrapped | Callable[[RunContext[Any]], _shared.Wrapped],
        *,
        tool: bool = False,
        **recall: Any,
    ) -> None:
        self._memory = memory if callable(memory) else _shared.unwrap(memory)
        self._tool = tool
        self._options = recall
        self._recalled: Recall | None = None
        self._earlier: list[Message] = []
        self._asked: list[Message] = []

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open memory cannot be written in an agent's spec."""
        return

    @staticmethod
    def recall_id(result: AgentRunResult[Any] | StreamedRunResult[Any, Any] | StreamedRunResultSync[Any, Any]) -> str:
        """The id of the recall that a run was shown, for `Memory.feedback`.

        Raises:
            NotFoundError: The run had no recall, as when its prompt held no text.
        """
        for message in reversed(result.all_messages()):
            if message.run_id == result.run_id and (recall_id := (message.metadata or {}).get("recall_id")):
                return str(recall_id)
        raise NotFoundError("this run was shown no recall")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        """A copy with this run's recall, since runs of one agent overlap."""
        run: Self = copy.copy(self)
        # A UI's adapter gives no prompt, and ends the history with what the user wrote.
        pending = len(list(takewhile(lambda message: isinstance(message, ModelRequest), reversed(ctx.messages))))
        answered = len(ctx.messages) - pending * (ctx.prompt is None)
        run._earlier, run._asked = list(_said(ctx.messages[:answered])), list(_said(ctx.messages[answered:]))
        if ctx.prompt is not None:
            run._asked = [_shared.message("user", ctx.prompt)]
        said = [*run._earlier, *run._asked]
        run._recalled = await asyncio.to_thread(_shared.recall, self._memory_of(ctx), said, self._options)
        return run

    def get_instructions(self) -> str | None:
        """The recall's prompt."""
        return _shared.with_memory(None, self._recalled)

    def get_toolset(self) -> FunctionToolset[Any] | None:
        """The search tool, if it was asked for."""

        def search_memory(ctx: RunContext[Any], query: str) -> str:
            """Search what was said and learned in earlier conversations."""
            return _shared.search_text(self._memory_of(ctx), query, self._options)

        return FunctionToolset([search_memory]) if self._tool else None

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Mark the request with its recall. A mark on the response would not outlast streaming."""
        if self._recalled:
            request = ctx.messages[-1]
            request.metadata = {**(request.metadata or {}), "recall_id": self._recalled.id}
        return request_context

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        """Store what the user and the model said. A later "user prompt" of a run is a tool's, and not the user's."""
        said = [*self._asked, *(one for one in _said(result.new_messages()) if one.role == "assistant")]
        new = [replace(one, id=f"{result.run_id}-{position}") for position, one in enumerate(said)]
        await asyncio.to_thread(_shared.store, self._memory_of(ctx), result.conversation_id, self._earlier, new)
        return result

    def _memory_of(self, ctx: RunContext[Any]) -> AnyMemory:
        return _shared.unwrap(self._memory(ctx)) if callable(self._memory) else self._memory


def _said(messages: Sequence[ModelMessage]) -> Iterator[Message]:
    for message, following in zip_longest(messages, messages[1:]):
        if isinstance(message, ModelResponse):
            if not _holds(following, RetryFeedbackPart):  # The user never saw a reply that was refused.
                yield _shared.message("assistant", message.text)
        else:
            # A tool's `ToolReturn.content` comes as a user's prompt, and must never become an instruction.
            role = "tool" if _holds(message, ToolReturnPart) else "user"
            yield from (_shared.message(role, one.content) for one in message.parts if isinstance(one, UserPromptPart))


def _holds(message: ModelMessage | None, kind: type) -> bool:
    return message is not None and any(isinstance(part, kind) for part in message.parts)
