"""The chat model that `CasenoteStore.remembering` gives."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Self

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import BaseMessage, SystemMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config

from casenote.integrations import _shared
from casenote.notes.conversations.messages import Message
from casenote.records.cases import Recall
from casenote.remote.client import AnyMemory


class _Call:
    """One request to the model: what it is shown, and what is stored once it has answered."""

    def __init__(self, owner: "Remembering", given: LanguageModelInput, config: RunnableConfig | None) -> None:
        messages = convert_to_messages([given] if isinstance(given, str) else given)
        config = ensure_config(config)
        thread = config["configurable"].get("thread_id")
        self._memory, self._thread = owner.memory_of(config), None if thread is None else str(thread)
        said = [_said(message) for message in messages if message.type != "system"]
        start = len(said) - len(list(takewhile(lambda message: message.role == "user", reversed(said))))
        self._earlier, self._asked = said[:start], said[start:]
        self._recalled = owner.turns.recall(self._memory, self._thread, said)
        self.messages = _with_memory(messages, self._recalled)
        self._parts: list[Any] = []

    def received(self, part: Any) -> Any:
        """A reply, or a chunk of one. Only the first chunk is marked, since adding chunks joins their metadata."""
        if self._recalled and isinstance(part, BaseMessage) and not self._parts:
            part.response_metadata["recall_id"] = self._recalled.id
        self._parts.append(part)
        return part

    def store(self) -> None:
        """A structured output is not something said, so then only the user's words are stored."""
        spoken = (part for part in self._parts if isinstance(part, str | BaseMessage))
        text = "".join(part if isinstance(part, str) else part.text for part in spoken)
        reply = _shared.message("assistant", text, uuid.uuid4().hex)
        _shared.store(self._memory, self._thread, self._earlier, [*self._asked, reply])


@dataclass(eq=False)
class Remembering(Runnable[LanguageModelInput, Any]):
    model: Any
    memory_of: Callable[[RunnableConfig], AnyMemory]
    turns: _shared.Turns

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        return replace(self, model=self.model.bind_tools(tools, **options))

    def with_structured_output(self, schema: Any, **options: Any) -> Self:
        return replace(self, model=self.model.with_structured_output(schema, **options))

    def invoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **options: Any) -> Any:
        call = _Call(self, input, config)
        reply = call.received(self.model.invoke(call.messages, config, **options))
        call.store()
        return reply

    async def ainvoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **options: Any) -> Any:
        call = await asyncio.to_thread(_Call, self, input, config)
        reply = call.received(await self.model.ainvoke(call.messages, config, **options))
        await asyncio.to_thread(call.store)
        return reply

    def stream(self, input: LanguageModelInput, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        call = _Call(self, input, config)
        yield from map(call.received, self.model.stream(call.messages, config, **options))
        call.store()

    async def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        call = await asyncio.to_thread(_Call, self, input, config)
        async for chunk in self.model.astream(call.messages, config, **options):
            yield call.received(chunk)
        await asyncio.to_thread(call.store)


def _said(message: BaseMessage) -> Message:
    role = {"human": "user", "ai": "assistant"}.get(message.type, "tool")
    return _shared.message(role, str(message.text), message.id or uuid.uuid4().hex)


def _with_memory(messages: list[BaseMessage], recalled: Recall | None) -> list[BaseMessage]:
    """Some providers take only one system message, so the memory joins the caller's."""
    if not (recalled and recalled.prompt):
        return messages
    if messages[0].type != "system":
        return [SystemMessage(recalled.prompt), *messages]
    own = messages[0].content
    content = (
        _shared.with_memory(own, recalled)
        if isinstance(own, str)
        else [*own, {"type": "text", "text": recalled.prompt}]
    )
    return [messages[0].model_copy(update={"content": content}), *messages[1:]]
