"""One scope's passages as columns in memory. Each has a slot; a replaced passage leaves a dead slot."""

import json
from collections import OrderedDict
from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import NDArray

from casenote.store.index import Ids
from casenote.store.index.column import Column, spans
from casenote.store.index.postings import Postings
from casenote.store.index.vectors import SMALL, Vectors
from casenote.store.packs import Pack
from casenote.store.passages import PART_BITS, TERM_TYPE

Mask = NDArray[np.bool_]

MAX_WITH_WORDS = 150_000  # passages
_COMPACT_FROM = 300_000  # passages
_PART_MASK = (1 << PART_BITS) - 1
_MAX_MASKS = 32
_MAX_THREADED_SINGLY = 16  # passages


class PassageTable:
    """A `compact` table takes half the memory. It holds coarse vectors, and cannot list a passage's terms."""

    def __init__(self, expected: int = 0) -> None:
        self.compact = expected >= _COMPACT_FROM
        self.ids = Column(np.int64)
        self.alive = Column(np.bool_)
        self.authors = Column(np.int32)
        self.threads = Column(np.int64)
        self.times = Column(np.int64)
        self.traits = Column(np.int32)
        self.previous = Column(np.int32)
        self.following = Column(np.int32)
        self.vectors = Vectors(compact=self.compact, expected=2 * expected)
        self.postings = Postings(compact=self.compact)
        self.author_names: list[str | None] = []
        self.word_bits: dict[int, bytes] = {}  # by slot; filled as they are read, up to MAX_WITH_WORDS
        self.living = 0
        self.living_terms = 0
        self.all_traits = 0
        self._author_codes: dict[str | None, int] = {}
        self._first_slots = Column(np.int32)  # by seq; an item's passages lie side by side
        self._part_counts = Column(np.int32)
        self._masks: OrderedDict[Hashable, Column] = OrderedDict()
        self._threaded = 0  # slots

    @property
    def size(self) -> int:
        return len(self.ids.values)

    @property
    def footprint(self) -> int:
        """Roughly the most bytes that it takes."""
        return self.size * (2_200 if self.size <= SMALL else 400 if self.compact else 700) + 1_500 * len(self.word_bits)

    def needs_reloading(self) -> bool:
        return self.size > 2 * self.living + 1_000 or (self.living > 1.1 * _COMPACT_FROM and not self.compact)

    def slots(self, ids: Ids) -> NDArray[np.int64]:
        found: NDArray[np.int64] = self._first_slots.values[ids >> PART_BITS] + (ids & _PART_MASK)
        return found

    def slots_of_items(self, seqs: list[int] | Ids, limit: int = _PART_MASK) -> NDArray[np.int64]:
        known = np.asarray(seqs, np.int64)
        known = known[known < len(self._first_slots.values)]
        return spans(self._first_slots.values[known], np.minimum(self._part_counts.values[known], limit))

    def mask(self, key: Hashable, test_from: Callable[[int], Mask]) -> Mask:
        """A test of every slot. It is remembered, and since a slot never changes, only newer ones are tested again."""
        mask = self._masks.pop(key, None) or Column(np.bool_)
        if len(mask.values) < self.size:
            mask.extend(test_from(len(mask.values)))
        self._masks[key] = mask
        if len(self._masks) > _MAX_MASKS:
            self._masks.popitem(last=False)
        return mask.values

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
        self.all_traits |= int(np.bitwise_or.reduce(traits))

    def remove(self, seqs: list[int]) -> None:
        slots = self.slots_of_items(seqs)
        self.alive.values[slots] = False
        self._part_counts.values[self.ids.values[slots] >> PART_BITS] = 0
        self.living -= len(slots)
        self.living_terms -= int(self.postings.counts.values[slots].sum())
        self.postings.remove(slots)
        for slot in slots.tolist():
            self._join(self.previous.values[slot], self.following.values[slot])

    def settle(self) -> None:
        """Chain the new passages into their threads, which run by time and then id."""
        first, self._threaded = self._threaded, self.size
        threads, alive = self.threads.values, self.alive.values
        new = threads[first:].nonzero()[0] + first
        if len(new) <= _MAX_THREADED_SINGLY:
            new = np.array([slot for slot in new.tolist() if not self._ends_thread(slot)], np.int64)
        if not len(new):
            return
        slots = ((np.isin(threads, threads[new]) if first else threads != 0) & alive).nonzero()[0]
        slots = slots[np.lexsort((self.ids.values[slots], self.times.values[slots], threads[slots]))]
        self.previous.values[slots] = self.following.values[slots] = -1
        joined = threads[slots[1:]] == threads[slots[:-1]]
        earlier, later = slots[:-1][joined], slots[1:][joined]
        self.previous.values[later] = earlier
        self.following.values[earlier] = later

    def _ends_thread(self, slot: int) -> bool:
        """Chain a passage that comes after all others of its thread, as most do. False if it does not."""
        members = (self.threads.values[:slot] == self.threads.values[slot]).nonzero()[0]
        for last in members[self.alive.values[members] & (self.following.values[members] < 0)][:1]:
            if (self.times.values[last], self.ids.values[last]) > (self.times.values[slot], self.ids.values[slot]):
                return False
            self._join(last, slot)
        return True

    def _join(self, earlier: int, later: int) -> None:
        if earlier >= 0:
            self.following.values[earlier] = later
        if later >= 0:
            self.previous.values[later] = earlier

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
