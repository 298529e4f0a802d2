"""Which slots hold which terms.

Slots are sorted by term in blocks, so a new passage never makes more than the last block sort again, and a slot
takes two bytes. The newest slots are scanned.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casenote.store.index import Terms
from casenote.store.index.column import Column, run_starts, spans

_BLOCK_BITS = 16
_BLOCK = 1 << _BLOCK_BITS
# Sorting costs about as much as this many scans, so a process that searches once never sorts.
_SORT_COST_IN_SCANS = 20
_SCAN_OVERHEAD = 5_000  # terms
_MAX_COMPARED = 1 << 20  # pairs of terms at once
_NONE = np.empty(0, np.int64)


class Posting(NamedTuple):
    """Where one term's slots are: a range of the sorted slots for each block, and the newer ones."""

    starts: list[int]
    ends: list[int]
    recent: NDArray[np.int64]
    doc_freq: int


class Postings:
    """With `compact`, a block's terms are dropped once it is full, and `doc_freq` goes on counting its dead slots."""

    def __init__(self, *, compact: bool = False) -> None:
        self.counts = Column(np.int32)  # of each slot's terms
        self._compact = compact
        self._first_held = 0  # the slot at which `_terms` and `_starts` begin
        self._terms = Column(np.int32)
        self._starts = Column(np.int64)
        self._keys = Column(np.int64)  # (block << 32) + term, ascending
        self._bounds = Column(np.int64)  # of each key's range in `_slots`
        self._bounds.extend([0])
        self._slots = Column(np.uint16)  # from the start of their block
        self._sorted = 0  # slots
        self._scanned = 0
        self._dead: Counter[int] = Counter()

    def extend(self, terms: Terms, counts: NDArray[np.int64]) -> None:
        self._starts.extend(len(self._terms.values) + counts.cumsum() - counts)
        self.counts.extend(counts)
        self._terms.extend(terms)
        if self._compact and (full := len(self.counts.values) // _BLOCK * _BLOCK) > self._first_held:
            self._sort(full)
            self._drop_terms(full)

    def remove(self, slots: NDArray[np.int64]) -> None:
        for slot in slots[slots >= self._first_held].tolist():
            self._dead.update(set(self._held(slot, slot + 1).tolist()))

    def terms_of(self, slots: NDArray[np.int64]) -> Terms:
        """Not for compact postings."""
        return self._terms.values[spans(self._starts.values[slots], self.counts.values[slots])]

    def find(self, terms: list[int]) -> list[Posting]:
        size = len(self.counts.values)
        if self._sorted < size:
            self._scanned += len(terms) * len(self._held(self._sorted, size)) + _SCAN_OVERHEAD
            if self._scanned > _SORT_COST_IN_SCANS * len(self._held(self._sorted // _BLOCK * _BLOCK, size)):
                self._sort(size)
        keys = np.array(terms, np.int64)[:, None] + (np.arange(-(-self._sorted // _BLOCK)) << 32)
        starts = self._bounds.values[self._keys.values.searchsorted(keys)].tolist()
        ends = self._bounds.values[self._keys.values.searchsorted(keys, "right")].tolist()
        return [
            Posting(firsts, lasts, recent, sum(lasts) - sum(firsts) + len(recent) - self._dead.get(term, 0))
            for term, firsts, lasts, recent in zip(terms, starts, ends, self._scan(terms), strict=True)
        ]

    def slots(self, posting: Posting) -> NDArray[np.int64]:
        """Living and dead, in order."""
        parts = [
            np.add(self._slots.values[start:end], block << _BLOCK_BITS, dtype=np.int64)
            for block, (start, end) in enumerate(zip(posting.starts, posting.ends, strict=True))
            if end > start
        ]
        return parts[0] if len(parts) == 1 and not len(posting.recent) else np.concatenate([*parts, posting.recent])

    def _held(self, first: int, end: int) -> Terms:
        """The terms of a range of slots, end to end."""
        starts = self._starts.values[first - self._first_held : end - self._first_held + 1]
        return self._terms.values[starts[0] : starts[-1] if len(starts) > end - first else None]

    def _scan(self, terms: list[int]) -> list[NDArray[np.int64]]:
        size = len(self.counts.values)
        if self._sorted == size or not len(unsorted := self._held(self._sorted, size)):
            return [_NONE] * len(terms)
        found, step = [], max(1, _MAX_COMPARED // len(unsorted))
        for first in range(0, len(terms), step):
            wanted = np.array(terms[first : first + step], np.int32)
            hits = np.flatnonzero(unsorted == wanted[:, None])
            rows, positions = hits // len(unsorted), hits % len(unsorted)
            positions += len(self._terms.values) - len(unsorted)
            slots = self._starts.values.searchsorted(positions, "right") + (self._first_held - 1)
            once = run_starts(rows * size + slots)
            slots, bounds = slots[once], np.searchsorted(rows[once], np.arange(len(wanted) + 1)).tolist()
            found += [slots[start:end] for start, end in zip(bounds, bounds[1:], strict=False)]
        return found

    def _sort(self, end: int) -> None:
        """Sort the slots before `end`, from the start of the block that was last sorted."""
        start = self._sorted // _BLOCK * _BLOCK
        kept = int(self._keys.values.searchsorted((start >> _BLOCK_BITS << 32) - 2**31))
        self._keys.truncate(kept)
        self._bounds.truncate(kept + 1)
        self._slots.truncate(int(self._bounds.values[-1]))
        for first in range(start, end, _BLOCK):
            counts = self.counts.values[first : min(first + _BLOCK, end)]
            pairs = np.empty((counts.sum(), 2), "<i4")
            pairs[:, 0] = np.arange(len(counts), dtype=np.int32).repeat(counts)
            pairs[:, 1] = self._held(first, first + len(counts))
            pairs.view("<i8").ravel().sort()
            once = run_starts(pairs.view("<i8").ravel())
            terms = pairs[:, 1][once]
            firsts = run_starts(terms).nonzero()[0]
            self._keys.extend(terms[firsts].astype(np.int64) + (first >> _BLOCK_BITS << 32))
            self._bounds.extend(np.append(firsts, len(terms))[1:] + len(self._slots.values))
            self._slots.extend(pairs.view("<u2")[:, 0][once])
        self._sorted, self._scanned = end, 0

    def _drop_terms(self, end: int) -> None:
        starts = self._starts.values[end - self._first_held :]
        offset = starts[0] if len(starts) else len(self._terms.values)
        for column, kept in ((self._terms, self._terms.values[offset:].copy()), (self._starts, starts - offset)):
            column.truncate(0)
            column.extend(kept)
        self._first_held = end
