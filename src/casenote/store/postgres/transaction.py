"""Run the shared SQL on PostgreSQL."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import psycopg

from casenote.store.database import Transaction
from casenote.store.postgres.connections import Connection

_MARK = re.compile(r"'[^']*'|\bNOT IN \?|\bIN \?|\?")
_MARKS = {"?": "${}", "IN ?": "= ANY(${})", "NOT IN ?": "<> ALL(${})"}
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
        return self._cursor.execute(_translate(sql), arguments).fetchall()

    def run(self, sql: str, *arguments: object) -> int:
        return self._cursor.execute(_translate(sql), arguments).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        if not (rows := list(rows)):
            return
        if plain := _PLAIN_INSERT.fullmatch(sql):
            # One statement, so the triggers on `passages` also run once.
            with self._cursor.copy(f"COPY {plain[1]} FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            self._cursor.executemany(_translate(sql), rows)

    def stream(self, sql: str) -> Iterator[Any]:
        """The rows of a query that may be too large to hold."""
        with psycopg.ServerCursor(self._connection, "stream") as cursor:
            yield from cursor.execute(sql.encode())


@lru_cache(maxsize=1024)
def _translate(sql: str) -> bytes:
    sql = sql.replace(*_LINK_KEY)
    numbers = itertools.count(1)
    return _MARK.sub(lambda mark: _MARKS[mark[0]].format(next(numbers)) if mark[0] in _MARKS else mark[0], sql).encode()
