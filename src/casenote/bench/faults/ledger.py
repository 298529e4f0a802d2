"""What writers were told, and whether the store agrees."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field

from casenote.embedding.loading import EmbedderChoice
from casenote.memory import Memory
from casenote.records.notes import Note
from casenote.store import integrity
from casenote.store.opening import open_database

# Each note's text after one write, or None if it is deleted. A message has its text for an id.
Change = Mapping[str, str | None]


@dataclass
class Outcome:
    """`problems` is empty when the store behaved. `messages` are the errors that a user would have seen."""

    detail: str
    acknowledged: int = 0
    problems: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)


class NotRun(Exception):
    """The fault cannot be caused here. The message says what is missing."""


class Ledger:
    def __init__(self) -> None:
        self.acknowledged = self.in_doubt = 0
        self._texts: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        self._in_doubt: defaultdict[str, list[Change]] = defaultdict(list)

    def acknowledge(self, scope: str, change: Change) -> None:
        self.acknowledged += 1
        self._texts[scope].update(change)

    def doubt(self, scope: str, change: Change) -> None:
        """A write that got no answer, and whose notes are not written again. It may be stored, but only whole."""
        self.in_doubt += 1
        self._in_doubt[scope].append(change)

    def audit(self, location: str, embedder: EmbedderChoice) -> list[str]:
        problems = []
        with Memory(location, embedder=embedder) as memory:
            for scope in sorted({*self._texts, *self._in_doubt, *memory.scopes()}):
                problems += self._audit_scope(scope, _stored(memory.scoped(scope)))
        with closing(open_database(location)) as database:
            return problems + integrity.check(database)

    def _audit_scope(self, scope: str, stored: Mapping[str, str]) -> list[str]:
        due = dict(self._texts[scope])
        for change in self._in_doubt[scope]:
            if all(stored.get(id) == text for id, text in change.items()):
                due.update(change)
        lost = [id for id, text in due.items() if stored.get(id) != text]
        strange = [id for id in stored if id not in due]
        return [
            f"scope {scope} has {len(ids)} {what}, such as {ids[0]}"
            for ids, what in ((lost, "lost writes"), (strange, "notes of another scope or of half a write"))
            if ids
        ]


def picture_of(id: str) -> bytes:
    """A GIF of one pixel, padded to span many of the database's pages."""
    return b"GIF89a\1\0\1\0\0\0\0;" + hashlib.shake_128(id.encode()).digest(30_000)


def _stored(memory: Memory) -> dict[str, str]:
    """A message that is stored twice, or a note that lacks its picture, gets a text that nobody wrote."""
    notes = memory.list()
    keys = [note.text if note.thread else note.id for note in notes]
    times = Counter(keys)
    stored = {key: note.text * times[key] for key, note in zip(keys, notes, strict=True)}
    for note in notes:
        if "image" in note.tags:
            whole = memory.get(note.id)
            if not isinstance(whole, Note) or [image.data for image in whole.images] != [picture_of(note.id)]:
                stored[note.id] = "without its picture"
    return stored
