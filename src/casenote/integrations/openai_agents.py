"""A session for the OpenAI Agents SDK. It needs the `openai-agents` extra."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from casenote.integrations import _shared
from casenote.limits import check_name
from casenote.notes.conversations.messages import Message, worth_keeping
from casenote.records.notes import Note

with _shared.needing("openai-agents"):
    from agents import FunctionTool, SessionSettings, TResponseInputItem, function_tool
    from agents.memory import SessionABC
    from agents.run import CallModelData, ModelInputData

__all__ = ["CasenoteSession"]


class CasenoteSession(SessionABC):
    """Keeps a conversation's items exactly as given, and its messages as notes that later sessions recall.

    Popping or clearing items erases their notes, and erasing a note takes its item out of the session.

    Args:
        memory: A `Memory`, `Client` or `AsyncMemory`.
        session_id: The conversation. It is its notes' `thread`.
        session_settings: As for the SDK's own sessions.
        **recall: More arguments for `Memory.recall`, such as `budget` or `explore`.

    Attributes:
        recall_id: That of the latest turn, for `Memory.feedback`.
    """

    def __init__(
        self,
        memory: _shared.Wrapped,
        session_id: str,
        *,
        session_settings: SessionSettings | None = None,
        **recall: Any,
    ) -> None:
        self.session_id = check_name(session_id, "session_id")
        self.session_settings = session_settings
        self.recall_id: str | None = None
        self._memory = _shared.unwrap(memory)
        self._collection = f"session:{session_id}"
        self._options = recall
        self._turns = _shared.Turns(recall)
        self._unanswered: Note | None = None

    async def inject(self, data: CallModelData[Any]) -> ModelInputData:
        """Adds recalled memory to the instructions. Pass it as `RunConfig(call_model_input_filter=...)`."""
        items = data.model_data.input
        said = [one for one in map(_said, items) if one.role != "system"]
        recalled = await asyncio.to_thread(self._turns.recall, self._memory, self.session_id, said, **self._earlier())
        self.recall_id = recalled.id if recalled else None
        return ModelInputData(items, _shared.with_memory(data.model_data.instructions, recalled))

    def tool(self) -> FunctionTool:
        """A tool with which the agent searches the memory itself."""

        async def search_memory(query: str) -> str:
            """Search what was said and learned in earlier conversations."""
            return await asyncio.to_thread(_shared.search_text, self._memory, query, self._earlier() | self._options)

        return function_tool(search_memory)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The last `limit` items, oldest first."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        limit = None if limit is None or limit < 0 else limit
        items = await asyncio.to_thread(self._memory.get_items, self._collection, limit=limit, reverse=True)
        return [item.value for item in reversed(items)]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Append items."""
        await asyncio.to_thread(self._add, items)

    async def pop_item(self) -> TResponseInputItem | None:
        """Erase the last item, and return it."""
        return await asyncio.to_thread(self._pop)

    async def clear_session(self) -> None:
        """Erase every item."""
        await asyncio.to_thread(self._memory.delete_items, self._collection)

    def _earlier(self) -> dict[str, Any]:
        """The SDK stores a question before the model sees it, and it would be its own best match."""
        return {"until": self._unanswered.time - timedelta(microseconds=1)} if self._unanswered else {}

    def _add(self, items: Sequence[TResponseInputItem]) -> None:
        keyed = {secrets.token_hex(8): item for item in items}  # Short, since a prompt shows a note's id.
        # Not through `add_messages`, which has to guess what is new. A session is told.
        drafts = []
        previous: Message | None = None
        for key, item in keyed.items():
            if (said := _said(item)).role not in ("user", "assistant"):
                continue
            # A plain yes or no is kept behind a question, which another session object may have stored.
            if kept := worth_keeping(said) or worth_keeping(said, previous or self._last_stored()):
                drafts.append({"id": key, "text": kept.text, "role": said.role, "thread": self.session_id})
            previous = said
        notes = self._memory.add_many(drafts) if drafts else []
        self._memory.put_items(self._collection, keyed, notes={note.id: note.id for note in notes})
        if previous:  # A tool's call or result answers nothing.
            self._unanswered = notes[-1] if notes and notes[-1].role == "user" else None

    def _last_stored(self) -> Message | None:
        return next((_said(one.value) for one in self._memory.get_items(self._collection, limit=1, reverse=True)), None)

    def _pop(self) -> TResponseInputItem | None:
        while last := self._memory.get_items(self._collection, limit=1, reverse=True):
            if self._memory.delete_items(self._collection, [last[0].key]):  # Or else another caller got it.
                item: TResponseInputItem = last[0].value
                return item
        return None


def _said(item: object) -> Message:
    """An item with no role is a tool's call or result, or reasoning."""
    if not isinstance(item, Mapping) or item.get("role") not in ("user", "assistant", "system", "developer"):
        return Message("", "tool")
    return _shared.message(item["role"] if item["role"] != "developer" else "system", item.get("content"))
