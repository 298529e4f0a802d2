"""One scope's passages as columns in memory. Each has a slot; a replaced passage leaves a dead slot."""

import json

import numpy as np
from numpy.typing import NDArray

from casenote.store.index import Ids
from casenote.store.index.column import Column, spans
from casenote.store.index.postings import Postings
from casenote.store.index.vectors import SMALL, Vectors
from casenote.store.packs import Pack
from casenote.store.passages import PART_BITS, TERM_TYPE

_PART_MASK = (1 << PART_BITS) - 1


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
