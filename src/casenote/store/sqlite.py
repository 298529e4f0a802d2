"""A store in one SQLite file."""

import json
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from casenote.errors import InputError, StoreError
from casenote.store import migrations
from casenote.store.database import WHOLE_STORE, Database, Transaction
from casenote.store.index import Index
from casenote.store.index.in_process import IndexCache
from casenote.store.passages import Corpus
from casenote.store.sqlite_scrubbing import LOG_LIMIT, Checkpoints, StoreFile, begin_writing

_APPLICATION_ID = int.from_bytes(b"CsNt")
_MIN_VERSION = (3, 35)  # for RETURNING
_WAIT_SECONDS = 60
# On macOS only fullfsync reaches the disk; elsewhere it is ignored. `Checkpoints` stands in for automatic ones.
_SESSION = f"""
    PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA cache_size = -32000;
    PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {LOG_LIMIT};
"""
_ADVICE = {
    sqlite3.SQLITE_BUSY: "is locked by another writer; try again",
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full; free some space and try again",
    sqlite3.SQLITE_IOERR: "cannot be read or written; check that the disk is not full or failing",
    sqlite3.SQLITE_READONLY: "is read-only; make the file and its folder writable",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check the path and its permissions",
    sqlite3.SQLITE_NOTADB: "is not a casenote store; name another file",
    sqlite3.SQLITE_CORRUPT: "is damaged or truncated; restore it from a backup",
}


class _SqliteTransaction(Transaction):
    packs_passages = True

    def __init__(self, connection: sqlite3.Connection, scope: str) -> None:
        super().__init__(scope)
        self._connection = connection

    def rows(self, sql: str, *arguments: object) -> list[Any]:
        return self._execute(sql, arguments).fetchall()

    def run(self, sql: str, *arguments: object) -> int:
        return self._execute(sql, arguments).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def _execute(self, sql: str, arguments: Sequence[object]) -> sqlite3.Cursor:
        if "IN ?" in sql:
            sql = sql.replace("IN ?", "IN (SELECT value FROM json_each(?))")
            arguments = [json.dumps(item) if isinstance(item, list) else item for item in arguments]
        return self._connection.execute(sql, arguments)


