"""Claude's data export: its conversations, its projects, and what it remembers."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from casenote.errors import InputError
from casenote.files.readers.chat import (
    Chat,
    branch_to,
    file_mark,
    first_of,
    has_keys,
    joined,
    parse_block,
    time_of,
    tool_call,
    unwrapped,
)
from casenote.files.rows import Row
from casenote.files.source import Source

_PROSE = ("text", "voice_note")
_MEMORIES = ("conversations_memory", "project_memories", "memory_files")
_ACCOUNT_FILES = ("users.json", "login_history.json")
# What stands for a block that the app could not show, and the thinking that came before an artifact in 2024.
_UNSAID = re.compile(
    r"(?:```\n)?(?:This block is not supported on your current device yet"
    r"|Viewing artifacts created via the Analysis Tool web feature preview isn.t yet supported on mobile)\.(?:\n```)?"
    r"|<antThinking>[^<]*+</antThinking>"
)


def recognises(source: Source) -> bool:
    values = (first_of(value, "conversations") or value for value in source.opening)
    kinds = (_is_conversation, _is_project, _is_memory, _is_design_chat, _is_manifest)
    # Newer exports put the account's details in a zip of their own.
    return any(
        any(is_kind(value) for is_kind in kinds) or (_is_account(value) and source.file_name == "users.json")
        for value in values
    )


def read(source: Source) -> Iterator[Row]:
    source.accompanied_by(_ACCOUNT_FILES)
    for value, origin in unwrapped(source.values(), "conversations"):
        if _is_manifest(value):
            raise InputError(f"{source.name} only lists the zips of Claude's export; download and import those")
        with source.record(origin, value):
            if _is_account(value):
                source.skip("details of the account")
            elif _is_design_chat(value):
                yield from _design_chat(value, source, origin)
            elif _is_project(value):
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


def _is_design_chat(value: object) -> bool:
    message = first_of(value, "messages")
    return has_keys(value, "uuid", "project") and isinstance(message, dict) and has_keys(message.get("content"))


def _is_account(value: object) -> bool:
    return has_keys(value, "uuid", "full_name", "email_address")


def _is_manifest(value: object) -> bool:
    return has_keys(first_of(value, "data_files"), "export_url", "category")


def _design_chat(conversation: dict[str, Any], source: Source, origin: str) -> Iterator[Row]:
    chat = Chat(source, "Claude", conversation["uuid"], origin, title=conversation.get("title"))
    for number, message in enumerate(conversation["messages"], 1):
        with source.record(f"{origin}, message {number}", message):
            content, key = message["content"], (chat.thread, message.get("uuid") or number)
            written = message.get("created_at") or content.get("timestamp")
            time = time_of(written, source, origin)
            blocks, files = content.get("contentBlocks") or (), content.get("attachments") or ()
            for call in (block["toolCall"] for block in blocks if block.get("toolCall")):
                yield from chat.turn((key, "call"), tool_call(call), "assistant", time)
                yield from chat.turn((key, "result"), str(call.get("output") or ""), "tool", time)
            text = content.get("content") or joined(*(one.get("text") for one in blocks if one["type"] == "text"))
            marks = (file_mark(file.get("name")) for file in files)
            yield from chat.turn(key, joined(text, *marks), message["role"], time)
            for file in (file for file in files if file.get("type") == "text"):
                yield from chat.turn((key, "file"), file.get("content") or "", "tool", time, author=file.get("name"))


def _conversation(conversation: dict[str, Any], source: Source, origin: str) -> Iterator[Row]:
    thread = conversation.get("uuid") or f"{conversation.get('name')} {conversation.get('created_at', '')}"
    chat = Chat(source, "Claude", thread, origin, title=conversation.get("name"))
    for number, message in enumerate(_current_messages(conversation, source), 1):
        with source.record(f"{origin}, message {number}", message):
            written = message.get("created_at") or conversation.get("created_at")
            time, key = time_of(written, source, origin), (thread, message.get("uuid") or number)
            role = "user" if message["sender"] == "human" else message["sender"]
            attached = [file for name in ("attachments", "files", "files_v2") for file in message.get(name) or ()]
            marks = dict.fromkeys(file_mark(file.get("file_name")) for file in attached)
            # Beside blocks, `text` only repeats them, thinking included.
            blocks = message.get("content")
            if all(block["type"] == "text" and not block.get("text") for block in _blocks(blocks)):
                blocks = message.get("text")
            blocks = [*_spoken(blocks, source), *({"type": "text", "text": mark} for mark in marks)]
            for place, (is_prose, run) in enumerate(groupby(blocks, lambda block: block["type"] in _PROSE)):
                if is_prose:
                    text = _UNSAID.sub("", joined(*(block.get("text") for block in run)))
                    yield from chat.turn((key, place), text, role, time)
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
    branch = branch_to(leaf if leaf in parents else latest["uuid"], parents)
    # Where a link is missing, or a question and its answer share a parent, the links tell no branches apart.
    turns = {(message["parent_message_uuid"], message.get("sender")) for message in messages}
    if parents[branch[0]] != messages[0]["parent_message_uuid"] or len(turns) > len(set(parents.values())):
        return messages
    current = set(branch)
    for message in messages:
        if message["uuid"] not in current:
            source.skip("regenerated or edited messages", message.get("content") or message.get("text"))
    return [message for message in messages if message["uuid"] in current]


def _blocks(content: list[dict[str, Any]] | str | None) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _spoken(content: list[dict[str, Any]] | str | None, source: Source) -> Iterator[dict[str, Any]]:
    for block in _blocks(content):
        if block["type"] in (*_PROSE, "tool_use", "tool_result", "image"):
            yield block
        else:
            what = "thinking" if "thinking" in block["type"] else f"content of the type {block['type']:.40}"
            source.skip(what, block, unless_empty=True)


def _project(project: dict[str, Any], source: Source, origin: str) -> Iterator[Row]:
    if project.get("is_starter_project"):
        source.skip("example projects")
        return
    time = time_of(project.get("created_at"), source, origin)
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
