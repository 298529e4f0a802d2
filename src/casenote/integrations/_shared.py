"""What every adapter does with a framework's messages."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from casenote.aio import AsyncMemory
from casenote.errors import InputError, missing_extra
from casenote.limits import MAX_QUERY_CHARS, MAX_TEXT_CHARS
from casenote.notes.conversations.messages import mended
from casenote.records.cases import Recall
from casenote.remote.client import AnyMemory

Wrapped = AnyMemory | AsyncMemory

_SHOWN_HITS = 5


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


def recall(memory: AnyMemory, question: str, options: Mapping[str, Any]) -> Recall | None:
    return memory.recall(question[:MAX_QUERY_CHARS], **options) if question else None


def with_memory(instructions: str | None, recalled: Recall | None) -> str | None:
    """The memory comes last, so that a provider can cache what never changes."""
    return "\n\n".join(filter(None, (instructions, recalled.prompt if recalled else None))) or None


def search_text(memory: AnyMemory, query: str) -> str:
    """A search tool's reply."""
    hits = memory.search(text_of(query)[:MAX_QUERY_CHARS], _SHOWN_HITS)
    lines = (
        f"- {hit.note.time:%Y-%m-%d}, {hit.note.author or hit.note.role or 'note'}{' (outdated)' * hit.outdated}: "
        + " ".join(hit.excerpt.split())
        for hit in hits
    )
    return "\n".join(lines) or "Nothing is stored about that."