class SqliteDatabase(Database):
    def __init__(self, location: str, format: int | None = None) -> None:
        if sqlite3.sqlite_version_info < _MIN_VERSION:
            raise StoreError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and casenote needs 3.35 or later; "
                "use a newer build of Python, or a postgresql:// store"
            )
        if not location.strip():
            raise InputError("the store's location is empty; give a file, ':memory:' or a postgresql:// URL")
        self._path = None if location == ":memory:" else Path(location).expanduser().resolve()
        self.name = str(self._path or location)
        self._write_lock = threading.RLock()
        self._idle: list[sqlite3.Connection] = []
        self._process = os.getpid()
        self._closed = False
        self._connected = False
        self._options = ""
        self._indexes = IndexCache()
        self._file: StoreFile | None = None
        self._checkpoints: Checkpoints | None = None
        try:
            self._open(format or migrations.FORMAT)
        except BaseException:
            self.close()
            raise
        if self._file:
            self._checkpoints = Checkpoints(self._file)
            _file_stores.add(self)

    @contextmanager
    def read(self, scope: str) -> Iterator[Transaction]:
        with self._connection() as connection:
            connection.execute("BEGIN")
            yield _SqliteTransaction(connection, scope)

    def index(self, transaction: Transaction, corpus: Corpus) -> AbstractContextManager[Index]:
        return self._indexes.current(transaction, corpus)

    def check(self) -> list[str]:
        with self.read(WHOLE_STORE) as transaction:
            return [line for line in transaction.column("PRAGMA integrity_check(20)") if line != "ok"]

    def rebuild(self) -> None:
        with self._turn() as connection:
            self._begin(connection, "REINDEX")
            self._begin(connection, "VACUUM")
        self._purge()

    def backup(self, target: Path) -> None:
        with self._connection() as connection, closing(sqlite3.connect(target)) as copy:
            try:
                connection.backup(copy)
            except sqlite3.Error as error:
                raise StoreError(f"cannot copy {self.name} into {target.parent} ({error})") from error

    def drop_idle_connections(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def close(self) -> None:
        with self._write_lock:
            checkpoints, self._checkpoints = self._checkpoints, None
            if checkpoints and self._file and self._file.log_size:
                # Else SQLite would make the last checkpoint itself, and break the seal.
                with suppress(StoreError, OSError), self._turn(0) as connection:
                    checkpoints.run(connection, patient=False)
            self._closed = True
            self.drop_idle_connections()
            if self._file:
                self._file.close()
                self._file = None

    @contextmanager
    def _write(self, scope: str, wait: bool) -> Iterator[Transaction]:
        seconds = _WAIT_SECONDS if wait else 0
        with self._turn(seconds) as connection:
            self._begin(connection, seconds=seconds)
            yield (transaction := _SqliteTransaction(connection, scope))
            connection.execute("COMMIT")
            if self._checkpoints and not transaction.erased:
                self._checkpoints.run_if_due(connection)

    def _purge(self) -> None:
        """A reader may still need the old pages. This waits for it, but lets other writers go on meanwhile."""
        if (checkpoints := self._checkpoints) is None:
            return
        start, first = time.monotonic(), True
        try:
            while first or checkpoints.erasure_pending:
                if (waited := time.monotonic() - start) > _WAIT_SECONDS:
                    raise StoreError(f"another program is reading {self.name}; let it finish")
                time.sleep(0 if first else min(waited / 4, 0.5))
                with self._turn() as connection:
                    checkpoints.erasure_pending |= first
                    checkpoints.run(connection, patient=True)
                first = False
        except (StoreError, OSError) as error:
            raise StoreError(
                f"the change is committed, but the old text may still be in the store's files: {error}; "
                "then run `casenote doctor --rebuild`"
            ) from error

    @contextmanager
    def _turn(self, seconds: float = _WAIT_SECONDS) -> Iterator[sqlite3.Connection]:
        """A connection that never waits, while other threads and processes of casenote do not write."""
        if not self._write_lock.acquire(blocking=seconds > 0):
            raise self._busy()
        try:
            file_turn = self._file.turn(time.monotonic() + seconds) if self._file else nullcontext(True)
            with self._connection() as connection, file_turn as ours:
                if not ours:
                    raise self._busy()
                connection.execute("PRAGMA busy_timeout = 0")
                try:
                    yield connection
                finally:
                    connection.rollback()
                    connection.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")
        finally:
            self._write_lock.release()

    def _begin(
        self, connection: sqlite3.Connection, statement: str = "BEGIN IMMEDIATE", seconds: float = _WAIT_SECONDS
    ) -> None:
        if not begin_writing(connection, time.monotonic() + seconds, statement):
            raise self._busy()

    def _busy(self) -> StoreError:
        return StoreError(f"the store {self.name} {_ADVICE[sqlite3.SQLITE_BUSY]}")

    def _open(self, wanted: int) -> None:
        if self._path:
            self._prepare_file(self._path)
        with self.read(WHOLE_STORE) as transaction:
            found = self._format(transaction)
        if found == wanted:
            return
        if read_only := bool(found and self._path and (self._options or not os.access(self._path, os.W_OK))):
            self._copy_into_memory()
        with migrations.explained(found, self.name):
            with self._turn() as connection:
                self._begin(connection, "PRAGMA journal_mode = WAL")
            with self.write(WHOLE_STORE) as transaction:
                # Read again: another process may have migrated while this one waited.
                migrations.migrate(
                    transaction, self._format(transaction), wanted, lambda sql: sql.replace("BYTES", "BLOB")
                )
                transaction.run(f"PRAGMA application_id = {_APPLICATION_ID}")
        if read_only:
            with self._connection() as connection:
                connection.execute("PRAGMA query_only = ON")

    def _copy_into_memory(self) -> None:
        """An old file that cannot be migrated is still read, from a copy that can."""
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        with self._connection() as connection:
            connection.backup(copy)
        self.drop_idle_connections()
        if self._file:
            self._file.close()
        self._path, self._file, self._idle = None, None, [copy]

    def _prepare_file(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = StoreFile(path)
        except OSError as error:
            raise StoreError(f"the store {path} cannot be opened: {error.strerror}") from None
        if not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists():
            # Reading in WAL mode needs side files, which this folder cannot take.
            self._options = "?immutable=1"

    def _format(self, transaction: Transaction) -> int:
        if transaction.value("PRAGMA application_id") == _APPLICATION_ID:
            found = migrations.read_format(transaction)
            migrations.refuse_newer(found, f"the store {self.name}")
            return found
        if transaction.value("SELECT count(*) FROM sqlite_master"):
            raise StoreError(f"{self.name} is another program's database, not a casenote store")
        return 0

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # A database in memory lives in its one connection, so readers must take turns too.
        if self._path is None:
            self._write_lock.acquire()
        connection = None
        try:
            connection = self._take_connection()
            yield connection
        except sqlite3.Error as error:
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "failed")
            raise StoreError(f"the store {self.name} {advice} ({error})") from error
        finally:
            if connection is not None:
                connection.rollback()
                if self._closed:
                    connection.close()
                else:
                    self._idle.append(connection)
            if self._path is None:
                self._write_lock.release()

    def _take_connection(self) -> sqlite3.Connection:
        if self._closed:
            raise StoreError(f"the store {self.name} is closed; open a new Memory")
        if self._path and self._process != os.getpid():
            raise StoreError("a SQLite store cannot be used across a fork; open a new Memory in the child")
        try:
            return self._idle.pop()
        except IndexError:
            address = self._path.as_uri() + self._options if self._path else ":memory:"
        if self._connected and not self._path:
            # A second connection would be a second, empty database.
            raise StoreError("a store in memory cannot be used while this thread is still reading it")
        self._connected = True
        connection = sqlite3.connect(
            address, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        try:
            connection.executescript(_SESSION)
        except sqlite3.Error:
            connection.close()
            raise
        return connection


_file_stores: weakref.WeakSet[SqliteDatabase] = weakref.WeakSet()


def _before_fork() -> None:
    """A child that inherits a connection believes it holds the parent's locks, even in a store it opens anew."""
    for database in list(_file_stores):
        database.drop_idle_connections()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
