"""What writers were told, and whether the store agrees."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field

from casenote.embedding.loading import EmbedderChoice
from casenote.memory import Memory
from casenote.store import integrity
from casenote.store.opening import open_database

Change = Mapping[str, str | None]  # each note's text after one write, or None if it is deleted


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
                problems += self._audit_scope(scope, {note.id: note.text for note in memory.scoped(scope).list()})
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
