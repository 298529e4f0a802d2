"""Which passages hold which terms."""

import numpy as np
from numpy.typing import NDArray

from casenote.store.index import Terms
from casenote.store.index.column import Column, spans

# Sorting costs about as much as this many scans, so a process that searches once never sorts.
_SORT_COST_IN_SCANS = 20
_SCAN_OVERHEAD = 5_000


class Postings:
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

    def doc_freq(self, term: int) -> NDArray[np.int32]:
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
