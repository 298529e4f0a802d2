"""Keep the in-process indexes of recently used scopes, caught up with the database."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from casenote.store.database import Transaction
from casenote.store.index import Index
from casenote.store.index.in_process import InProcessIndex
from casenote.store.index.table import PassageTable
from casenote.store.passages import PART_BITS, Shelf

_MOST_INDEXES = 256
_MOST_BYTES = 400_000_000  # beside the two indexes last used, whatever their size
_ROWS_PER_READ = 20_000
_SELECT = (
    "SELECT id, author, thread, time, traits, vector, terms FROM passages "
    "WHERE scope = ? AND shelf = ? AND id >= ? AND id < ? ORDER BY id LIMIT ?"
)


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    table: PassageTable = field(default_factory=PassageTable)
    epoch: str | None = None
    clock: int = 0


class IndexCache:
    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[str, Shelf], _Entry] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def current(self, transaction: Transaction, shelf: Shelf) -> Iterator[Index]:
        entry = self._entry((transaction.scope, shelf))
        with entry.lock:
            try:
                _catch_up(entry, transaction, shelf)
            except BaseException:
                entry.epoch = None  # half loaded, so start again next time
                raise
            yield InProcessIndex(entry.table, transaction)

    def _entry(self, key: tuple[str, Shelf]) -> _Entry:
        with self._lock:
            if key not in self._entries:
                held = sum(entry.table.footprint for entry in self._entries.values())
                # The last one used stays: a scope's notes and cases are searched in turn.
                while len(self._entries) >= _MOST_INDEXES or (held > _MOST_BYTES and len(self._entries) > 1):
                    held -= self._entries.popitem(last=False)[1].table.footprint
                self._entries[key] = _Entry()
            self._entries.move_to_end(key)
            return self._entries[key]


def _catch_up(entry: _Entry, transaction: Transaction, shelf: Shelf) -> None:
    where = (transaction.scope, int(shelf))
    state = transaction.rows("SELECT clock, epoch FROM scopes WHERE scope = ?", transaction.scope)
    clock, epoch = state[0] if state else (0, "")
    if epoch != entry.epoch or clock < entry.clock or entry.table.is_mostly_dead():
        entry.table, entry.epoch, entry.clock = PassageTable(), epoch, 0
    if clock == entry.clock:
        return
    if entry.clock:
        changed = transaction.column(
            "SELECT seq FROM passage_changes WHERE scope = ? AND shelf = ? AND clock > ? AND seq + 0 <= ?",
            *where,
            entry.clock,
            entry.clock,
        )
        entry.table.remove(changed)
        for seq in changed:
            entry.table.append(transaction.rows(_SELECT, *where, seq << PART_BITS, (seq + 1) << PART_BITS, -1))
    start, end = (entry.clock + 1) << PART_BITS, (clock + 1) << PART_BITS
    while rows := transaction.rows(_SELECT, *where, start, end, _ROWS_PER_READ):
        entry.table.append(rows)
        start = rows[-1][0] + 1
    entry.table.settle()
    entry.clock = clock
