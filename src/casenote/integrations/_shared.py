"""What every adapter does with a framework's messages."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from casenote.aio import AsyncMemory
from casenote.errors import InputError, missing_extra
from casenote.limits import MAX_QUERY_CHARS, MAX_TEXT_CHARS
from casenote.notes.conversations.messages import Message, mended, parse_message, worth_keeping
from casenote.records.cases import Recall
from casenote.remote.client import AnyMemory

Wrapped = AnyMemory | AsyncMemory

_OPEN_TURNS = 1_000


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(str(missing_extra("this adapter", extra))) from error


def unwrap(memory: Wrapped) -> AnyMemory:
    if not isinstance(memory, Wrapped):
        raise InputError(f"an adapter needs a Memory or a Client, not {type(memory).__name__}")
    return memory.sync if isinstance(memory, AsyncMemory) else memory


def text_of(content: object) -> str:
    """The text of a message's content, as a note can hold it. A run must not fail on what a user pasted."""
    parts = content if isinstance(content, list | tuple) else [content]
    texts = (part.get("text") if isinstance(part, Mapping) else getattr(part, "content", part) for part in parts)
    text = "\n".join(text for text in texts if isinstance(text, str))[:MAX_TEXT_CHARS]
    return mended(text).strip()


def message(role: str, content: object, id: str | None = None) -> Message:
    parsed = parse_message({"role": role, "content": text_of(content), "id": id})
    return parsed[0] if parsed else Message("", role, id)


def task_of(said: Sequence[Message]) -> str:
    """The user's latest request. A "yes" or a "go on" continues the one before it."""
    own = [one for one in reversed(said) if one.role == "user" and one.text]
    return next((kept.text for kept in map(worth_keeping, own) if kept), own[0].text if own else "")[:MAX_QUERY_CHARS]


def recall(memory: AnyMemory, said: Sequence[Message], options: Mapping[str, Any]) -> Recall | None:
    return memory.recall(task, **options) if (task := task_of(said)) else None


class Turns:
    """Recalls once a turn: a model's later calls, which follow its tools, keep the recall of its first."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._open: OrderedDict[tuple[str, str | None, int], Recall | None] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, memory: AnyMemory, thread: str | None, said: Sequence[Message], **more: Any) -> Recall | None:
        turn = memory.scope, thread, hash(task_of(said))
        kept = self._open.get(turn) if said and said[-1].role != "user" else None
        recalled = kept or recall(memory, said, {**more, **self._options})
        with self._lock:
            self._open[turn] = recalled
            self._open.move_to_end(turn)
            if len(self._open) > _OPEN_TURNS:
                self._open.popitem(last=False)
        return recalled


def store(memory: AnyMemory, thread: str | None, earlier: Sequence[Message], new: Sequence[Message]) -> None:
    sent = [{"id": one.id, "role": one.role, "content": one.text} for one in new if one.text]
    # A plain yes or no is kept only behind its question, which without an id is known as sent before.
    question = earlier[-1] if earlier and earlier[-1].role == "assistant" else None
    if question and new and not worth_keeping(new[0]) and worth_keeping(new[0], question):
        sent.insert(0, {"role": "assistant", "content": question.text})
    if sent:
        memory.add_messages(sent, thread=thread)


def with_memory(instructions: str | None, recalled: Recall | None) -> str | None:
    """The memory comes last, so that a provider can cache what never changes."""
    return "\n\n".join(filter(None, (instructions, recalled.prompt if recalled else None))) or None


def search_text(memory: AnyMemory, query: str, options: Mapping[str, Any]) -> str:
    """A search tool's reply. As a recall, it keeps to the adapter's filters, and omits what is blocked or unrelated."""
    asked = text_of(query)[:MAX_QUERY_CHARS]
    found = memory.recall(asked, **{**options, "k": 0, "explore": 0.0}) if asked else None
    return found.prompt if found and found.notes else "Nothing is stored about that."
