"""Nearest vectors: an exact scan for few, and for many a vote of sign bits whose leaders are scored again."""

from collections import deque
from collections.abc import Iterator
from itertools import cycle, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote.store.index import Floats
from casenote.store.index.column import Column, best, untouched

SMALL = 4_000  # passages
_VOTERS = 71  # dimensions. More would cost in proportion, and find little more.
_VOTE_BLOCK = 8_192  # words of 64 rows, so that the running counts stay in the processor's cache
_SIGNED_AT_ONCE = 2_048  # rows
_MAX_UNTHREADED = 262_144  # multiplications, in OpenBLAS
_CENTRE_SAMPLE = 2_000  # rows

Bits = NDArray[np.uint64]


def unit_rows(vectors: NDArray[Any]) -> Floats:
    floats = vectors.astype(np.float32)
    floats /= np.sqrt(np.maximum(np.vecdot(floats, floats), 1e-12))[:, None]
    return floats


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right`. A larger one would wake BLAS threads, which then spin and slow the embedder."""
    if left.size * right.shape[1] <= _MAX_UNTHREADED:
        return left @ right
    rows: Floats = (left[:, None] @ right)[:, 0]
    return rows


class Vectors:
    """With `compact`, only the upper four bits of each value are kept, and cosines are off by about 0.005."""

    def __init__(self, *, compact: bool = False, expected: int = 0) -> None:
        self._compact = compact
        self._dim = 0
        self._rows = Column(np.int8)
        self._rows.expected = expected
        self._floats = Column(np.float32)
        self._signs: Bits = np.empty((0, 0), np.uint64)  # for each dimension, the rows that lie above the centre
        self._signed = 0  # rows
        self._centre: NDArray[np.int8] = np.empty(0, np.int8)
        self._offset: Floats = np.empty(0, np.float32)
        self._spread: Floats = np.empty(0, np.float32)

    def extend(self, rows: NDArray[np.int8]) -> None:
        self._dim = rows.shape[1]
        self._rows.extend(_to_nibbles(rows) if self._compact else rows)
        if len(self._rows.values) <= SMALL:
            self._floats.extend(unit_rows(rows))
        else:
            self._floats = Column(np.float32)

    def units(self, slots: NDArray[np.int64]) -> Floats:
        floats = self._floats.values
        return floats[slots] if len(floats) else unit_rows(self._read(slots))

    def nearest(self, vector: Floats, count: int, allowed: NDArray[np.bool_]) -> tuple[NDArray[np.int64], Floats]:
        # vecdot, which never wakes BLAS threads.
        if len(self._floats.values):
            slots = allowed.nonzero()[0]
            cosines = np.vecdot(self._floats.values, vector)[slots]
        else:
            slots = self._shortlist(vector, max(3 * count, 400, int(1.3 * len(allowed) ** 0.5)), allowed)
            rows = self._read(slots).astype(np.float32)
            cosines = np.vecdot(rows, vector) / np.sqrt(np.maximum(np.vecdot(rows, rows), 1e-12))
        top = best(cosines, count)
        return slots[top], cosines[top]

    def _read(self, slots: NDArray[np.int64] | slice) -> NDArray[np.int8]:
        rows = self._rows.values[slots] if isinstance(slots, slice) else self._rows.values.take(slots, axis=0)
        return _from_nibbles(rows)[:, : self._dim] if self._compact else rows

    def _shortlist(self, vector: Floats, count: int, allowed: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The rows that are most often on the query's side of the centre, in the dimensions where it leans most."""
        if np.count_nonzero(allowed) <= count:
            return allowed.nonzero()[0]
        self._update_signs()
        leaning = (vector - self._offset) * self._spread
        dims = best(np.abs(leaning), _VOTERS)
        above, below = dims[leaning[dims] > 0].tolist(), dims[leaning[dims] <= 0].tolist()
        signs = self._signs[:, : self._signed // 64]
        starts = range(0, signs.shape[1], _VOTE_BLOCK)
        digits = np.hstack([_count_votes(signs[:, start : start + _VOTE_BLOCK], above, below) for start in starts])
        leaders = _highest(digits, np.packbits(allowed[: self._signed], bitorder="little").view(np.uint64), count)
        return np.concatenate([leaders, allowed[self._signed :].nonzero()[0] + self._signed])

    def _update_signs(self) -> None:
        size = len(self._rows.values) // 64 * 64
        if size > self._signs.shape[1] * 64:
            sample = self._read(slice(0, size, size // _CENTRE_SAMPLE or 1))
            units = unit_rows(sample)
            self._centre = np.floor(sample.mean(axis=0)).astype(np.int8)
            # What all rows share says little. Taking half of it from the query found the most neighbours.
            self._offset, self._spread = units.mean(axis=0) / 2, units.std(axis=0)
            self._signs, self._signed = untouched((self._dim, (size // 256 + 1) * 8), np.dtype(np.uint64)), 0
        for start in range(self._signed, size, _SIGNED_AT_ONCE):
            end = min(start + _SIGNED_AT_ONCE, size)
            above = (self._read(slice(start, end)) > self._centre).view(np.uint8).reshape(-1, 8, self._dim)
            packed = np.einsum("rbd,b->rd", above, 1 << np.arange(8, dtype=np.uint8))
            self._signs.view(np.uint8)[:, start // 8 : end // 8] = packed.T
        self._signed = size


def _count_votes(signs: Bits, above: list[int], below: list[int]) -> Bits:
    """For each row, in how many of these dimensions it is on that side: a bitmap for each digit, the lowest first."""
    width = (len(above) + len(below)).bit_length()
    work = _aligned(3 * width + 1, signs.shape[1])
    digits, rows = work[:width], list(work)
    digits[:] = -((len(below) >> np.arange(width)) & 1).view(np.uint64)[:, None]
    # The set bits of `below` are subtracted from its length, by adding them to the sum's complement.
    for dims in (above, below):
        bitmaps: Iterator[Bits] = map(signs.__getitem__, dims)
        for digit in range(width):
            bitmaps = _add_into(rows[digit], bitmaps, rows[width + digit :: width][:2], rows[-1])
        deque(bitmaps, 0)
        np.invert(digits, digits)
    return digits


def _add_into(digit: Bits, bitmaps: Iterator[Bits], buffers: list[Bits], spare: Bits) -> Iterator[Bits]:
    """A full adder. It takes two bitmaps at a time, and yields their carry in each of two buffers by turns."""
    for (first, second), carry in zip(zip_longest(bitmaps, bitmaps), cycle(buffers)):
        np.bitwise_and(digit, first, carry)
        digit ^= first
        if second is not None:
            carry |= np.bitwise_and(digit, second, spare)
            digit ^= second
        yield carry


def _aligned(rows: int, words: int) -> Bits:
    """Each row starts on a cache line, which makes the adders nearly twice as fast."""
    stride = -(-words // 8) * 8
    raw = np.empty(rows * stride + 8, np.uint64)
    return raw[-raw.ctypes.data % 64 // 8 :][: rows * stride].reshape(rows, stride)[:, :words]


def _highest(digits: Bits, allowed: Bits, count: int) -> NDArray[np.int64]:
    """The allowed positions with the `count` highest numbers, and some that tie with the last."""
    ahead, tied, found = np.zeros_like(allowed), allowed, 0
    for digit in digits[::-1]:
        higher = tied & digit
        if found + (more := int(np.bitwise_count(higher).sum())) >= count:
            tied = higher
        else:
            ahead |= higher
            tied, found = tied ^ higher, found + more
    return np.sort(np.concatenate([_set_bits(ahead), _set_bits(tied)[-count:]]))


def _set_bits(bitmap: Bits) -> NDArray[np.int64]:
    words = (bitmap != 0).nonzero()[0]
    bits = np.unpackbits(bitmap[words].view(np.uint8), bitorder="little").view(np.bool_).nonzero()[0]
    positions: NDArray[np.int64] = (words[bits >> 6] << 6) + (bits & 63)
    return positions


def _to_nibbles(rows: NDArray[np.int8]) -> NDArray[np.int8]:
    """The first half of each row in the upper bits, and the second half in the lower."""
    half = -(-rows.shape[1] // 2)
    packed = rows[:, :half] & np.int8(-16)
    packed[:, : rows.shape[1] - half] |= (rows[:, half:].view(np.uint8) // 16).view(np.int8)
    return packed


def _from_nibbles(packed: NDArray[np.int8]) -> NDArray[np.int8]:
    rows = np.concatenate([packed & np.int8(-16), packed * np.int8(16)], axis=1)
    rows += 8
    return rows


def as_words(packed: NDArray[np.uint8]) -> Bits:
    """Rows of packed bits, 64 at a time."""
    if spare := -packed.shape[1] % 8:
        packed = np.pad(packed, ((0, 0), (0, spare)))
    return packed.view(np.uint64)
