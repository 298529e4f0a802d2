"""Keep the in-process indexes of recently used scopes, caught up with the database."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

from casenote.store import packs
from casenote.store.database import Transaction
from casenote.store.index import Index
from casenote.store.index.in_process import InProcessIndex
from casenote.store.index.table import PassageTable
from casenote.store.passages import PART_BITS, Corpus

_MAX_INDEXES = 256
_ROOM_PER_PACK = 2_000  # passages
_MAX_BYTES = 400_000_000  # beside the two indexes last used, whatever their size


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    table: PassageTable = field(default_factory=PassageTable)
    epoch: str | None = None
    clock: int = 0


class IndexCache:
    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[str, Corpus], _Entry] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def current(self, transaction: Transaction, corpus: Corpus) -> Iterator[Index]:
        entry = self._entry((transaction.scope, corpus))
        with entry.lock:
            try:
                _catch_up(entry, transaction, corpus)
            except BaseException:
                entry.epoch = None  # half loaded, so start again next time
                raise
            yield InProcessIndex(entry.table, transaction)

    def _entry(self, key: tuple[str, Corpus]) -> _Entry:
        with self._lock:
            if key not in self._entries:
                held = sum(entry.table.footprint for entry in self._entries.values())
                # The last one used stays: a scope's notes and cases are searched in turn.
                while len(self._entries) >= _MAX_INDEXES or (held > _MAX_BYTES and len(self._entries) > 1):
                    held -= self._entries.popitem(last=False)[1].table.footprint
                self._entries[key] = _Entry()
            self._entries.move_to_end(key)
            return self._entries[key]


def _catch_up(entry: _Entry, transaction: Transaction, corpus: Corpus) -> None:
    state = transaction.rows("SELECT clock, epoch FROM scopes WHERE scope = ?", transaction.scope)
    clock, epoch = state[0] if state else (0, "")
    if epoch != entry.epoch or clock < entry.clock or entry.table.is_mostly_dead():
        entry.table, entry.epoch, entry.clock = PassageTable(), epoch, 0
    if clock == entry.clock:
        return
    table, end = entry.table, (clock + 1) << PART_BITS
    if entry.clock:
        changed = transaction.column(
            "SELECT seq FROM passage_changes WHERE scope = ? AND shelf = ? AND clock > ? AND seq + 0 <= ?",
            transaction.scope,
            int(corpus),
            entry.clock,
            entry.clock,
        )
        table.remove(changed)
        ranges = [
            *((seq << PART_BITS, (seq + 1) << PART_BITS) for seq in changed),
            ((entry.clock + 1) << PART_BITS, end),
        ]
        news: Iterator[packs.Pack] = chain.from_iterable(packs.read_rows(transaction, corpus, *ids) for ids in ranges)
    else:
        table.vectors.expect(_ROOM_PER_PACK * len(packs.stored_numbers(transaction, corpus)))
        news = packs.read_all(transaction, corpus, end)
    for pack in news:
        table.append(pack)
    table.settle()
    entry.clock = clock
