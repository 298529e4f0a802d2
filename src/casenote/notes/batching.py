"""Cut a long write into batches of a bounded size."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

_BATCH_NOTES = 500
_BATCH_CHARS = 500_000


def batches(items: Sequence[T], size: Callable[[T], int], max_chars: int = _BATCH_CHARS) -> list[list[T]]:
    groups: list[list[T]] = []
    chars = 0
    for item in items:
        if not groups or len(groups[-1]) == _BATCH_NOTES or chars > max_chars:
            groups.append([])
            chars = 0
        groups[-1].append(item)
        chars += size(item)
    return groups
