"""Claude's data export: its conversations, its projects, and what it remembers."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from casenote.files.readers.chat import Chat, branch_to, file_mark, first_of, has_keys, joined, parse_block, unwrapped
from casenote.files.rows import Row
from casenote.files.source import Source
from casenote.times import parse_time

_PROSE = ("text", "voice_note")
_MEMORIES = ("conversations_memory", "project_memories", "memory_files")


def recognises(source: Source) -> bool:
    values = (first_of(value, "conversations") or value for value in source.opening)
    return any(_is_conversation(value) or _is_project(value) or _is_memory(value) for value in values)


def read(source: Source) -> Iterator[Row]:
    source.accompanied_by(("users.json", "login_history.json"))
    for value, origin in unwrapped(source.values(), "conversations"):
        with source.record(origin, value):
            if _is_project(value):
                yield from _project(value, source, origin)
            elif _is_memory(value):
                yield from _memory(value, source, origin)
            else:
                yield from _conversation(value, source, origin)


def _is_conversation(value: Any) -> bool:
    return has_keys(value, "chat_messages") and (
        "uuid" in value or has_keys(first_of(value, "chat_messages"), "sender")
    )


def _is_project(value: object) -> bool:
    return has_keys(value, "uuid", "docs", "prompt_template")


def _is_memory(value: object) -> bool:
    return any(has_keys(value, key) for key in _MEMORIES)


def _conversation(conversation: dict[str, Any], source: Source, origin: str) -> Iterator[Row]:
    thread = conversation.get("uuid") or f"{conversation.get('name')} {conversation.get('created_at', '')}"
    chat = Chat(source, "Claude", thread, origin, title=conversation.get("name"))
    for number, message in enumerate(_current_messages(conversation, source), 1):
        with source.record(f"{origin}, message {number}", message):
            written = message.get("created_at") or conversation.get("created_at")
            time, key = parse_time(written) if written else None, (thread, message.get("uuid") or number)
            role = "user" if message["sender"] == "human" else message["sender"]
            attached = [*(message.get("attachments") or ()), *(message.get("files") or ())]
            marks = dict.fromkeys(file_mark(file.get("file_name")) for file in attached)
            # Beside blocks, `text` only repeats them, thinking included.
            blocks = message.get("content") or [{"type": "text", "text": message.get("text")}]
            blocks = [*_spoken(blocks, source), *({"type": "text", "text": mark} for mark in marks)]
            for place, (is_prose, run) in enumerate(groupby(blocks, lambda block: block["type"] in _PROSE)):
                if is_prose:
                    yield from chat.turn((key, place), joined(*(block.get("text") for block in run)), role, time)
                else:
                    yield from chat.turns(
                        (key, place), (one for block in run for one in parse_block(block, role)), time
                    )
            for file in attached:  # A document is not the user's own words.
                name = file.get("file_name")
                yield from chat.turn((key, name), file.get("extracted_content") or "", "tool", time, author=name)


def _current_messages(conversation: dict[str, Any], source: Source) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = conversation["chat_messages"]
    parents = {message.get("uuid", ""): message.get("parent_message_uuid") for message in messages}
    if not all(parents.values()) or len(set(parents.values())) == len(parents):
        return messages
    leaf = conversation.get("current_leaf_message_uuid")
    latest = max(reversed(messages), key=lambda message: message.get("created_at") or "")
    current = set(branch_to(leaf if leaf in parents else latest["uuid"], parents))
    for message in messages:
        if message["uuid"] not in current:
            source.skip("regenerated or edited messages", message.get("content") or message.get("text"))
    return [message for message in messages if message["uuid"] in current]


def _spoken(blocks: list[dict[str, Any]] | str, source: Source) -> Iterator[dict[str, Any]]:
    for block in [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks:
        if block["type"] in (*_PROSE, "tool_use", "tool_result", "image"):
            yield block
        else:
            what = "thinking" if "thinking" in block["type"] else f"content of the type {block['type']:.40}"
            source.skip(what, block, unless_empty=True)


def _project(project: dict[str, Any], source: Source, origin: str) -> Iterator[Row]:
    if project.get("is_starter_project"):
        source.skip("example projects")
        return
    time = parse_time(project["created_at"]) if project.get("created_at") else None
    chat = Chat(source, "Claude", project["uuid"], origin, title=project.get("name"))
    # Its instructions hold inside the project alone, so they are kept as a document.
    about = joined(project.get("description"), project["prompt_template"])
    yield from chat.turn(project["uuid"], about, "tool", time, author="project")
    for document in project["docs"]:
        name = document.get("filename")
        yield from chat.turn(document.get("uuid") or name, document.get("content") or "", "tool", time, author=name)


def _memory(memory: dict[str, Any], source: Source, origin: str) -> Iterator[Row]:
    chat = Chat(source, "Claude", "memory", origin, title="Claude's memory")
    texts = {"conversations": memory.get("conversations_memory"), **(memory.get("project_memories") or {})}
    texts |= {file.get("path"): file.get("content") for file in memory.get("memory_files") or ()}
    for name, text in texts.items():
        yield from chat.turn((memory.get("account_uuid"), name), text or "", "assistant", None)
