"""ChatGPT's data export. Each conversation is a tree of messages, of which one branch is the current one."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

from casenote.files.readers.chat import (
    Chat,
    as_list,
    branch_to,
    file_mark,
    first_of,
    has_keys,
    joined,
    time_of,
    tool_call,
    unwrapped,
)
from casenote.files.rows import Row
from casenote.files.source import SHAPE_ERRORS, Source

_IMAGE_FILES = ("file[-_]*", "dalle-generations/file*", "user-*/file*", "*/image/file*")
_FILE_NAMES = "conversation_asset_file_names.json"
_COMPANIONS = (
    f"file[-_]{'[A-Za-z0-9]' * 12}*", "file[-_]*.dat", *_IMAGE_FILES[1:],
    "*/audio/*", "user-*/*", "chat.html", "user.json", "user_settings.json", "message_feedback.json",
    "model_comparisons.json", "shared_conversations.json", "export_manifest*.json", "group_chats.json",
    "shopping.json", "sora.json", "ads.json", "library_files*.json", "conversation_summaries.json",
    "sectioned_conversations.json", "THIRD_PARTY_NOTICES.txt", _FILE_NAMES,
)  # fmt: skip
_FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+")
# The app draws citations and cards where these private characters stand.
_WIDGET = re.compile(
    "\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue206]|【[^【】†]{0,40}†[^【】]{0,200}】"
    r"|:contentReference\[oaicite:\d{1,4}\]\{index=\d{1,4}\}"
)
_FENCED = re.compile(r"```(.*)```", re.DOTALL)


def recognises(source: Source) -> bool:
    return any(_is_conversation(first_of(value, "conversations") or value) for value in source.opening)


def read(source: Source) -> Iterator[Row]:
    source.accompanied_by(_COMPANIONS)
    export = _Export(source)
    for conversation, origin in unwrapped(source.values(), "conversations"):
        with source.record(origin, conversation):
            yield from export.turns(conversation, origin)


def _is_conversation(value: Any) -> bool:
    nodes = value.get("mapping") if isinstance(value, dict) else None
    return isinstance(nodes, dict) and any(has_keys(node, "message") for node in nodes.values())


class _Export:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.instructions: set[str] = set()

    @cached_property
    def files(self) -> dict[str, Source]:
        found = ((_FILE_ID.match(file.file_name), file) for file in self.source.glob(*_IMAGE_FILES))
        return {match[0]: file for match, file in found if match}

    @cached_property
    def file_names(self) -> dict[str, str]:
        """Since 2026 each file is named for its id, and ends in .dat."""
        index = self.source.beside(_FILE_NAMES)
        text = index.text() if index else "{}"
        with suppress(*SHAPE_ERRORS):
            return {stored: name.rpartition("/")[2] for stored, name in json.loads(text).items()}
        return {}

    def turns(self, conversation: dict[str, Any], origin: str) -> Iterator[Row]:
        nodes, started = conversation["mapping"], conversation.get("create_time")
        title = conversation.get("title")
        thread = conversation.get("conversation_id") or conversation.get("id") or f"{title} {started or ''}"
        chat = Chat(self.source, "ChatGPT", thread, origin, title=title)
        branch = _current_branch(conversation)
        for node in nodes.keys() - set(branch):
            if message := nodes[node].get("message"):
                self.source.skip("regenerated or edited messages", message.get("content"))
        time = time_of(started, self.source, origin)
        for node in branch:
            if message := nodes[node].get("message"):
                with self.source.record(place := f"{origin}, message {node:.40}", message):
                    time = time_of(message.get("create_time"), self.source, place) or time
                    yield from self._message(chat, (thread, node), message, time)
                    yield from chat.turn((thread, node, "report"), _report(message), "assistant", time)

    def _message(self, chat: Chat, key: object, message: dict[str, Any], time: datetime | None) -> Iterator[Row]:
        content, about = message.get("content") or {}, message.get("metadata") or {}
        author, kind = message.get("author") or {"role": message["role"]}, content.get("content_type")
        role = author["role"]
        if kind == "user_editable_context" or about.get("user_context_message_data"):
            yield from self._custom_instructions(chat, content, about, time)
        elif kind == "model_editable_context":
            yield from self._once(chat, "ChatGPT's memory", _saved_memories(content), "assistant", time)
        elif kind in ("thoughts", "reasoning_recap") or about.get("is_thinking_preamble_message"):
            self.source.skip("thinking", content)
        elif role not in ("user", "assistant", "tool") or about.get("is_visually_hidden_from_conversation"):
            self.source.skip("hidden messages", content, unless_empty=True)
        else:
            parts = as_list(content.get("parts"))
            text = joined(*map(_part_text, parts), *(content.get(name) for name in ("title", "url", "text", "result")))
            # An interactive answer is markup that only the app can draw.
            text = _WIDGET.sub(_widget_text, (about.get("model_dil_v2") or {}).get("fallbackMarkdown") or text)
            pointers = [part for part in parts if has_keys(part, "asset_pointer") and _is_image(part)]
            if not text.strip() and not pointers:
                self.source.skip(f"content of the type {kind!s:.40}", content, unless_empty=True)
            elif role == "assistant" and message.get("recipient") not in (None, "all"):
                text = tool_call({"name": message["recipient"], "input": text})
            files = [file for file in about.get("attachments") or () if not _is_image(file)]
            images = [self._picture(chat, part["asset_pointer"]) for part in pointers]
            text = joined(text, *(file_mark(file.get("name")) for file in files))
            name = author.get("name") if role == "tool" else None
            yield from chat.turn(key, text, role, time, author=name, images=images)

    def _custom_instructions(
        self, chat: Chat, content: dict[str, Any], about: dict[str, Any], time: datetime | None
    ) -> Iterator[Row]:
        """The user's own words, which every conversation repeats."""
        wrapped = (_FENCED.search(content.get(name) or "") for name in ("user_profile", "user_instructions"))
        texts = (about.get("user_context_message_data") or {}).values() or [match[1] for match in wrapped if match]
        return self._once(chat, "Custom instructions", texts, "user", time)

    def _once(self, chat: Chat, title: str, texts: Iterable[object], role: str, time: datetime | None) -> Iterator[Row]:
        for text in texts:
            if isinstance(text, str) and text not in self.instructions:
                self.instructions.add(text)
                yield from Chat(self.source, "ChatGPT", None, chat.origin, title=title).turn(text, text, role, time)

    def _picture(self, chat: Chat, pointer: str) -> str | None:
        # With "#" it points at a page of a document.
        match = None if "#" in pointer else _FILE_ID.search(pointer.partition("://")[2])
        file = self.files.get(match[0]) if match else None
        return chat.picture(file, self.file_names.get(file.file_name) if file else None)


