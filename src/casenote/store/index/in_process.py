"""Answer a search's questions from tables in memory, which catch up with the database first."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from casenote.store import packs, passages
from casenote.store.database import Transaction
from casenote.store.index import Floats, Ids, Index, Pool, Selection, Statistics, Terms
from casenote.store.index.column import best
from casenote.store.index.table import PassageTable
from casenote.store.index.vectors import SMALL
from casenote.store.passages import PART_BITS, Corpus

_RECENT = 4_000
_MAX_POSTINGS = 60_000
_MAX_INDEXES = 256
_PASSAGES_PER_PACK = 2_000  # to reserve room for
_MAX_BYTES = 400_000_000  # beside the two indexes last used, whatever their size


class InProcessIndex:
    def __init__(self, table: PassageTable, transaction: Transaction) -> None:
        self._table = table
        self._transaction = transaction
        self._allowed: NDArray[np.bool_] = table.alive.values
        self._everything = table.living == table.size
        self._found: dict[int, NDArray[np.int32]] = {}

    def restrict(self, selection: Selection) -> None:
        table = self._table
        if selection.period:
            first, last = selection.period
            self._allowed = table.alive.values & (first <= table.times.values) & (table.times.values <= last)
        else:
            self._allowed = np.zeros(table.size, np.bool_)
            self._allowed[table.slots_of_items(self._transaction.column(selection.sql, *selection.arguments))] = True
        self._everything = False

    def statistics(self, terms: Terms) -> Statistics:
        table = self._table
        doc_freq = np.array([len(self._postings(term)) for term in terms.tolist()], np.int64)
        return Statistics(table.living, table.living_terms / max(table.living, 1), doc_freq)

    def nearest(self, vector: Floats, count: int) -> tuple[Ids, Floats]:
        if not self._table.living:
            return np.empty(0, np.int64), np.empty(0, np.float32)
        slots, cosines = self._table.vectors.nearest(vector, count, self._allowed)
        return self._table.ids.values[slots], cosines

    def nearest_recent(self, vectors: Floats, count: int) -> list[tuple[Ids, Floats]]:
        slots = np.flatnonzero(self._allowed)[-_RECENT:]
        if len(vectors) <= 8 or not len(slots):
            return [self.nearest(vector, count) for vector in vectors]
        ids = self._table.ids.values[slots]
        cosines = vectors @ self._table.vectors.units(slots).T
        return [(ids[top], row[top]) for row in cosines for top in [best(row, count)]]

    def matching(self, terms: Terms, weights: Floats, count: int) -> Ids:
        table = self._table
        lists: list[NDArray[np.int32]] = []
        list_weights, room = [], _MAX_POSTINGS
        for position in np.argsort(-weights, kind="stable").tolist():
            slots = self._postings(int(terms[position]))
            if not self._everything:
                slots = slots[self._allowed[slots]]
            # The commonest terms say least and cost most. The ranker still counts them.
            if room < len(slots) and lists:
                break
            if len(slots):
                lists.append(slots[-_MAX_POSTINGS:])
                list_weights.append(weights[position])
                room -= len(slots)
        if not lists:
            return np.empty(0, np.int64)
        sums = np.zeros(table.size, np.float32)
        fresh = []
        for slots, weight in zip(lists, list_weights, strict=True):
            positions = slots.astype(np.intp)
            earlier = sums[positions]
            fresh.append(positions[earlier == 0])
            sums[positions] = earlier + weight
        matched = np.concatenate(fresh)
        lengths = table.postings.counts.values[matched]
        scores = sums[matched] / (lengths + np.float32(3 * table.living_terms / table.living))
        ids: Ids = table.ids.values[matched[best(scores, count)]]
        return ids

    def passages_of(self, seqs: list[int], most: int) -> Ids:
        slots = self._table.slots_of_items(seqs, most)
        ids: Ids = self._table.ids.values[slots[self._allowed[slots]]]
        return ids

    def word_bits(self, ids: Ids) -> list[bytes]:
        table = self._table
        if table.size > SMALL:
            return passages.word_bits(self._transaction, ids.tolist())
        slots = table.slots(ids).tolist()
        if missing := [slot for slot in slots if slot not in table.word_bits]:
            read = passages.word_bits(self._transaction, table.ids.values[missing].tolist())
            table.word_bits.update(zip(missing, read, strict=True))
        return [table.word_bits[slot] for slot in slots]

    def pool(self, ids: Ids, reach: int) -> Pool:
        table = self._table
        found = [table.slots(ids)]
        for adjacent in (table.previous.values, table.following.values):
            step = found[0]
            for _ in range(reach):
                step = adjacent[step]
                step = step[step >= 0]
                found.append(step)
        slots = np.unique(np.concatenate(found))
        authors = table.authors.values[slots]
        codes = np.unique(authors)
        return Pool(
            ids=table.ids.values[slots],
            allowed=self._allowed[slots],
            vectors=table.vectors.units(slots),
            terms=table.postings.terms_of(slots),
            term_counts=table.postings.counts.values[slots],
            authors=np.searchsorted(codes, authors),
            author_names=[table.author_names[code] for code in codes.tolist()],
            threads=table.threads.values[slots],
            times=table.times.values[slots],
            traits=table.traits.values[slots],
            previous=_positions(slots, table.previous.values[slots]),
            following=_positions(slots, table.following.values[slots]),
        )

    def _postings(self, term: int) -> NDArray[np.int32]:
        if term not in self._found:
            table = self._table
            slots = table.postings.slots_with(term)
            self._found[term] = slots if table.living == table.size else slots[table.alive.values[slots]]
        return self._found[term]


def _positions(slots: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.int64]:
    positions = np.minimum(np.searchsorted(slots, wanted), len(slots) - 1)
    return np.where(slots[positions] == wanted, positions, -1)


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
        table.vectors.expect(_PASSAGES_PER_PACK * len(packs.stored_numbers(transaction, corpus)))
        news = packs.read_all(transaction, corpus, end)
    for pack in news:
        table.append(pack)
    table.settle()
    entry.clock = clock
