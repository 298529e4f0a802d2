"""Answer a search's questions from tables in memory, which catch up with the database first."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from casenote.store import packs, passages
from casenote.store.database import Transaction
from casenote.store.index import NO_IDS, Floats, Ids, Index, Pool, Statistics, Terms
from casenote.store.index.column import best, distinct
from casenote.store.index.postings import Posting
from casenote.store.index.table import MAX_WITH_WORDS, Mask, PassageTable
from casenote.store.index.vectors import unit_rows
from casenote.store.passages import PART_BITS, TERM_TYPE, Corpus
from casenote.store.selection import Condition, Lookup, Selection

_RECENT = 4_000
_MAX_POSTINGS = 30_000
_RESCORING_MARGIN, _MAX_RESCORED = 10, 30  # passages
_MAX_RETESTED = 2_000  # slots. For more, a filter's whole lookup is quicker.
_READ_ALL_WORDS_AFTER = 20  # once searches have asked for one passage in this many, more will come
_WORDS_PER_READ = 5_000  # passages
_MAX_INDEXES = 256
_MAX_BYTES = 400_000_000  # beside the two indexes last used, whatever their size


class InProcessIndex:
    def __init__(self, table: PassageTable, transaction: Transaction, corpus: Corpus) -> None:
        self._table = table
        self._transaction = transaction
        self._corpus = corpus
        self._allowed: Mask = table.alive.values
        self._found: dict[int, Posting] = {}

    def restrict(self, selection: Selection) -> None:
        table = self._table
        selection.check(self._transaction)
        allowed = table.alive.values
        if selection.condition:
            allowed = allowed & self._passing(selection.condition)
        if selection.period:
            first, last = selection.period
            allowed = allowed & (first <= table.times.values) & (table.times.values <= last)
        if excluded := selection.excluded_seqs(self._transaction):
            allowed = allowed.copy()
            allowed[table.slots_of_items(excluded)] = False
        self._allowed = allowed

    def statistics(self, terms: Terms) -> Statistics:
        table = self._table
        doc_freq = np.array([min(posting.doc_freq, table.living) for posting in self._postings(terms)], np.int64)
        return Statistics(table.living, table.living_terms / max(table.living, 1), doc_freq, table.all_traits)

    def nearest(self, vector: Floats, count: int, avoid: int = 0) -> tuple[Ids, Floats]:
        table = self._table
        if not table.living:
            return np.empty(0, np.int64), np.empty(0, np.float32)
        # Among many, a few near misses matter little, and the ranker reads their exact vectors anyway.
        rescored = table.compact and count <= _MAX_RESCORED
        slots, cosines = table.vectors.nearest(vector, count + _RESCORING_MARGIN * rescored, self._without(avoid))
        ids = table.ids.values[slots]
        if rescored and len(ids):
            cosines = np.vecdot(self._contents(slots)[0], vector)
            top = best(cosines, count)
            return ids[top], cosines[top]
        return ids, cosines

    def nearest_recent(self, vectors: Floats, count: int) -> list[tuple[Ids, Floats]]:
        if len(vectors) <= 8 or not len(slots := self._allowed.nonzero()[0][-_RECENT:]):
            return [self.nearest(vector, count) for vector in vectors]
        ids = self._table.ids.values[slots]
        cosines = vectors @ self._table.vectors.units(slots).T
        return [(ids[top], row[top]) for row in cosines for top in [best(row, count)]]

    def matching(self, terms: Terms, weights: Floats, count: int, avoid: int = 0) -> Ids:
        table, allowed, postings = self._table, self._without(avoid), self._postings(terms)
        share = np.count_nonzero(allowed) / max(table.size, 1)
        sums = np.zeros(table.size, np.float32)
        fresh: list[NDArray[np.int64]] = []
        room = _MAX_POSTINGS
        for position in (-weights).argsort(kind="stable").tolist():
            # The commonest terms say least and cost most. The ranker still counts them.
            if fresh and postings[position].doc_freq * share > room:
                break
            slots = table.postings.slots(postings[position])
            slots = (slots if share == 1 else slots.compress(allowed[slots]))[-_MAX_POSTINGS:]
            if len(slots):
                earlier = sums[slots]
                fresh.append(slots[earlier == 0])
                sums[slots] = earlier + weights[position]
                room -= len(slots)
        if not fresh:
            return np.empty(0, np.int64)
        matched = np.concatenate(fresh)
        lengths = table.postings.counts.values[matched].astype(np.float32)
        scores = sums[matched] / (lengths + 3 * table.living_terms / table.living)
        ids: Ids = table.ids.values[matched[best(scores, count)]]
        return ids

    def passages_of(self, seqs: list[int], most: int) -> Ids:
        slots = self._table.slots_of_items(seqs, most)
        ids: Ids = self._table.ids.values[slots[self._allowed[slots]]]
        return ids

    def word_bits(self, ids: Ids) -> list[bytes]:
        table = self._table
        if table.size > MAX_WITH_WORDS:
            return passages.word_bits(self._transaction, ids.tolist())
        slots, held = table.slots(ids).tolist(), table.word_bits
        missing = [slot for slot in slots if slot not in held]
        if missing and table.size // _READ_ALL_WORDS_AFTER < len(held) < table.living // 2:
            missing = [slot for slot in table.alive.values.nonzero()[0].tolist() if slot not in held]
        for start in range(0, len(missing), _WORDS_PER_READ):
            part = missing[start : start + _WORDS_PER_READ]
            held.update(zip(part, passages.word_bits(self._transaction, table.ids.values[part].tolist()), strict=True))
        return [held[slot] for slot in slots]

    def pool(self, ids: Ids, reach: int, others: Ids = NO_IDS) -> Pool:
        table = self._table
        found = [table.slots(np.concatenate([ids, others]))]
        for adjacent in (table.previous.values, table.following.values):
            step = found[0][: len(ids)]
            for _ in range(reach):
                step = adjacent[step]
                step = step[step >= 0]
                found.append(step)
        slots = distinct(np.concatenate(found))
        authors = table.authors.values[slots]
        codes = distinct(authors)
        vectors, terms = self._contents(slots)
        return Pool(
            ids=table.ids.values[slots],
            allowed=self._allowed[slots],
            vectors=vectors,
            terms=terms,
            term_counts=table.postings.counts.values[slots],
            authors=codes.searchsorted(authors),
            author_names=[table.author_names[code] for code in codes.tolist()],
            threads=table.threads.values[slots],
            times=table.times.values[slots],
            traits=table.traits.values[slots],
            previous=_positions(slots, table.previous.values[slots]),
            following=_positions(slots, table.following.values[slots]),
        )

    def _contents(self, slots: NDArray[np.int64]) -> tuple[Floats, Terms]:
        table = self._table
        if not table.compact or not len(slots):
            return table.vectors.units(slots), table.postings.terms_of(slots)
        vectors, terms = passages.vectors_and_terms(self._transaction, self._corpus, table.ids.values[slots].tolist())
        return unit_rows(vectors), np.frombuffer(terms, TERM_TYPE)

    def _postings(self, terms: Terms) -> list[Posting]:
        wanted = terms.tolist()
        if missing := [term for term in wanted if term not in self._found]:
            self._found.update(zip(missing, self._table.postings.find(missing), strict=True))
        return [self._found[term] for term in wanted]

    def _without(self, avoid: int) -> Mask:
        table = self._table
        if not avoid & table.all_traits:
            return self._allowed
        return self._allowed & table.mask(avoid, lambda first: table.traits.values[first:] & avoid == 0)

    def _passing(self, condition: Condition) -> Mask:
        if isinstance(condition, Lookup):
            return self._table.mask(repr(condition), partial(self._look_up, condition))
        every = condition.operator == "AND"
        start = np.full(self._table.size, every)
        passing = reduce(np.logical_and if every else np.logical_or, map(self._passing, condition.parts), start)
        return ~passing if condition.operator == "NOT" else passing

    def _look_up(self, lookup: Lookup, first: int) -> Mask:
        """Which of the slots from `first` on the lookup finds."""
        table, (sql, arguments) = self._table, lookup
        if first and table.size - first <= _MAX_RETESTED:
            sql, arguments = f"{sql} AND seq IN ?", (*arguments, (table.ids.values[first:] >> PART_BITS).tolist())
        # One text is read several times faster than a row for each seq.
        listed = self._transaction.value(f"SELECT group_concat(seq) FROM ({sql})", *arguments)
        slots = table.slots_of_items(np.fromstring(listed or "", np.int64, sep=","))
        found = np.zeros(table.size - first, np.bool_)
        found[slots[slots >= first] - first] = True
        return found


def _positions(slots: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.int64]:
    positions = np.minimum(slots.searchsorted(wanted), len(slots) - 1)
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
            yield InProcessIndex(entry.table, transaction, corpus)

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
    if epoch != entry.epoch or clock < entry.clock or entry.table.needs_reloading():
        expected = max(packs.packed_passages(transaction, corpus), entry.table.living if epoch == entry.epoch else 0)
        entry.table, entry.epoch, entry.clock = PassageTable(expected), epoch, 0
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
        if changed:
            table.remove(changed)
        ranges = [
            *((seq << PART_BITS, (seq + 1) << PART_BITS) for seq in changed),
            ((entry.clock + 1) << PART_BITS, end),
        ]
        news: Iterator[packs.Pack] = chain.from_iterable(packs.read_rows(transaction, corpus, *ids) for ids in ranges)
    else:
        news = packs.read_all(transaction, corpus, end)
    for pack in news:
        table.append(pack)
    table.settle()
    entry.clock = clock
