"""A store in one schema of a PostgreSQL database."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

from casenote.errors import StoreError
from casenote.store import migrations, scopes
from casenote.store.database import WHOLE_STORE, Database, Transaction
from casenote.store.index import Index
from casenote.store.passages import Corpus
from casenote.store.postgres import setup
from casenote.store.postgres.connections import BUSY, Connections
from casenote.store.postgres.index import PostgresIndex
from casenote.store.postgres.transaction import PostgresTransaction
from casenote.store.sqlite import SqliteDatabase
from casenote.store.values import digest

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


class PostgresDatabase(Database):
    def __init__(self, url: str, pool_size: int) -> None:
        self._connections = Connections(url, pool_size)
        self.name = self._connections.name
        try:
            with self.read(WHOLE_STORE) as transaction:
                self._schema = transaction.value("SELECT current_schema()")
                found = setup.read_format(transaction, self.name)
            if found != migrations.FORMAT:
                with self.write(WHOLE_STORE) as writing:
                    setup.migrate(writing, self.name)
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

    def _purge(self, erased: list[str]) -> None:
        """A client cannot reach the server's files. docs/deployment.md says what stays in them, and until when."""
