"""Codex's session logs: JSON Lines of Responses items, among events that repeat them."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from casenote.files.readers.chat import Chat, has_keys, joined, time_of, tool_call
from casenote.files.rows import Row
from casenote.files.source import Source
from casenote.notes.conversations.messages import parse_message

_EVENT_ROLES = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
# The program sends its context as the user's: the project's instructions, or one tag around the whole text.
_INJECTED = re.compile(
    r"# AGENTS\.md instructions.*|<([a-z]+[_ -][a-z_ -]{1,40}|skill)\b.*</\1>|</?image\b[^<>]*>"
    r"|Warning: (?:apply_patch was requested via|The maximum number of unified exec processes).*",
    re.S,
)
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


def recognises(source: Source) -> bool:
    return any(
        entry.get("record_type") == "state"
        or _is_whole_session(entry)
        or ("payload" in entry and entry.get("type") in ("session_meta", "response_item", "turn_context", "event_msg"))
        for entry in source.opening
        if isinstance(entry, dict)
    )


def read(source: Source) -> Iterator[Row]:
    session: dict[str, Any] = {}
    chat, time = Chat(source, "Codex", None, source.name), None
    events: list[Row] = []
    has_messages, root = False, None
    for entry, origin in _entries(source):
        with source.record(origin, entry):
            time = time_of(entry.get("timestamp"), source, origin) or time
            # Early versions wrote the session and its items with no envelope.
            kind, item = entry.get("type"), entry.get("payload", entry)
            if not session and kind in ("session_meta", None) and "id" in item:
                session = item
                chat = Chat(source, "Codex", item["id"], source.name, project=item.get("cwd"))
                root = chat.thread
            elif kind == "session_meta" and not chat.keys:
                root = item["id"]  # A fork opens with a copy of its ancestors' logs, whose turns keep their ids.
            elif kind == "event_msg":
                event = item["item"] if item.get("type") == "item_completed" else item
                if role := _EVENT_ROLES.get(event.get("type")):
                    text = event.get("message") or joined(*(part.get("text") for part in event.get("content", ())))
                    events += chat.turn((root, text), text, role, time)
            elif kind == "response_item" or (kind and item is entry):
                has_messages |= item.get("type") == "message"
                yield from _item(chat, root, item, time, briefed=has_keys(session.get("source"), "subagent"))
    if not has_messages:
        yield from events


def _is_whole_session(value: Any) -> bool:
    """The first versions wrote one object, and no lines."""
    return has_keys(value, "items") and has_keys(value.get("session"), "id", "instructions")


def _entries(source: Source) -> Iterator[tuple[Any, str]]:
    for value, origin in source.values(past_faults=True):
        yield from (
            (one, origin) for one in ([value["session"], *value["items"]] if _is_whole_session(value) else [value])
        )


def _item(chat: Chat, root: object, item: dict[str, Any], time: datetime | None, *, briefed: bool) -> Iterator[Row]:
    """With `briefed`, the session is a sub-agent's, and its requests are the assistant's."""
    kind = item["type"]
    content = item.get("content")
    texts = [part.get("text") for part in content] if isinstance(content, list) else content
    key = (root, kind, item.get("call_id") or texts or item.get("action"))  # Messages have no ids.
    if kind == "reasoning":
        chat.source.skip("thinking", item.get("summary"))
    elif kind == "message" and item["role"] not in ("user", "assistant"):
        chat.source.skip("the program's own messages", item["content"])
    elif kind == "message" and item["role"] == "user":
        parts = item["content"] if isinstance(item["content"], list) else [{"type": "text", "text": item["content"]}]
        typed = [own for part in parts if (own := _typed(part, chat.source))]
        yield from chat.turns(key, parse_message({"role": "assistant" if briefed else "user", "content": typed}), time)
    elif kind.endswith("_call"):
        yield from chat.turn(key, tool_call(item), "assistant", time)
    elif kind == "message" or kind.endswith("_call_output"):
        yield from chat.turns(key, parse_message(item), time)
    else:
        chat.source.skip(f"items of the type {kind:.40}", item, unless_empty=True)


def _typed(part: dict[str, Any], source: Source) -> dict[str, Any] | None:
    if "text" not in part:
        return part
    if _INJECTED.fullmatch(text := _REQUEST.split(part["text"])[-1].strip()):
        source.skip("the program's own messages", text, unless_empty=True)
        return None
    return part | {"text": text}
