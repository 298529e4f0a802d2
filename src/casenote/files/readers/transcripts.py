"""Chat transcripts: one note per turn."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from casenote.errors import InputError
from casenote.files.fields import ALIASES, is_blank, note_fields, plain_name, text_key, text_keys
from casenote.files.source import Source, digest, located
from casenote.limits import MAX_NESTING
from casenote.records.rows import Row

_ROLES = ("user", "assistant", "system", "developer", "tool", "function", "human", "ai", "model")
_TURN_LISTS = ("messages", "turns", "conversation", "conversations", "chat", "history", "contents")


def is_turn(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    record = {plain_name(key): item for key, item in value.items()}
    if str(record.get("role")).strip().lower() in _ROLES:
        return not record.keys().isdisjoint(("content", "parts", "toolcalls")) or (
            "text" in record and "id" not in record
        )
    return "role" in record and "content" in record and record.keys().isdisjoint(("id", "text"))


def is_conversation(record: dict[str, Any], text_column: str | None) -> bool:
    has_own_text = any(plain_name(key) == plain_name(text_column or "text") for key in record)
    return _turns_key(record) is not None and not has_own_text


def _turns_key(record: dict[str, Any]) -> str | None:
    return next((k for k, v in record.items() if plain_name(k) in _TURN_LISTS and isinstance(v, list)), None)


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
            own = _turn_fields(turn, self.source.options.text_column)
        if own is None:
            return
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
        yield Row("note", fields | {"id": turn_id, "thread": thread}, origin)


def _turn_fields(turn: object, text_column: str | None) -> dict[str, Any] | None:
    """None for a turn that says nothing."""
    if isinstance(turn, str):
        turn = {"text": turn}
    if not isinstance(turn, dict):
        raise InputError(f"a message must be an object with a role and content, not {turn!r:.40}")
    rest = {key: value for key, value in turn.items() if not is_blank(value)}
    keys = {plain_name(key): key for key in turn}
    other = next((keys[name] for name in ("parts", "value", "toolcalls") if name in keys), None)
    key = other if other and not text_keys(turn, text_column) else text_key(turn, text_column)
    parts = [rest.pop(key, None), rest.pop(keys.get("toolcalls", ""), None)]
    if not (text := _content_text(parts, 1)).strip():
        return None
    if not any(plain_name(key) in ALIASES["author"] for key in rest):
        speaker = next((keys[name] for name in ("name", "role") if keys.get(name) in rest), None)
        if speaker:
            rest["author"] = rest.pop(speaker)
    return note_fields(text, rest)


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
        arguments = call.get("arguments", call.get("input", ""))
        shown = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        return f"[tool call: {call['name']} {shown}]"
    if isinstance(kind := content.get("type"), str):
        return "" if kind == "text" else f"[{kind.removeprefix('input_').removesuffix('_url')}]"
    return json.dumps(content, ensure_ascii=False)
