"""Notes, the links between them, and search hits."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

SUPERSEDES = "supersedes"


@dataclass(frozen=True, slots=True)
class Link:
    """A link as one of its notes sees it: `target` is the other note, and `incoming` means it starts there."""

    target: str
    kind: str
    reason: str
    strength: float
    incoming: bool = False


@dataclass(frozen=True, slots=True)
class Description:
    """What a model wrote about a note."""

    keywords: tuple[str, ...] = ()
    context: str | None = None
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Note:
    """`keywords`, `context` and `tags` are the caller's own where given, and otherwise from `derived`."""

    id: str
    text: str
    author: str | None
    time: datetime
    thread: str | None
    keywords: tuple[str, ...]
    context: str | None
    tags: tuple[str, ...]
    category: str | None
    source: str | None
    metadata: dict[str, Any]
    expires: datetime | None
    derived: Description
    links: tuple[Link, ...]
    superseded_by: str | None
    retired: bool
    retrieval_count: int
    last_accessed: datetime | None
    created: datetime

    def __hash__(self) -> int:
        return hash((self.id, self.text))


@dataclass(frozen=True, slots=True)
class Hit:
    """A higher `score` is better. `via` is the id of the note whose link led to this one."""

    note: Note
    score: float
    why: str
    via: str | None = None
    outdated: bool = False