def _report(message: dict[str, Any]) -> str:
    """Deep research leaves its report in the state of a widget, often on a hidden message."""
    with suppress(*SHAPE_ERRORS):
        state = message["metadata"]["chatgpt_sdk"]["widget_state"]
        report = (json.loads(state) if isinstance(state, str) else state)["report_message"]
        return _WIDGET.sub(_widget_text, joined(*map(_part_text, report["content"]["parts"])))
    return ""


def _saved_memories(content: dict[str, Any]) -> list[str]:
    """Without their numbers, which change when one is deleted."""
    return [text.strip() for text in re.split(r"(?m)^\d+\. ", content.get("model_set_context") or "")]


def _current_branch(conversation: dict[str, Any]) -> list[str]:
    nodes = conversation["mapping"]
    parents = {child: name for name, node in nodes.items() for child in node.get("children") or () if child in nodes}
    parents = {name: node.get("parent") or parents.get(name) for name, node in nodes.items()}
    if not any(parents.values()):
        return list(nodes)
    leaf = conversation.get("current_node")
    if leaf not in nodes:
        inner = set(parents.values())
        leaves = (name for name in reversed(nodes) if name not in inner)
        leaf = max(leaves, key=lambda name: (nodes[name].get("message") or {}).get("create_time") or 0)
    return branch_to(leaf, parents)


def _is_image(part: dict[str, Any]) -> bool:
    return str(part.get("content_type") or part.get("mime_type") or part.get("mimeType")).startswith("image")


def _part_text(part: object) -> object:
    """A part is text, or an object such as the transcript of something said aloud."""
    return part.get("text") if isinstance(part, dict) else part


def _widget_text(match: re.Match[str]) -> str:
    """The card of a person, place or product stands for its name, which is part of the sentence."""
    kind, _, arguments = (match[1] or "").partition("\ue202")
    if kind.endswith("entity"):
        with suppress(ValueError, LookupError, TypeError):
            return str(json.loads(arguments)[1])
    return arguments.partition("\ue202")[0] if kind in ("url", "video") else ""
