"""Run the shared SQL on PostgreSQL."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import psycopg

from casenote.store.database import Transaction
from casenote.store.postgres.connections import Connection

_MARK = re.compile(r"'[^']*'|\bNOT IN \?|\bIN \?|\?")
_ARRAY_TYPES = {str: "text[]", int: "bigint[]"}
_LINK_KEY = (
    "ON CONFLICT (scope, source, target, kind)",
    "ON CONFLICT (scope, source, hashtextextended(target, 0), hashtextextended(kind, 0))",
)
_PLAIN_INSERT = re.compile(r"INSERT INTO (\w+ \([\w, ]+\)) VALUES \([?, ]+\)")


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
