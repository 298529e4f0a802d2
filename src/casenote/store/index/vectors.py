"""Nearest vectors: an exact scan for few, and a scan of sign bits with exact rescoring for many."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote.store.index import Floats
from casenote.store.index.column import Column, best

SMALL = 4_000  # passages
_BLOCK = 8_192  # rows, so that a block stays in the processor's cache
_SHARED_BLOCK = 65_536  # rows, so that threads seldom wait for the interpreter
_TWO_THREADS_FROM = 250_000  # rows
_PACKED_AT_ONCE = 2_048  # rows
_SAMPLE_STEP = 31
_FAR = 60_000


def unit_rows(vectors: NDArray[Any]) -> Floats:
    floats = vectors.astype(np.float32)
    floats /= np.sqrt(np.maximum(np.einsum("ij,ij->i", floats, floats), 1e-12))[:, None]
    return floats


class Vectors:
    def __init__(self) -> None:
        self._rows = Column(np.int8)
        self._floats = Column(np.float32)
        self._signs: list[Column] = []  # one column for each 64 dimensions, so that scans are contiguous
        self._centre: NDArray[np.int8] = np.empty(0, np.int8)
        self._centred_on = 0
        self._length = 1.0

    def expect(self, count: int) -> None:
        self._rows.expected = count

    def extend(self, rows: NDArray[np.int8]) -> None:
        self._rows.extend(rows)
        if len(self._rows.values) <= SMALL:
            self._floats.extend(unit_rows(rows))
        else:
            self._floats = Column(np.float32)

    def units(self, slots: NDArray[np.int64] | slice) -> Floats:
        floats = self._floats.values
        return floats[slots] if len(floats) else unit_rows(self._rows.values[slots])

    def nearest(self, vector: Floats, count: int, allowed: NDArray[np.bool_]) -> tuple[NDArray[np.int64], Floats]:
        # vecdot, because a matrix product wakes BLAS threads, which then spin and slow the embedder.
        shortlist = self._shortlist_size(count)
        if len(self._floats.values):
            slots = np.flatnonzero(allowed)
            cosines = np.vecdot(self._floats.values, vector)[slots]
        else:
            few = np.count_nonzero(allowed) <= shortlist
            slots = np.flatnonzero(allowed) if few else self._shortlist(vector, shortlist, allowed)
            cosines = np.vecdot(self.units(slots), vector)
        top = best(cosines, count)
        return slots[top], cosines[top]

    def _shortlist_size(self, count: int) -> int:
        return max(4 * count, 400, int(2 * len(self._rows.values) ** 0.5))

    def _shortlist(self, vector: Floats, count: int, allowed: NDArray[np.bool_]) -> NDArray[np.int64]:
        self._update_signs()
        query = _pack(vector[None] * self._length > self._centre)[0]
        distances = self._distances(query)
        if not allowed.all():
            distances[~allowed] = _FAR
        # A sample tells how far to look, for much less than a partition of every distance costs.
        sample = np.sort(distances[::_SAMPLE_STEP], kind="stable")
        close = np.flatnonzero(distances <= sample[min(2 * count // _SAMPLE_STEP, len(sample) - 1)])
        if len(close) < count:
            close = np.flatnonzero(allowed)
        return close[np.argsort(distances[close], kind="stable")[:count]]

    def _distances(self, query: NDArray[np.uint64]) -> NDArray[np.uint16]:
        """How many signs of each row differ from the query's."""
        distances = np.zeros(len(self._rows.values), np.uint16)
        shared = len(distances) >= _TWO_THREADS_FROM
        size = _SHARED_BLOCK if shared else _BLOCK

        def scan(start: int) -> None:
            block = distances[start : start + size]
            for column, word in zip(self._signs, query, strict=True):
                block += np.bitwise_count(column.values[start : start + size] ^ word)

        starts = range(0, len(distances), size)
        if shared:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(2) as threads:
                list(threads.map(scan, starts))
        else:
            for start in starts:
                scan(start)
        return distances

    def _update_signs(self) -> None:
        rows = self._rows.values
        if len(rows) > 2 * self._centred_on:
            sample = rows[:: len(rows) // 2_000 or 1].astype(np.float32)
            self._centre = np.floor(sample.mean(axis=0)).astype(np.int8)
            self._length = float(np.linalg.norm(sample, axis=1).mean())
            self._centred_on = len(rows)
            self._signs = [Column(np.uint64) for _ in range(-(-rows.shape[1] // 64))]
        for start in range(len(self._signs[0].values), len(rows), _PACKED_AT_ONCE):
            packed = _pack(rows[start : start + _PACKED_AT_ONCE] > self._centre)
            for column, words in zip(self._signs, packed.T, strict=True):
                column.extend(words)


def _pack(signs: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return as_words(np.packbits(signs, axis=1))


def as_words(packed: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Rows of packed bits, 64 at a time."""
    if spare := -packed.shape[1] % 8:
        packed = np.pad(packed, ((0, 0), (0, spare)))
    return packed.view(np.uint64)
