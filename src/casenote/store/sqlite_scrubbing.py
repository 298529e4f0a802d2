"""Zero the deleted bytes that `secure_delete` misses, at a cost that follows what was written.

When SQLite rebalances a tree it can leave old copies of rows in the unused gap in the middle of a page, and a later
delete does not clear them. Only VACUUM does, which rewrites the whole file. But a page gains a copy only on its way
through the log. So casenote makes every checkpoint itself, and then zeroes the gaps of the pages that were logged.

It then seals the file, by giving it a modification time that ends in certain digits. A checkpoint by anything else, a
crash half-way or a copy of the file breaks the seal, and the next erasure looks at every page.
"""

import os
import sqlite3
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

LOG_LIMIT = 4 << 20  # bytes
_READER_PATIENCE = 0.25  # seconds
_SEAL, _SEAL_MODULUS = 271_828, 1_000_000  # nanoseconds
_LOG_HEADER, _FRAME_HEADER = 32, 24  # bytes
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # by the first byte of a tree's page
# Other pages start with a page number, whose first byte is 0 or 1 in a file of fewer pages than this.
_MAX_PAGES = 2**25

# Closing any handle on a file drops the whole process's locks on it, SQLite's included.
# So each file gets one handle, which stays open until its last store closes.
_handles: dict[tuple[int, int], BinaryIO] = {}
_users: Counter[tuple[int, int]] = Counter()
_lock = threading.RLock()  # The garbage collector can close a store while this is held.


class Checkpoints:
    """Empties the log of one store. Each method needs the file's turn, and an idle connection that never waits."""

    def __init__(self, file: "StoreFile") -> None:
        self._file = file
        self._due_at = LOG_LIMIT
        self._stuck_at: int | None = None
        self.erasure_pending = False

    def run_if_due(self, connection: sqlite3.Connection) -> None:
        # SQLite cuts the log back to its limit whenever it starts it again.
        if (size := self._file.log_size) <= LOG_LIMIT:
            self._due_at = LOG_LIMIT
        elif size > self._due_at:
            self._due_at = size + LOG_LIMIT
            with suppress(sqlite3.Error, OSError):  # The write before it is committed, and the log still holds it.
                self.run(connection, patient=size > 8 * LOG_LIMIT)

    def run(self, connection: sqlite3.Connection, *, patient: bool) -> None:
        """Clears `erasure_pending` unless a reader is in the way. If `patient`, gives readers a moment to finish."""
        file, copied, logged = self._file, 0, 0

        def checkpoint(mode: str = "PASSIVE") -> bool:
            nonlocal copied, logged
            busy, logged, copied = connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
            return not busy and copied == logged

        version, sealed = _data_version(connection), file.is_sealed
        checkpoint()
        # A reader that has not moved since the last time is paused, and writers must not wait for it again.
        deadline = time.monotonic() + _READER_PATIENCE * (patient and copied != self._stuck_at)
        complete = poll(checkpoint, deadline)
        self._stuck_at = copied if patient else None
        if not begin_writing(connection, deadline) or _data_version(connection) != version:
            return
        scrubbed = complete and file.can_scrub and (sealed or self.erasure_pending or file.size <= 2 * LOG_LIMIT)
        if scrubbed:
            file.scrub(max(logged, 0) if sealed else None)
        if scrubbed or (sealed and not complete):
            file.seal()
        connection.rollback()
        if self.erasure_pending:
            connection.execute("PRAGMA shrink_memory")  # Cached pages would bring their gaps back.
        if complete and self.erasure_pending and not scrubbed:
            connection.execute("VACUUM")
        # Starting the log again also makes every other connection drop its cached pages.
        if complete and poll(partial(checkpoint, "TRUNCATE" if self.erasure_pending else "RESTART"), deadline):
            self._stuck_at = None
            self.erasure_pending &= _data_version(connection) != version


