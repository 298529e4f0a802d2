"""One scope's passages as columns in memory. Each has a slot; a replaced passage leaves a dead slot."""

import json

import numpy as np
from numpy.typing import NDArray

from casenote.store.index import Ids, Terms
from casenote.store.index.column import Column, spans
from casenote.store.index.vectors import SMALL, Vectors
from casenote.store.packs import Pack
from casenote.store.passages import PART_BITS, TERM_TYPE

# Sorting costs about as much as this many scans, so a process that searches once never sorts.
_SORT_COST_IN_SCANS = 20
_SCAN_OVERHEAD = 5_000
_PART_MASK = (1 << PART_BITS) - 1


class Postings:
    """Which passages hold which terms."""

    def __init__(self) -> None:
        self._terms = Column(np.int32)
        self._starts = Column(np.int64)
        self.counts = Column(np.int32)
        self._vocabulary: dict[int, tuple[int, int]] = {}
        self._slots: NDArray[np.int32] = np.empty(0, np.int32)
        self._sorted_terms = 0
        self._scanned = 0

    def extend(self, terms: Terms, counts: NDArray[np.int64]) -> None:
        self._starts.extend(len(self._terms.values) + np.cumsum(counts) - counts)
        self.counts.extend(counts)
        self._terms.extend(terms)

    def terms_of(self, slots: NDArray[np.int64]) -> Terms:
        return self._terms.values[spans(self._starts.values[slots], self.counts.values[slots])]

    def slots_with(self, term: int) -> NDArray[np.int32]:
        """The slots, living or dead, that hold a term, each once."""
        if self._scanned > _SORT_COST_IN_SCANS * len(self._terms.values):
            self._sort()
        start, end = self._vocabulary.get(term, (0, 0))
        slots = self._slots[start:end]
        unsorted = self._terms.values[self._sorted_terms :]
        if len(unsorted):
            self._scanned += len(unsorted) + _SCAN_OVERHEAD
            positions = np.flatnonzero(unsorted == term) + self._sorted_terms
            recent = np.searchsorted(self._starts.values, positions, side="right") - 1
            slots = np.concatenate([slots, recent[np.diff(recent, prepend=-1) > 0]], dtype=np.int32)
        return slots

    def _sort(self) -> None:
        pairs = np.empty((len(self._terms.values), 2), "<i4")
        pairs[:, 0] = np.repeat(np.arange(len(self.counts.values), dtype=np.int32), self.counts.values)
        pairs[:, 1] = self._terms.values
        keys = pairs.view("<i8").ravel()
        keys.sort()
        distinct = np.concatenate([[True], keys[1:] != keys[:-1]])
        self._slots, terms = pairs[:, 0][distinct], pairs[:, 1][distinct]
        bounds = [0, *(np.flatnonzero(terms[1:] != terms[:-1]) + 1).tolist(), len(terms)]
        self._vocabulary = dict(zip(terms[bounds[:-1]].tolist(), zip(bounds, bounds[1:], strict=False), strict=True))
        self._sorted_terms, self._scanned = len(keys), 0


class PassageTable:
    def __init__(self) -> None:
        self.ids = Column(np.int64)
        self.alive = Column(np.bool_)
        self.authors = Column(np.int32)
        self.threads = Column(np.int64)
        self.times = Column(np.int64)
        self.traits = Column(np.int32)
        self.previous = Column(np.int32)
        self.following = Column(np.int32)
        self.vectors = Vectors()
        self.postings = Postings()
        self.author_names: list[str | None] = []
        self.word_bits: dict[int, bytes] = {}  # by slot; filled as they are read, while the table is small
        self.living = 0
        self.living_terms = 0
        self._author_codes: dict[str | None, int] = {}
        self._first_slots = Column(np.int32)  # by seq; an item's passages lie side by side
        self._part_counts = Column(np.int32)
        self._changed_threads: set[int] = set()

    @property
    def size(self) -> int:
        return len(self.ids.values)

    @property
    def footprint(self) -> int:
        """Roughly the most bytes that it takes."""
        return self.size * (3_000 if self.size <= SMALL else 700)

    def is_mostly_dead(self) -> bool:
        return self.size > 2 * self.living + 1_000

    def slots(self, ids: Ids) -> NDArray[np.int64]:
        found: NDArray[np.int64] = self._first_slots.values[ids >> PART_BITS] + (ids & _PART_MASK)
        return found

    def slots_of_items(self, seqs: list[int], most: int = _PART_MASK) -> NDArray[np.int64]:
        known = np.array(seqs, np.int64)
        known = known[known < len(self._first_slots.values)]
        return spans(self._first_slots.values[known], np.minimum(self._part_counts.values[known], most))

    def append(self, pack: Pack) -> None:
        ids, authors, threads, times, traits, term_bytes = pack.fact_rows.T
        self._position(ids)
        self.authors.extend(np.array([self._code(name) for name in json.loads(pack.authors)])[authors])
        self.threads.extend(threads)
        self.times.extend(times)
        self.traits.extend(traits)
        self.alive.extend(np.ones(len(ids), np.bool_))
        for column in (self.previous, self.following):
            column.extend(np.full(len(ids), -1))
        self.vectors.extend(np.frombuffer(pack.vectors, np.int8).reshape(len(ids), -1))
        counts = term_bytes // TERM_TYPE.itemsize
        self.postings.extend(np.frombuffer(pack.terms, TERM_TYPE), counts)
        self.living += len(ids)
        self.living_terms += int(counts.sum())
        self._changed_threads.update(threads.tolist())

    def remove(self, seqs: list[int]) -> None:
        slots = self.slots_of_items(seqs)
        self.alive.values[slots] = False
        self._part_counts.values[self.ids.values[slots] >> PART_BITS] = 0
        self.living -= len(slots)
        self.living_terms -= int(self.postings.counts.values[slots].sum())
        self._changed_threads.update(self.threads.values[slots].tolist())

    def settle(self) -> None:
        """Chain the passages of each changed thread in order of time."""
        changed, self._changed_threads = self._changed_threads - {0}, set()
        if not changed:
            return
        threads = self.threads.values
        members = threads != 0 if len(changed) > 8 else np.isin(threads, list(changed))
        slots = np.flatnonzero(members & self.alive.values)
        slots = slots[np.lexsort((self.ids.values[slots], self.times.values[slots], threads[slots]))]
        self.previous.values[slots] = self.following.values[slots] = -1
        joined = threads[slots[1:]] == threads[slots[:-1]]
        earlier, later = slots[:-1][joined], slots[1:][joined]
        self.previous.values[later] = earlier
        self.following.values[earlier] = later

    def _code(self, author: str | None) -> int:
        if author not in self._author_codes:
            self._author_codes[author] = len(self.author_names)
            self.author_names.append(author)
        return self._author_codes[author]

    def _position(self, ids: Ids) -> None:
        seqs = ids >> PART_BITS
        if (missing := int(seqs[-1]) + 1 - len(self._first_slots.values)) > 0:
            for column in (self._first_slots, self._part_counts):
                column.extend(np.zeros(missing, np.int32))
        parts = ids & _PART_MASK
        self._first_slots.values[seqs] = self.size + np.arange(len(ids)) - parts
        np.maximum.at(self._part_counts.values, seqs, (parts + 1).astype(np.int32))
        self.ids.extend(ids)
