"""A bounded pool of connections, and errors that never show the password.

psycopg_pool connects in the background, so a wrong password or a stopped server would show only as a timeout.
"""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.adapt import Buffer, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from casenote.errors import CasenoteError, InputError, StoreError

Connection = psycopg.Connection[Any]

BUSY = "is locked by another writer; try again"
_WAIT_SECONDS = 60
_RECONNECT_SECONDS = 10
_DEFAULTS = {"connect_timeout": "10", "application_name": "casenote", "keepalives_idle": "30"}
_SESSION = f"""
    SET client_encoding = 'UTF8';
    SET lock_timeout = '{_WAIT_SECONDS}s';
    SET work_mem = '32MB';
    SET jit = off;
    -- Every query leads with the scope, and a plan made while a table was small must not outlive that.
    SET enable_seqscan = off;
    SET plan_cache_mode = force_custom_plan;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SELECT set_config('search_path', concat_ws(', ', quote_ident(current_schema()), extnamespace::regnamespace), false)
    FROM pg_extension WHERE extname = 'vector' AND current_schema() IS NOT NULL
"""
_ADVICE = {
    "25006": "is read-only; connect to the primary server",
    "3F000": "has no schema to keep its tables in; create the one that search_path names",
    "42501": "refused this user; grant it the right that is missing",
    "42P07": "holds another program's tables; give casenote a database or a schema of its own",
    "53100": "cannot grow because the disk is full; free some space and try again",
    "55P03": BUSY,
    "XX001": "is damaged; restore it from a backup",
    "XX002": "has a damaged index; run `casenote doctor --rebuild`",
}


class _NumberLoader(Loader):
    """Sums and averages arrive as they do from SQLite, not as Decimal."""

    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


class Connections:
    def __init__(self, url: str, size: int) -> None:
        self._options = {**_DEFAULTS, **_parse(url)}
        user, host, port, database = (self._options.get(key, "") for key in ("user", "host", "port", "dbname"))
        self.name = f"postgresql://{user}{'@' * bool(user)}{host}{':' * bool(port)}{port}/{database}"
        self._size = max(1, size)
        self._reached = False
        self._closed = False
        self._start_empty()

    @contextmanager
    def transaction(self, begin: str, *, wait: bool = True) -> Iterator[Connection]:
        """Whatever the block leaves uncommitted is rolled back."""
        if self._closed:
            raise StoreError(f"the store {self.name} is closed; open a new Memory")
        if self._process != os.getpid():
            self._start_empty()  # The parent's sockets stay the parent's.
        if not self._room.acquire(timeout=_WAIT_SECONDS if wait else 0):
            raise StoreError(f"all {self._size} connections to {self.name} are busy; raise CASENOTE_POOL_SIZE")
        connection = None
        try:
            connection = self._begin(begin, wait)
            yield connection
        except psycopg.Error as error:
            raise self._explain(error, lost=connection is None or connection.closed) from error
        finally:
            if connection is not None:
                self._give_back(connection)
            self._room.release()

    def close(self) -> None:
        self._closed = True
        while self._process == os.getpid() and (connection := self._take_idle()):
            connection.close()

    def _start_empty(self) -> None:
        self._idle: list[Connection] = []
        self._room = threading.Semaphore(self._size)
        self._process = os.getpid()

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _begin(self, begin: str, wait: bool) -> Connection:
        """BEGIN doubles as the test that a connection has outlived any restart of the server."""
        deadline = time.monotonic() + (_RECONNECT_SECONDS if wait and self._reached else 0)
        while True:
            connection = idle = self._take_idle()
            try:
                if connection is None:
                    connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **self._options)
                    connection.adapters.register_loader("numeric", _NumberLoader)
                    connection.execute(_SESSION.encode())
                connection.execute(begin.encode(), prepare=False)
            except psycopg.Error as error:
                if connection is not None:
                    connection.close()
                if idle is None:
                    if time.monotonic() >= deadline:
                        raise StoreError(
                            f"cannot connect to {self.name} ({_cause(error)}); check the URL and that the server runs"
                        ) from None
                    time.sleep(0.1)
            else:
                self._reached = True
                return connection

    def _give_back(self, connection: Connection) -> None:
        if connection.info.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            with suppress(psycopg.Error):
                connection.rollback()
        if connection.info.transaction_status == TransactionStatus.IDLE and not self._closed:
            self._idle.append(connection)
        else:
            connection.close()

    def _explain(self, error: psycopg.Error, *, lost: bool) -> CasenoteError:
        if isinstance(error, psycopg.errors.ProgramLimitExceeded) and "index row" in str(error):
            return InputError("on PostgreSQL, a scope and an id may together take 2,600 bytes of UTF-8; shorten one")
        advice = _ADVICE.get(error.sqlstate or "", "failed")
        if lost and advice == "failed":
            advice = "lost its connection, so a write that was under way may or may not be stored; try again"
        return StoreError(f"the store {self.name} {advice} ({_cause(error)})")


def _parse(url: str) -> dict[str, Any]:
    # libpq would take part of a password with a bare @ or / for the host, and quote it in its errors.
    if not re.search(r"[@/].*@", url.partition("://")[2]):
        with suppress(psycopg.Error, UnicodeError):
            options = conninfo_to_dict(url)
            if re.fullmatch(r"[\d,]*", str(options.get("port", ""))):
                return options
    raise InputError(
        "the PostgreSQL URL is malformed; write postgresql://user:password@host:port/database, "
        "with any @, / or % in a part percent-encoded"
    )


def _cause(error: psycopg.Error) -> str:
    """Only the first line: the rest can quote stored text."""
    return " ".join((error.diag.message_primary or str(error)).partition("\n")[0].split())
