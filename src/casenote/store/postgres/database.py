"""A store in one schema of a PostgreSQL database."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import psycopg

from casenote.errors import StoreError
from casenote.store import migrations, scopes
from casenote.store.database import WHOLE_STORE, Database, Transaction
from casenote.store.index import Index
from casenote.store.passages import Corpus
from casenote.store.postgres import setup
from casenote.store.postgres.connections import BUSY, Connection, Connections
from casenote.store.postgres.index import PostgresIndex
from casenote.store.sqlite import SqliteDatabase
from casenote.store.values import digest

_MARK = re.compile(r"'[^']*'|\bNOT IN \?|\bIN \?|\?")
_ARRAY_TYPES = {str: "text[]", int: "bigint[]"}
_LINK_KEY = (
    "ON CONFLICT (scope, source, target, kind)",
    "ON CONFLICT (scope, source, hashtextextended(target, 0), hashtextextended(kind, 0))",
)
_PLAIN_INSERT = re.compile(r"INSERT INTO (\w+ \([\w, ]+\)) VALUES \([?, ]+\)")
# Each pair must give the same rows.
_SEARCH_TABLE_CHECKS = {
    "passage_vectors": ("SELECT scope, shelf, id FROM passage_vectors", "SELECT scope, shelf, id FROM passages"),
    "passage_terms": (
        "SELECT scope, shelf, id, term FROM passage_terms",
        "SELECT scope, shelf, id, unnest(unpack_terms(terms)) FROM passages",
    ),
    "term_totals": (
        "SELECT scope, shelf, term, holders FROM term_totals",
        "SELECT scope, shelf, term, count(*) FROM passage_terms GROUP BY 1, 2, 3",
    ),
    "shelf_totals": (
        "SELECT scope, shelf, passages, terms FROM shelf_totals WHERE passages <> 0",
        "SELECT scope, shelf, count(*), sum(length(terms) / 4) FROM passages GROUP BY 1, 2",
    ),
}


class PostgresTransaction(Transaction):
    skip_locked = " FOR UPDATE SKIP LOCKED"
    search_tables = ("shelf_totals", "term_totals", "passage_terms", "passage_vectors")

    def __init__(self, connection: Connection, scope: str) -> None:
        super().__init__(scope)
        self._connection = connection
        self._cursor = connection.cursor()

    def rows(self, sql: str, *arguments: object) -> list[Any]:
        return self._cursor.execute(_translate(sql, _list_types(arguments)), arguments).fetchall()

    def run(self, sql: str, *arguments: object) -> int:
        return self._cursor.execute(_translate(sql, _list_types(arguments)), arguments).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        if not (rows := list(rows)):
            return
        if plain := _PLAIN_INSERT.fullmatch(sql):
            # One statement, so the triggers on `passages` also run once.
            with self._cursor.copy(f"COPY {plain[1]} FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            self._cursor.executemany(_translate(sql, _list_types(rows[0])), rows)

    def stream(self, sql: str) -> Iterator[Any]:
        """The rows of a query that may be too large to hold."""
        with psycopg.ServerCursor(self._connection, "stream") as cursor:
            yield from cursor.execute(sql.encode())


def _list_types(arguments: Sequence[object]) -> tuple[str | None, ...]:
    return tuple(_ARRAY_TYPES.get(type(item[0])) if isinstance(item, list) and item else None for item in arguments)


@lru_cache(maxsize=1024)
def _translate(sql: str, list_types: tuple[str | None, ...]) -> bytes:
    arguments = enumerate(list_types, 1)

    def spell(mark: re.Match[str]) -> str:
        if mark[0].startswith("'"):
            return mark[0]
        number, list_type = next(arguments)
        if mark[0] == "IN ?":
            # The subquery hides the list's length. Shown a long list, the planner would read the whole scope.
            return f"= ANY((SELECT ${number}::{list_type})::{list_type})" if list_type else f"= ANY(${number})"
        return f"${number}" if mark[0] == "?" else f"<> ALL(${number})"

    return _MARK.sub(spell, sql.replace(*_LINK_KEY)).encode()


class PostgresDatabase(Database):
    def __init__(self, url: str, pool_size: int, format: int | None = None) -> None:
        wanted = format or migrations.FORMAT
        self._connections = Connections(url, pool_size)
        self.name = self._connections.name
        try:
            with self.read(WHOLE_STORE) as transaction:
                self._schema = transaction.value("SELECT current_schema()")
                found = setup.read_format(transaction, self.name)
            if found != wanted:
                with migrations.explained(found, self.name), self.write(WHOLE_STORE) as writing:
                    setup.migrate(writing, self.name, wanted)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self, scope: str) -> Iterator[PostgresTransaction]:
        with self._connections.transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as connection:
            yield PostgresTransaction(connection, scope)
            connection.commit()  # A rollback would make psycopg forget its prepared statements.

    def index(self, transaction: Transaction, corpus: Corpus) -> AbstractContextManager[Index]:
        return nullcontext(PostgresIndex(transaction, corpus))

    def check(self) -> list[str]:
        with self.read(WHOLE_STORE) as transaction:
            transaction.run("SET LOCAL enable_seqscan = on")
            return [
                f"the search table {table} is out of step with the passages"
                for table, (kept, due) in _SEARCH_TABLE_CHECKS.items()
                if transaction.value(f"SELECT EXISTS ({kept} EXCEPT {due}) OR EXISTS ({due} EXCEPT {kept})")
            ]

    def rebuild(self) -> None:
        with self.read(WHOLE_STORE) as reading:
            names = scopes.names(reading)
        for scope in names:
            with self.write(scope) as transaction:
                transaction.run("CREATE TEMPORARY TABLE kept (LIKE passages) ON COMMIT DROP")
                transaction.run("INSERT INTO kept SELECT * FROM passages WHERE scope = ?", scope)
                for table in (*transaction.search_tables, "passages"):
                    transaction.run(f"DELETE FROM {table} WHERE scope = ?", scope)
                transaction.run("INSERT INTO passages SELECT * FROM kept")

    def backup(self, target: Path) -> None:
        """The backup is a SQLite store, so it needs no client tools and opens anywhere."""
        tables = {table: ["scope", *columns] for table, columns in migrations.scoped_tables().items()}
        with (
            closing(SqliteDatabase(str(target))) as file,
            file.write(WHOLE_STORE) as copy,
            self.read(WHOLE_STORE) as source,
        ):
            source.run("SET LOCAL enable_seqscan = on")
            copy.run("DELETE FROM settings")
            for table, columns in {"settings": ["name", "value"], **tables}.items():
                names, marks = ", ".join(columns), ", ".join("?" * len(columns))
                copy.run_many(
                    f"INSERT INTO {table} ({names}) VALUES ({marks})", source.stream(f"SELECT {names} FROM {table}")
                )

    def close(self) -> None:
        self._connections.close()

    @contextmanager
    def _write(self, scope: str, wait: bool) -> Iterator[Transaction]:
        # Each statement must see what the lock's last holder committed, so this takes no snapshot.
        with self._connections.transaction("BEGIN ISOLATION LEVEL READ COMMITTED", wait=wait) as connection:
            transaction = PostgresTransaction(connection, scope)
            lock = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
            # A writer to the whole store waits for, and then holds off, the writers to every scope.
            sharing = "" if scope == WHOLE_STORE else "_shared"
            keys = (digest(self._schema, WHOLE_STORE), digest(self._schema, scope))
            if False in transaction.rows(f"SELECT {lock}{sharing}(?), {lock}(?)", *keys)[0]:
                raise StoreError(f"the store {self.name} {BUSY}")
            yield transaction
            connection.commit()

    def _purge(self) -> None:
        """A client cannot reach the server's files. docs/store.md says what stays in them, and until when."""
