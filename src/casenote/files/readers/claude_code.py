"""Claude Code's session transcripts: JSON Lines, which grow while the session runs."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casenote.files.readers.chat import Chat, as_list, first_of, has_keys, joined, parse_block, time_of, unwrapped
from casenote.files.rows import Row
from casenote.files.source import Source
from casenote.notes.conversations.messages import Message, parse_message

_COMPANIONS = ("*/tool-results/*", "*.meta.json", "sessions-index.json")
# A session may open with many of these, or hold nothing else.
_BOOKKEEPING = (
    "summary", "file-history-snapshot", "queue-operation", "permission-mode", "last-prompt", "ai-title",
    "custom-title", "agent-name", "progress", "attachment", "system", "mode", "bridge-session", "pr-link",
)  # fmt: skip
# Text that the program puts among the user's words, and what it reports in the user's name.
_TAGS = r"system-reminder|ide_\w{1,30}|local-command-caveat|command-message|user-prompt-submit-hook"
_INJECTED = re.compile(
    rf"^<({_TAGS})>.*?(?:</\1>|\Z)|</?user-memory-input>"
    rf"|<({_TAGS})>(?:(?!<(?:{_TAGS})>).)*?</\2>",  # Inside a line, a tag with no end is only spoken of.
    re.DOTALL | re.MULTILINE,
)
_REPORTED = ("<local-command-std", "<bash-", "<task-notification", "<teammate-message", "<cross-session-message")
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>\s*(?:<command-args>(.*)</command-args>)?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Event:
    """A turn. A tool call has `tool` and `arguments`; its result has the same `call_id`, and may have `failed`."""

    message: Message
    tool: str | None = None
    call_id: str | None = None
    arguments: dict[str, Any] | None = None
    failed: bool = False


def recognises(source: Source) -> bool:
    return not source.options.text_column and any(
        _is_entry(first_of(value, "loglines") or value) for value in source.opening
    )


def _is_entry(entry: Any) -> bool:
    if not has_keys(entry, "type"):
        return False
    if entry["type"] in ("user", "assistant"):
        return has_keys(entry.get("message"), "content")
    marks = ("parentUuid", "leafUuid", "snapshot", *["sessionId"] * ("text" not in entry))
    return entry["type"] in _BOOKKEEPING and any(key in entry for key in marks)


def read(source: Source) -> Iterator[Row]:
    source.accompanied_by(_COMPANIONS)
    for entry, origin in unwrapped(source.values(past_faults=True), "loglines"):
        with source.record(origin, entry):
            yield from (turn for turn, _ in _turns(entry, source, origin))


def read_events(path: Path, offset: int = 0) -> tuple[list[Event], int]:
    """The turns after a byte offset, with the ids that an import gives them, and the offset to go on from.

    A last line that is still being written is left for the next call.
    """
    source, events = Source(path), []
    with path.open("rb") as file:
        file.seek(offset := offset if offset <= path.stat().st_size else 0)
        for line in file:
            try:
                entry = json.loads(line)
            except ValueError:
                offset += len(line) * line.endswith(b"\n")
                continue
            with source.record(origin := f"{path}, byte {offset}", entry):
                events += [_event(turn, block) for turn, block in _turns(entry, source, origin)]
            offset += len(line)
    return events, offset


def _event(turn: Row, block: dict[str, Any]) -> Event:
    call_id = block.get("id") or block.get("tool_use_id")
    images = tuple(turn.fields.pop("image", ()))
    message = Message(**turn.fields, images=images)
    return Event(message, block.get("name"), call_id, block.get("input"), block.get("is_error") is True)


def _turns(entry: dict[str, Any], source: Source, origin: str) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Each with its block, if it is a tool's call or result."""
    attachment = entry.get("attachment") or {}
    if attachment.get("type") == "queued_command":  # typed while the assistant was at work
        entry = entry | attachment | {"type": "user", "message": {"content": attachment["prompt"]}}
    if entry["type"] not in ("user", "assistant"):
        source.skip(
            f"entries of the type {entry['type']:.40}", entry.get("message") or entry.get("summary"), unless_empty=True
        )
        return
    role, content = entry["type"], entry["message"]["content"]
    is_own = any(entry.get(flag) for flag in ("isMeta", "isCompactSummary", "isApiErrorMessage"))
    if is_own or entry["message"].get("model") == "<synthetic>":
        source.skip("the program's own messages", content)
        return
    thread = entry.get("sessionId") or entry.get("session_id") or (source.path and source.path.stem)
    chat = Chat(source, "Claude Code", thread, origin, project=entry.get("cwd"))
    time = time_of(entry.get("timestamp"), source, origin)
    # A resumed session repeats earlier entries under a new session id.
    key = (entry.get("uuid") or content, time and time.timestamp())
    blocks = [{"type": "text", "text": one} if isinstance(one, str) else one for one in as_list(content)]
    text = joined(*(block.get("text") for block in blocks if block["type"] == "text"))
    if role == "user":
        role, text = _speaker(entry, text := _INJECTED.sub("", text).strip()), _typed(text)
    shown = parse_message({"role": "user", "content": [block for block in blocks if block["type"] == "image"]})
    images = [image for one in shown for image in one.images]
    yield from ((turn, {}) for turn in chat.turn(key, text, role, time, images=images))
    for place, block in enumerate(blocks):
        if "thinking" in block["type"]:
            source.skip("thinking", block.get("thinking"))
        elif block["type"] not in ("text", "image"):
            for one in parse_block(block, entry["type"]):
                turns = chat.turn((key, place), _INJECTED.sub("", one.text), one.role, time, images=one.images)
                yield from ((turn, block) for turn in turns)


def _speaker(entry: dict[str, Any], text: str) -> str:
    """Much that is filed as the user's was not typed by the user."""
    sender = entry.get("origin") or {}
    if text.startswith(_REPORTED) or (isinstance(sender, dict) and sender.get("kind", "human") != "human"):
        return "tool"
    # The assistant briefs its own sub-agents.
    return "assistant" if entry.get("isSidechain") or entry.get("parent_tool_use_id") else "user"


def _typed(text: str) -> str:
    if command := _COMMAND.match(text):
        return f"{command[1]} {command[2]}" if (command[2] or "").strip() else ""
    return "" if text.startswith("[Request interrupted by user") else text
