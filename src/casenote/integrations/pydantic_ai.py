"""A capability for pydantic-ai. It needs the `pydantic-ai` extra."""

import asyncio
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from casenote.errors import NotFoundError
from casenote.integrations import _shared
from casenote.records.cases import Recall
from casenote.remote.client import AnyMemory

with _shared.needing("pydantic-ai"):
    from pydantic_ai import AgentRunResult, FunctionToolset, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import ModelMessage, ModelResponse, UserPromptPart
    from pydantic_ai.result import StreamedRunResult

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

    @classmethod
    def get_serialization_name(cls) -> None:
        """An open memory cannot be written in an agent's spec."""
        return

    @staticmethod
    def recall_id(result: AgentRunResult[Any] | StreamedRunResult[Any, Any]) -> str:
        """The id of the recall that a finished run was shown, for `Memory.feedback`.

        Raises:
            NotFoundError: The run had no recall, as when its prompt held no text.
        """
        for message in reversed(result.new_messages()):
            if recall_id := (message.metadata or {}).get("recall_id"):
                return str(recall_id)
        raise NotFoundError("this run was shown no recall")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        """A copy with this run's recall, since runs of one agent overlap."""
        run: Self = copy.copy(self)
        earlier = (text for role, text in reversed(list(_said(ctx.messages))) if role == "user")
        question = next(earlier, "") if ctx.prompt is None else _shared.text_of(ctx.prompt)
        run._recalled = await asyncio.to_thread(_shared.recall, self._memory_of(ctx), question, self._options)
        return run

    def get_instructions(self) -> str | None:
        """The recall's prompt."""
        return _shared.with_memory(None, self._recalled)

    def get_toolset(self) -> FunctionToolset[Any] | None:
        """The search tool, if it was asked for."""

        def search_memory(ctx: RunContext[Any], query: str) -> str:
            """Search what was said and learned in earlier conversations."""
            return _shared.search_text(self._memory_of(ctx), query)

        return FunctionToolset([search_memory]) if self._tool else None

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: object, response: ModelResponse
    ) -> ModelResponse:
        """Mark the response with the recall that it was shown."""
        if self._recalled:
            response.metadata = {**(response.metadata or {}), "recall_id": self._recalled.id}
        return response

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        """Store what the user and the model said."""
        messages = [
            {"id": f"{result.run_id}-{position}", "role": role, "content": text}
            for position, (role, text) in enumerate(_said(result.new_messages()))
            if text
        ]
        if messages:
            await asyncio.to_thread(self._memory_of(ctx).add_messages, messages, thread=result.conversation_id)
        return result

    def _memory_of(self, ctx: RunContext[Any]) -> AnyMemory:
        return _shared.unwrap(self._memory(ctx)) if callable(self._memory) else self._memory


def _said(messages: Sequence[ModelMessage]) -> Iterator[tuple[str, str]]:
    for message in messages:
        if isinstance(message, ModelResponse):
            yield "assistant", _shared.text_of(message.text)
        else:
            prompts = (part for part in message.parts if isinstance(part, UserPromptPart))
            yield from (("user", _shared.text_of(part.content)) for part in prompts)
