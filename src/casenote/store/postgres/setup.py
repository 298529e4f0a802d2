"""Recognise a store in a schema, and create or migrate its tables."""

import re
from pathlib import Path

from psycopg import errors

from casenote.errors import StoreError
from casenote.store import migrations
from casenote.store.database import Transaction

_DIALECT = {"BYTES": "BYTEA", "INTEGER": "BIGINT", "TEXT": 'TEXT COLLATE "C"', "WITHOUT ROWID": ""}
_MIN_SERVER = 14
_MIN_PGVECTOR = (0, 8)
_EXTENSION_LOCK = int.from_bytes(b"CsNt")


def read_format(transaction: Transaction, name: str) -> int:
    sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'passage_vectors'"
    found = migrations.read_format(transaction) if transaction.value(sql) else 0
    migrations.refuse_newer(found, f"the store {name}")
    return found


def migrate(transaction: Transaction, name: str, wanted: int) -> None:
    """The transaction must hold the whole store's lock."""
    found = read_format(transaction, name)
    if found == wanted:
        return
    _check_server(transaction, name)
    add_pgvector(transaction, name)
    migrations.migrate(transaction, found, wanted, _translate)
    for script in sorted((Path(__file__).parent / "schema").glob("*.sql")):
        if found < int(script.name[:4]) <= wanted:
            transaction.run(script.read_text(encoding="utf-8"))
    # ANALYZE would keep samples of deleted text, and would take a new scope for an empty one.
    columns = transaction.rows(
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema() "
        "AND table_name::text IN ? AND data_type IN ('text', 'bytea')",
        [*migrations.scoped_tables(), *transaction.search_tables],
    )
    transaction.run(";".join(f'ALTER TABLE {table} ALTER "{column}" SET STATISTICS 0' for table, column in columns))


def _translate(statement: str) -> str:
    return re.sub(rf"\b({'|'.join(_DIALECT)})\b", lambda word: _DIALECT[word[0]], statement)


def _check_server(transaction: Transaction, name: str) -> None:
    if int(transaction.value("SHOW server_version_num")) < _MIN_SERVER * 10_000:
        raise StoreError(f"{name} is too old; casenote needs PostgreSQL {_MIN_SERVER} or later")
    if (encoding := transaction.value("SHOW server_encoding")) != "UTF8":
        raise StoreError(f"{name} has the encoding {encoding}; create the database with ENCODING 'UTF8'")


def add_pgvector(transaction: Transaction, name: str) -> None:
    # Stores in different schemas share the extension.
    transaction.run("SELECT pg_advisory_xact_lock(?)", _EXTENSION_LOCK)
    installed = "SELECT extversion, extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
    if not transaction.rows(installed):
        try:
            transaction.run("CREATE EXTENSION vector")
        except (errors.FeatureNotSupported, errors.UndefinedFile, errors.InsufficientPrivilege):
            raise StoreError(
                f"{name} lacks pgvector; install it on the server, and as a superuser run: CREATE EXTENSION vector"
            ) from None
    version, schema = transaction.rows(installed)[0]
    if tuple(map(int, version.split(".")[:2])) < _MIN_PGVECTOR:
        raise StoreError(
            f"{name} has pgvector {version}; install 0.8.4 or later and run: ALTER EXTENSION vector UPDATE"
        )
    transaction.run(
        "SELECT set_config('search_path', quote_ident(current_schema()) || ', ' || ?, false) "
        "WHERE current_schema() IS NOT NULL",
        schema,
    )