class StoreFile:
    def __init__(self, path: Path) -> None:
        """Also creates the file, readable by its owner alone."""
        self._path, self._log = path, f"{path}-wal"
        with _lock:
            if not path.exists():
                os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
            status = path.stat()
            self._key = (status.st_dev, status.st_ino)
            if self._key not in _handles:
                _handles[self._key] = _open(path)
            _users[self._key] += 1
            self._file = _handles[self._key]

    def close(self) -> None:
        with _lock:
            _users[self._key] -= 1
            if not _users[self._key]:
                del _users[self._key]
                _handles.pop(self._key).close()

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    @property
    def log_size(self) -> int:
        try:
            return os.stat(self._log).st_size  # noqa: PTH116 - after every write, where pathlib's cost shows
        except FileNotFoundError:
            return 0

    @property
    def is_sealed(self) -> bool:
        """Whether every page that may have anything in its gap is in the log."""
        return os.fstat(self._file.fileno()).st_mtime_ns % _SEAL_MODULUS == _SEAL

    def seal(self) -> None:
        """Only the file's owner can, and only where times are kept to the nanosecond, which leaves out Windows."""
        moment = (time.time_ns() // _SEAL_MODULUS - 1) * _SEAL_MODULUS + _SEAL
        with suppress(OSError):
            os.utime(self._path, ns=(moment, moment))

    @property
    def can_scrub(self) -> bool:
        """False if another program gave the file reserved bytes or auto-vacuum, whose pages would be misread."""
        header = self._read(0, 100)
        plain = not header[20] and not any(header[52:56])
        return plain and self._file.writable() and self.size < _MAX_PAGES * self._page_size()

    @contextmanager
    def turn(self, deadline: float) -> Iterator[bool]:
        """Keep other processes' stores from writing, as SQLite's own lock cannot across a checkpoint.

        Yields whether the turn came in time. The lock is on the log, which SQLite never locks.
        """
        with ExitStack() as stack:
            ours = True
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # Without this lock the seal breaks more often, and that is all.
                    log = os.open(self._log, os.O_RDONLY)
                    stack.callback(os.close, log)
                    ours = poll(partial(_took, partial(fcntl.flock, log, fcntl.LOCK_EX | fcntl.LOCK_NB)), deadline)
                    stack.callback(fcntl.flock, log, fcntl.LOCK_UN)  # A forked child may share the descriptor.
            yield ours

    def scrub(self, frames: int | None) -> None:
        """Zero the gaps of the pages in the log's first `frames`, or with None of all pages.

        The caller holds SQLite's write lock and the log is wholly checkpointed, so nothing else writes to the file.
        SQLite never reads a gap, so neither a reader nor a crash can tell how far this got.
        """
        size = self._page_size()
        pages = self.size // size
        zeroed = False
        for number in range(2, pages + 1) if frames is None else self._logged_pages(frames, size):
            if 1 < number <= pages and (page := self._read((number - 1) * size, size))[0] in _HEADER_BYTES:
                start = _HEADER_BYTES[page[0]] + 2 * int.from_bytes(page[3:5])
                end = int.from_bytes(page[5:7]) or size
                if start < end <= size and page[start:end] != (zeros := bytes(end - start)):
                    self._write((number - 1) * size + start, zeros)
                    zeroed = True
        if zeroed:
            os.fsync(self._file.fileno())

    def _logged_pages(self, frames: int, size: int) -> list[int]:
        if not frames:
            return []
        pages = set()
        with Path(self._log).open("rb", buffering=0) as log:  # Not mapped, which would count as memory.
            for frame in range(frames):
                log.seek(_LOG_HEADER + frame * (_FRAME_HEADER + size))
                pages.add(int.from_bytes(log.read(4)))
        return sorted(pages)

    def _page_size(self) -> int:
        size = int.from_bytes(self._read(16, 2))
        return 65_536 if size == 1 else size

    def _read(self, offset: int, size: int) -> bytes:
        if sys.platform != "win32":
            return os.pread(self._file.fileno(), size, offset)  # A forked child shares the file's position.
        with _lock:
            self._file.seek(offset)
            return self._file.read(size)

    def _write(self, offset: int, content: bytes) -> None:
        if sys.platform != "win32":
            os.pwrite(self._file.fileno(), content, offset)
            return
        with _lock:
            self._file.seek(offset)
            self._file.write(content)


def poll(attempt: Callable[[], object], deadline: float) -> bool:
    """Whether `attempt` succeeded in time. SQLite's own waits grow to 100 ms, and a busy writer would starve them."""
    while not attempt():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.001)
    return True


def begin_writing(connection: sqlite3.Connection, deadline: float, statement: str = "BEGIN IMMEDIATE") -> bool:
    """Whether the write lock came in time. The connection must have no `busy_timeout`."""

    def attempt() -> bool:
        try:
            connection.execute(statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            return False
        return True

    return poll(attempt, deadline)


def _data_version(connection: sqlite3.Connection) -> int:
    """It changes when another connection commits."""
    return int(connection.execute("PRAGMA data_version").fetchone()[0])


def _took(lock: Callable[[], None]) -> bool:
    try:
        lock()
    except BlockingIOError:
        return False
    return True


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("r+b", buffering=0)
    except OSError:
        return path.open("rb", buffering=0)
