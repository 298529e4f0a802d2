"""Numbered, append-only migrations. A store's format is the number of the last one applied; numbers may have gaps."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from casenote.errors import StoreError
from casenote.store.database import Transaction

_FILES = {int(path.name[:4]): path for path in sorted((Path(__file__).parent / "schema").glob("*.sql"))}
FORMAT = max(_FILES)


def read_format(transaction: Transaction) -> int:
    return int(transaction.value("SELECT value FROM settings WHERE name = 'format'") or 0)


def refuse_newer(found: int, name: str) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{name} has format {found}, which is newer than this casenote reads ({FORMAT}); upgrade casenote"
        )


def migrate(transaction: Transaction, found: int, wanted: int, translate: Callable[[str], str]) -> None:
    """Apply the migrations up to `wanted`. `translate` turns a statement into the database's own dialect."""
    for number in _FILES:
        if found < number <= wanted:
            for statement in _statements(number):
                transaction.run(translate(statement))
    transaction.run("DELETE FROM settings WHERE name = 'format'")
    transaction.run("INSERT INTO settings VALUES ('format', ?)", str(wanted))


@contextmanager
def explained(found: int, name: str) -> Iterator[None]:
    """Say why opening an old store needed a write, if that write fails."""
    try:
        yield
    except StoreError as error:
        if not found:
            raise
        raise StoreError(
            f"{name} has format {found} and must be upgraded to {FORMAT} before it is read, but {error}. "
            "It is unchanged; opening it once with the right to write upgrades it, and so does opening a copy"
        ) from error


@cache
def scoped_tables() -> dict[str, dict[str, str]]:
    """Every table that has a scope, with the first word of each other column's type."""
    with closing(sqlite3.connect(":memory:")) as model:
        for number in _FILES:
            for statement in _statements(number):
                model.execute(statement)
        columns = model.execute(
            "SELECT own.name, columns.name, columns.type FROM sqlite_master AS own, "
            "pragma_table_info(own.name) AS columns WHERE own.type = 'table' ORDER BY own.rowid, columns.cid"
        ).fetchall()
    tables: dict[str, dict[str, str]] = {table: {} for table, column, _ in columns if column == "scope"}
    for table, column, kind in columns:
        if table in tables and column != "scope":
            tables[table][column] = kind.split()[0]
    return tables


def _statements(number: int) -> list[str]:
    script = re.sub(r"--.*", "", _FILES[number].read_text(encoding="utf-8"))
    return [statement.strip() for statement in script.split(";") if statement.strip()]
