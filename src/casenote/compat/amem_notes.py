"""A-MEM's note, and how it maps to and from casenote's."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from casenote.errors import InputError
from casenote.limits import check_names, check_optional
from casenote.records.notes import AUTOMATIC_KINDS, Note
from casenote.records.revisions import Revision
from casenote.times import parse_time

NO_CONTEXT = "General"
NO_CATEGORY = "Uncategorized"
# The metadata key for what a caller gave that casenote's own fields cannot hold exactly.
_GIVEN = "amem"
_STAMP = "%Y%m%d%H%M"
_EXTRAS = ("links", "retrieval_count", "timestamp", "last_accessed", "evolution_history")


def _stamp(moment: datetime | None = None) -> str:
    """In local time, as A-MEM writes it."""
    return (moment or datetime.now()).astimezone().strftime(_STAMP)


@dataclass
class MemoryNote:
    """A note in A-MEM's shape. One that was read from a system is a copy: store changes with `update`."""

    content: str
    id: str = ""
    keywords: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    retrieval_count: int = 0
    timestamp: str = ""
    last_accessed: str = ""
    context: str = NO_CONTEXT
    evolution_history: list[Any] = field(default_factory=list)
    category: str = NO_CATEGORY
    tags: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        """None stands for a default, as in A-MEM."""
        defaults = {
            "id": str(uuid.uuid4()), "keywords": [], "links": [], "retrieval_count": 0, "timestamp": _stamp(),
            "last_accessed": _stamp(), "context": NO_CONTEXT, "evolution_history": [], "category": NO_CATEGORY,
            "tags": [],
        }  # fmt: skip
        for name, default in defaults.items():
            setattr(self, name, getattr(self, name) or default)

    def __hash__(self) -> int:
        return hash(self.id)


def to_fields(given: Mapping[str, Any], stored: Note | None = None) -> dict[str, Any]:
    """The arguments for `Memory.add` or `Memory.update` that store these of A-MEM's fields."""
    metadata = dict(stored.metadata) if stored else {}
    kept = {name: value for name, value in metadata.pop(_GIVEN, {}).items() if name not in given}
    kept |= {name: given[name] for name in _EXTRAS if given.get(name)}
    fields = {name: given[name] for name in ("context", "category") if name in given}
    if "content" in given:
        fields["text"] = given["content"]
    for name in given.keys() & {"keywords", "tags"}:
        fields[name] = check_names(given[name], name)
        if given[name] and list(fields[name]) != given[name]:
            kept[name] = given[name]  # It has repeats or blanks.
    if given.get("timestamp"):
        check_optional(given["timestamp"], "timestamp")
        # A-MEM takes any text as a time. One that is no date still reads back.
        with suppress(InputError):
            fields["time"] = parse_time(given["timestamp"])
    if not isinstance(kept.get("links", []), list | tuple | dict):
        raise InputError(f"links must be a list of ids, not {type(kept['links']).__name__}")
    if "retrieval_count" in kept:
        if not isinstance(kept["retrieval_count"], int):
            raise InputError(f"retrieval_count must be a whole number, not {kept['retrieval_count']!r:.40}")
        kept["retrieval_count"] -= stored.retrieval_count if stored and "retrieval_count" in given else 0
    return {**fields, "metadata": metadata | ({_GIVEN: kept} if kept else {})}


def given_links(note: Note) -> list[str]:
    return [target for target in note.metadata.get(_GIVEN, {}).get("links", ()) if isinstance(target, str)]


def from_note(note: Note, history: Sequence[Revision]) -> MemoryNote:
    """What the caller gave comes first; the store and the model fill in the rest."""
    given = note.metadata.get(_GIVEN, {})
    made = (link.target for link in note.links if not link.incoming and link.kind not in AUTOMATIC_KINDS)
    evolved = [
        {"timestamp": _stamp(step.time), "model": step.actor, "cause": step.cause, "reason": step.reason}
        for step in history
        if step.action == "evolve" and not step.undone
    ]
    return MemoryNote(
        content=note.text,
        id=note.id,
        keywords=given.get("keywords") or list(note.keywords),
        links=given.get("links") or list(dict.fromkeys(made)),
        retrieval_count=given.get("retrieval_count", 0) + note.retrieval_count,
        timestamp=given.get("timestamp") or _stamp(note.time),
        last_accessed=given.get("last_accessed") or _stamp(note.last_accessed or note.created),
        context=note.context or NO_CONTEXT,
        evolution_history=given.get("evolution_history") or evolved,
        category=note.category or NO_CATEGORY,
        tags=given.get("tags") or list(note.tags),
    )
