"""Chat transcripts: one note per turn."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from casenote.errors import InputError
from casenote.files.fields import ALIASES, check_width, is_blank, note_fields, plain_name, text_key, text_keys
from casenote.files.readers.chat import role_of, tool_call
from casenote.files.rows import Row
from casenote.files.source import Source, digest, located
from casenote.limits import MAX_NESTING
from casenote.notes.conversations.messages import parse_message
from casenote.records.images import NO_CAPTION

_ROLES = {
    "user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "model": "assistant",
    "gpt": "assistant", "system": "system", "developer": "system", "tool": "tool", "function": "tool",
}  # fmt: skip
_TURN_LISTS = ("messages", "turns", "conversation", "conversations", "chat", "history", "contents")


def is_turn(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    check_width(value, "a message")
    if _is_item(value):
        return True
    record = {plain_name(key): item for key, item in value.items()}
    if str(record.get("role")).strip().lower() in _ROLES:
        return not record.keys().isdisjoint(("content", "parts", "toolcalls")) or (
            "text" in record and "id" not in record
        )
    return "role" in record and "content" in record and record.keys().isdisjoint(("id", "text"))


def _is_item(turn: dict[str, Any]) -> bool:
    """Of the Responses API, whose tool calls, results and reasoning have no role."""
    kind = str(turn.get("type"))
    is_call = kind.endswith(("_call", "_call_output")) and not turn.keys().isdisjoint(("call_id", "action", "status"))
    is_call = is_call or (kind == "function_call" and "arguments" in turn)
    return "role" not in turn and (is_call or (kind == "reasoning" and isinstance(turn.get("summary"), list)))


def is_conversation(record: dict[str, Any], text_column: str | None) -> bool:
    has_own_text = any(plain_name(key) == plain_name(text_column or "text") for key in record)
    return _turns_key(record) is not None and not has_own_text


def _turns_key(record: dict[str, Any]) -> str | None:
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    named = (key for key in lists if plain_name(key) in _TURN_LISTS)
    # A request or a reply of the Responses API
    items = (
        key for key in ("input", "output") if any(map(is_turn, lists.get(key, ()))) and not text_keys(record, None)
    )
    return next(named, None) or next(items, None)


class Transcripts:
    """Gives the turns of one file their threads and ids.

    A turn's id is a digest of the file's place and of its conversation up to that turn. So ids stay as a
    transcript grows, a repeated "ok" gets a new one, and no turn can overwrite one that says something else.
    The place is needed because two chats that open alike cannot be told from one chat that has grown.
    """

    def __init__(self, source: Source) -> None:
        self.source, self.position = source, source.position
        self.openings: Counter[str] = Counter()
        self.loose: dict[str | None, tuple[str, str]] = {}

    def conversation(self, record: dict[str, Any], origin: str) -> Iterator[Row]:
        """What stands beside the list of turns, such as a title or a date, applies to each turn."""
        shared = dict(record)
        turns = shared.pop(_turns_key(record) or "")
        if not any(plain_name(key) in ALIASES["thread"] for key in shared):
            shared = {"thread" if plain_name(key) == "id" else key: value for key, value in shared.items()}
        with located(origin):
            defaults = note_fields("shared", shared)
        threads: dict[str | None, tuple[str, str]] = {}
        for number, turn in enumerate(turns, 1):
            yield from self._turn(turn, f"{origin}, message {number}", defaults, threads)

    def loose_turn(self, turn: dict[str, Any], origin: str) -> Iterator[Row]:
        """A turn of a file that is itself the transcript."""
        return self._turn(turn, origin, {}, self.loose)

    def _turn(
        self, turn: object, origin: str, defaults: dict[str, Any], threads: dict[str | None, tuple[str, str]]
    ) -> Iterator[Row]:
        """`threads` maps the thread that the file names, if any, to the thread given and its last id."""
        with located(origin):
            if isinstance(turn, dict):
                check_width(turn, "the message")
            parts = list(_parts(turn, self.source))
        for own in parts:
            yield self._row(own, origin, defaults, threads)

    def _row(
        self, own: dict[str, Any], origin: str, defaults: dict[str, Any], threads: dict[str | None, tuple[str, str]]
    ) -> Row:
        fields = defaults | own
        metadata = defaults.get("metadata", {}) | own.get("metadata", {})
        if "id" in fields:  # Many programs number each chat's messages from 1.
            metadata["message_id"] = fields["id"]
        if metadata:
            fields["metadata"] = metadata
        named, said = fields.get("thread"), (fields.get("author"), fields["text"])
        if named not in threads:
            opening = digest(self.position, named, said)
            self.openings[opening] += 1
            start = digest(opening, self.openings[opening])
            threads[named] = (named or f"chat-{start}", start)
        thread, previous = threads[named]
        turn_id = f"turn-{digest(previous, said)}"
        threads[named] = (thread, turn_id)
        return Row("message", fields | {"id": turn_id, "thread": thread}, origin)


def _parts(turn: object, source: Source) -> Iterator[dict[str, Any]]:
    """The fields of each tool result in a turn, and then of its own words, if it says anything."""
    if isinstance(turn, str):
        turn = {"text": turn}
    if not isinstance(turn, dict):
        raise InputError(f"a message must be an object with a role and content, not {turn!r:.40}")
    if _is_item(turn) and turn["type"].endswith("_call"):
        turn = {"role": "assistant", "content": tool_call(turn)}
    if _is_item(turn):
        yield from _results(turn)
        return
    text_column = source.options.text_column
    rest = {key: value for key, value in turn.items() if not is_blank(value)}
    keys = {plain_name(key): key for key in turn}
    other = next((keys[name] for name in ("parts", "value", "toolcalls") if name in keys), None)
    key = other if other and not text_keys(turn, text_column) else text_key(turn, text_column)
    content, calls = rest.pop(key, None), rest.pop(keys.get("toolcalls", ""), None)
    role = _ROLES.get(str(rest.get(keys.get("role", ""))).strip().lower())
    blocks = content if isinstance(content, list) else [content]
    if role == "tool":
        text = "\n".join(one.text for one in parse_message({"role": "tool", "content": content}))
    else:
        results = [block for block in blocks if _kind(block).endswith("tool_result")]
        yield from _results({"role": "user", "content": results})
        for block in blocks:
            if "thinking" in _kind(block):
                source.skip("thinking", block)
        own = [block for block in blocks if block not in results and "thinking" not in _kind(block)]
        text = _content_text([own, calls], 1)
    shown = [block for block in blocks if "image" in _kind(block)]
    images = [url for one in parse_message({"role": "user", "content": shown}) for url in one.images]
    if not text.strip() and not images:
        return
    if not any(plain_name(key) in ALIASES["author"] for key in rest):
        speaker = next((keys[name] for name in ("name", "role") if keys.get(name) in rest), None)
        if speaker:
            rest["author"] = rest.pop(speaker)
    fields = note_fields(text.strip() and text or NO_CAPTION, rest)
    if author := fields.get("author"):
        role = role or _ROLES.get(author.lower()) or role_of(author, source)
    yield fields | ({"role": role} if role else {}) | ({"image": images} if images else {})


def _results(item: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for result in parse_message(item):
        yield {"text": result.text or NO_CAPTION, "author": "tool", "role": "tool", "image": list(result.images)}


def _kind(block: object) -> str:
    return str(block.get("type")) if isinstance(block, dict) else ""


def _content_text(content: Any, depth: int) -> str:
    if depth > MAX_NESTING:
        raise InputError(f"content is nested more than {MAX_NESTING} levels deep")
    if isinstance(content, list):
        return "\n".join(text for part in content if (text := _content_text(part, depth + 1)))
    if not isinstance(content, dict):
        return "" if content is None else str(content)
    for key in ("text", "content", "parts", "refusal"):
        if key in content:
            return _content_text(content[key], depth + 1)
    call = content.get("function", content)
    if isinstance(call, dict) and "name" in call:
        return tool_call(call)
    if isinstance(kind := content.get("type"), str):
        return "" if kind == "text" else f"[{kind.removeprefix('input_').removesuffix('_url')}]"
    return json.dumps(content, ensure_ascii=False)
