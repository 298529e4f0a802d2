"""An array that grows at its end."""

import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_HUGE_FROM = 4 << 20  # bytes


class Column:
    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer: NDArray[Any] = np.empty(0, dtype)
        self.values: NDArray[Any] = self._buffer
        self.expected = 0  # rows to make room for when it next grows

    def truncate(self, size: int) -> None:
        self.values = self._buffer[:size]

    def extend(self, values: ArrayLike) -> None:
        added = np.asarray(values, self._buffer.dtype)
        size = len(self.values)
        end = size + len(added)
        if end > len(self._buffer):
            # Pages that are reserved but never touched cost no memory, and few copies are made.
            self._buffer = untouched((max(end, size * 4, self.expected), *added.shape[1:]), added.dtype)
            if size:
                self._buffer[:size] = self.values
        self._buffer[size:end] = added
        self.values = self._buffer[:end]


def untouched(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeros. NumPy asks for huge pages for a large array, which a virtual machine can be slow to supply."""
    size = math.prod(shape) * dtype.itemsize
    if size < _HUGE_FROM or not hasattr(mmap, "MAP_PRIVATE"):
        return np.zeros(shape, dtype)
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), dtype).reshape(shape)


def spans(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The ranges that begin at `starts`, end to end."""
    ends = lengths.cumsum(dtype=np.int64)
    total = int(ends[-1]) if len(ends) else 0
    joined: NDArray[np.int64] = (starts - (ends - lengths)).repeat(lengths) + np.arange(total)
    return joined


def best(scores: NDArray[Any], count: int) -> NDArray[np.int64]:
    """The places of the highest scores, best first."""
    if len(scores) <= count:
        return (-scores).argsort(kind="stable")
    chosen = scores.argpartition(-count)[-count:]
    chosen.sort()
    return chosen[(-scores[chosen]).argsort(kind="stable")]


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """`np.unique`, which is several times slower on short arrays."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def run_starts(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which values differ from the one before."""
    starts = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts
