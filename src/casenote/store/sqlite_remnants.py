"""Look for deleted text that `secure_delete` missed.

When SQLite rebalances a tree it can leave an old copy of a row in the unused middle of a page, and a
later delete does not clear that copy. Only VACUUM does, which is too slow to run after every delete.
"""

import os
import threading
from collections import Counter
from pathlib import Path
from typing import BinaryIO

import numpy as np

_PIECE_BYTES = 12
_MAX_PIECES = 2_000
_PAGES_PER_READ = 1024
_HEADER_BYTES = {2: 12, 10: 8, 13: 8}  # by page type: inner index, leaf index, leaf table

# Closing any handle on a file drops the whole process's locks on it, SQLite's included.
# So each file gets one handle, which stays open until its last store closes.
_handles: dict[tuple[int, int], BinaryIO] = {}
_users: Counter[tuple[int, int]] = Counter()
_lock = threading.RLock()  # The garbage collector can close a store while this is held.


class RemnantFinder:
    def __init__(self, path: Path) -> None:
        """Also creates the file, readable by its owner alone."""
        with _lock:
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
            status = path.stat()
            self._key = (status.st_dev, status.st_ino)
            if self._key not in _handles:
                _handles[self._key] = path.open("rb", buffering=0)
            _users[self._key] += 1

    def close(self) -> None:
        with _lock:
            _users[self._key] -= 1
            if not _users[self._key]:
                del _users[self._key]
                _handles.pop(self._key).close()

    def may_hold(self, texts: list[str]) -> bool:
        pieces: set[bytes] = set()
        for text in texts:
            encoded = text.encode()
            starts = range(0, max(1, len(encoded) - _PIECE_BYTES + 1), _PIECE_BYTES)
            pieces.update(encoded[start : start + _PIECE_BYTES] for start in starts)
            pieces.add(encoded[-_PIECE_BYTES:])
            if len(pieces) > _MAX_PIECES:
                return True
        with _lock:
            unused = _unused_bytes(_handles[self._key])
        return any(piece in unused for piece in pieces)


def _unused_bytes(file: BinaryIO) -> bytes:
    file.seek(16)
    size = int.from_bytes(file.read(2))
    size = 65536 if size == 1 else size
    file.seek(size)
    found = []
    while len(block := file.read(size * _PAGES_PER_READ)) >= size:
        pages = np.frombuffer(block, np.uint8, len(block) // size * size).reshape(-1, size)
        for number, (kind, _, _, cells_high, cells_low, top_high, top_low) in enumerate(pages[:, :7].tolist()):
            if kind in _HEADER_BYTES:
                start = number * size + _HEADER_BYTES[kind] + 2 * (cells_high * 256 + cells_low)
                end = number * size + (top_high * 256 + top_low or size)
                if block.count(0, start, end) < end - start:
                    found.append(block[start:end].strip(b"\0"))
    return b"\0".join(found)
