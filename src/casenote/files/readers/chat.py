"""What the readers of chat services share: a conversation whose turns get ids that no path or later export changes."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from casenote.errors import InputError
from casenote.files.rows import Row
from casenote.files.source import Source, digest
from casenote.limits import MAX_IMAGE_BYTES, MAX_NAME_CHARS, MAX_TEXT_CHARS
from casenote.llm.text import storable
from casenote.notes.conversations.messages import Message, parse_message
from casenote.notes.images.pictures import file_url
from casenote.records.images import NO_CAPTION
from casenote.times import parse_time


class Chat:
    def __init__(self, source: Source, service: str, thread: object, origin: str, **metadata: object) -> None:
        self.source, self.service, self.thread, self.origin = source, service, _name(thread), origin
        self._metadata = _names(metadata)
        self.keys: Counter[str] = Counter()

    def turn(
        self,
        key: object,
        text: str,
        role: str,
        time: datetime | None,
        *,
        author: object = None,
        images: Iterable[str | None] = (),
        **metadata: object,
    ) -> Iterator[Row]:
        """The turn, unless it is empty. `key` is what tells it from the service's other messages."""
        text, images = storable(text).strip(), [image for image in images if image]
        if len(text) > MAX_TEXT_CHARS:
            self.source.skip("ends of overlong messages", text[MAX_TEXT_CHARS:])
        if text or images:
            name = digest(key, length=20)
            self.keys[name] += 1
            repeat = f"-{self.keys[name]}" if self.keys[name] > 1 else ""
            fields = {
                "id": f"{self.service.lower().replace(' ', '-')}-{name}{repeat}",
                "text": text[:MAX_TEXT_CHARS] or NO_CAPTION,
                "role": role,
                "author": _name(author),
                "time": time,
                "thread": self.thread,
                "source": self.service,
                "metadata": self._metadata | _names(metadata),
                "image": images,
            }
            yield Row("message", {name: value for name, value in fields.items() if value}, self.origin)

    def turns(self, key: object, messages: Iterable[Message], time: datetime | None) -> Iterator[Row]:
        for number, message in enumerate(messages):
            yield from self.turn((key, number), message.text, message.role, time, images=message.images)

    def picture(self, file: Source | None, name: str | None = None) -> str | None:
        """An image that came with the export."""
        if file is None:
            self.source.skip("images that are not in the export")
            return None
        self.source.findings.attached.add(file.path and file.path.absolute())
        try:
            return file_url(file.data(MAX_IMAGE_BYTES), file.name, name or file.file_name)
        except InputError as error:
            self.source.findings.warn(f"{error}; its message was kept without it")
            return None


def time_of(written: object, source: Source, origin: str) -> datetime | None:
    """A time that cannot be read does not cost its message."""
    try:
        return parse_time(written) if written else None
    except InputError as error:
        source.findings.warn(f"{origin}: {error}; it was kept without that date")
        return None


def role_of(author: object, source: Source) -> str:
    """What people tell each other is no word to the assistant, so nobody is the user until `me` says who."""
    return "user" if source.options.is_me(str(author)) else "participant"


def tool_call(call: Mapping[str, Any]) -> str:
    """A call of OpenAI's or Anthropic's as text."""
    arguments = next((call[key] for key in ("arguments", "input", "action") if key in call), "")
    shown = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return f"[tool call: {call.get('name') or call['type'].removesuffix('_call')} {shown}]"


def parse_block(block: dict[str, Any], role: str) -> list[Message]:
    """One of Anthropic's content blocks. Unlike `add_messages`, an archive keeps the calls of tools."""
    if block["type"].endswith("tool_use"):
        return [Message(tool_call(block), "assistant")]
    return parse_message({"role": role, "content": [block]})


def branch_to(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """The messages from a conversation's root to `leaf`, without those that an edit or a retry replaced."""
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


def as_list(value: Any) -> list[Any]:
    """A text where a list is usual is one item, and not an item a letter."""
    return value if isinstance(value, list) else [value] if value else []


def joined(*parts: object) -> str:
    return "\n".join(str(part) for part in parts if part)


def file_mark(name: object) -> str:
    return f"[file: {name}]" if name else ""


def has_keys(value: object, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def first_of(value: object, key: str) -> object:
    """The first item of the list under `key`, if there is one."""
    items = value.get(key) if isinstance(value, dict) else None
    return items[0] if isinstance(items, list) and items else None


def unwrapped(values: Iterable[tuple[Any, str]], key: str) -> Iterator[tuple[Any, str]]:
    """Each value, or the items of one that only wraps them in a list under `key`."""
    for value, origin in values:
        if isinstance(value, dict) and isinstance(value.get(key), list):
            yield from ((item, f"{origin}, item {number}") for number, item in enumerate(value[key], 1))
        else:
            yield value, origin


def _name(value: object) -> str | None:
    return None if value is None else storable(str(value)).strip()[:MAX_NAME_CHARS] or None


def _names(values: Mapping[str, object]) -> dict[str, str]:
    return {key: name for key, value in values.items() if (name := _name(value))}
