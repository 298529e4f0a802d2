"""A bounded pool of connections, and errors that never show the password."""

import logging
import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import psycopg
from psycopg.adapt import Buffer, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from casenote.errors import CasenoteError, InputError, StoreError

Connection = psycopg.Connection[Any]

BUSY = "is locked by another writer; try again"
_POOL_NAME = "casenote"
_WAIT_SECONDS = 60
_RECONNECT_SECONDS = 10
_RETRY_SECONDS = 0.5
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


class _OwnConnection(Connection):
    """Tells this pool's connections from those of the program around it."""


def _is_about_another_pool(record: logging.LogRecord) -> bool:
    return not any(isinstance(part, _OwnConnection) or part == _POOL_NAME for part in record.args or ())


# A connection that fails is replaced, or else raised as an error, so it is not logged too.
logging.getLogger("psycopg.pool").addFilter(_is_about_another_pool)


class _NumberLoader(Loader):
    """Sums and averages arrive as they do from SQLite, not as Decimal."""

    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


class Connections:
    def __init__(self, url: str, size: int = 1) -> None:
        self._options = {**_DEFAULTS, **_parse(url)}
        user, host, port, database = (self._options.get(key, "") for key in ("user", "host", "port", "dbname"))
        self.name = f"postgresql://{user}{'@' * bool(user)}{host}{':' * bool(port)}{port}/{database}"
        self._size = max(1, size)
        self._connect_error: psycopg.Error | None = None
        self._reached = False
        self._pools: dict[int, ConnectionPool[Connection]] = {}  # by process: a parent's sockets stay the parent's
        self._closed = False

    @contextmanager
    def transaction(self, begin: str, *, wait: bool = True) -> Iterator[Connection]:
        """Whatever the block leaves uncommitted is rolled back."""
        pool, connection = self._pool(), None
        try:
            connection = self._begin(pool, begin, wait)
            yield connection
        except psycopg.Error as error:
            raise self._explain(error, lost=connection is None or connection.closed) from error
        finally:
            if connection is not None:
                with suppress(psycopg.Error):
                    connection.rollback()
                pool.putconn(connection)

    def close(self) -> None:
        self._closed = True
        if pool := self._pools.get(os.getpid()):
            pool.close()

    def _pool(self) -> ConnectionPool[Connection]:
        if self._closed:
            raise StoreError(f"the store {self.name} is closed; open a new Memory")
        if (pool := self._pools.get(os.getpid())) is None:
            pool = ConnectionPool(
                connection_class=self._watched_connection(),
                kwargs={"autocommit": True, "cursor_factory": psycopg.RawCursor, **self._options},
                configure=_configure,
                name=_POOL_NAME,
                min_size=0,
                max_size=self._size,
                num_workers=1,
                reconnect_timeout=0,  # `_begin` asks again sooner than the pool's back-off would.
                open=False,
            )
            pool = self._pools.setdefault(os.getpid(), pool)
        if pool.closed:
            pool.open()
        return pool

    def _watched_connection(self) -> type[Connection]:
        """The pool connects in the background, where a wrong password would show only as a timeout."""
        owner = self

        class Watched(_OwnConnection):
            @classmethod
            def connect(cls, conninfo: str = "", **options: Any) -> Self:
                try:
                    connection = super().connect(conninfo, **options)
                except psycopg.Error as error:
                    owner._connect_error = error
                    raise
                owner._connect_error, owner._reached = None, True
                return connection

        return Watched

    def _begin(self, pool: ConnectionPool[Connection], begin: str, wait: bool) -> Connection:
        """BEGIN doubles as the test that a connection has outlived any restart of the server."""
        start = time.monotonic()
        while True:
            try:
                connection = pool.getconn(_RETRY_SECONDS if wait else 0.01)
            except PoolTimeout:
                growing = pool.get_stats()["pool_size"] < self._size and not self._connect_error
                self._give_up_if_due(time.monotonic() - start if wait or growing else math.inf)
                continue
            try:
                connection.execute(begin.encode(), prepare=False)
                return connection
            except BaseException as error:
                connection.close()
                pool.putconn(connection)
                if not isinstance(error, psycopg.OperationalError):
                    raise

    def _give_up_if_due(self, waited: float) -> None:
        if (error := self._connect_error) and (waited > _RECONNECT_SECONDS or not self._reached):
            raise StoreError(
                f"cannot connect to {self.name} ({_cause(error)}); check the URL and that the server runs"
            ) from None
        if waited > _WAIT_SECONDS:
            raise StoreError(
                f"all {self._size} connections to {self.name} are busy; raise CASENOTE_POOL_SIZE"
            ) from None

    def _explain(self, error: psycopg.Error, *, lost: bool) -> CasenoteError:
        if isinstance(error, psycopg.errors.ProgramLimitExceeded) and "index row" in str(error):
            return InputError("on PostgreSQL, a scope and an id may together take 2,600 bytes of UTF-8; shorten one")
        advice = _ADVICE.get(error.sqlstate or "", "failed")
        if lost and advice == "failed":
            advice = "lost its connection, so a write that was under way may or may not be stored; try again"
        return StoreError(f"the store {self.name} {advice} ({_cause(error)})")


def _configure(connection: Connection) -> None:
    connection.adapters.register_loader("numeric", _NumberLoader)
    connection.execute(_SESSION.encode())


def _parse(url: str) -> dict[str, Any]:
    # libpq would take part of a password with a bare @ or / for the host, and quote it in its errors.
    if not re.match(r"[^@/]*+[@/].*@", url.partition("://")[2]):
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
