"""Everything in a scope that holds people's words, for `forget` to read through and erase."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from casenote.store import revisions, tables
from casenote.store.database import Transaction

# For each table: the columns that identify a row, the note or case that it belongs to, its text, and its JSON.
_COLUMNS = {
    "notes": ("id", "id", "text", "fields"),
    "cases": ("id", "id", "''", "fields"),
    "recalls": ("id", "id", "task", "'{}'"),
    "runs": ("id", "id", "task", "trace"),
    "revisions": ("id", "item_id", "''", "body"),
    "links": ("source, target, kind", "source", "reason", "'{}'"),
    "outcomes": ("id", "case_id", "''", "wording"),
    "examples": ("id", "''", "''", "fields"),
    "items": ("collection, key", "note", "key", "value"),
    "lessons": ("id", "''", "text", "'{}'"),
    "snapshots": ("source, version", "source", "text", "'{}'"),
}
TABLES = tuple(_COLUMNS)
_ROWS_PER_READ = 500
# These hold bookkeeping, or a model's words, which go with the notes that they came from.
_NOT_WORDS = {
    "time", "expires", "last_tried", "derived", "role", "action", "actor", "status", "kind", "type", "planner",
    "executor", "notes", "cases", "sources", "cause", "target", "run", "merged_into", "media_type", "taken",
}  # fmt: skip


class Mention(NamedTuple):
    table: str
    key: tuple[Any, ...]
    owner: str | None
    texts: list[str]


def read(transaction: Transaction, table: str) -> Iterator[Mention]:
    key, *others = _COLUMNS[table]
    select = f"SELECT {key}, {', '.join(others)} FROM {table} WHERE scope = ?"
    last: tuple[Any, ...] = ()
    while True:
        after = f"AND ({key}) > ({', '.join('?' * len(last))})" if last else ""
        rows = transaction.rows(f"{select} {after} ORDER BY {key} LIMIT {_ROWS_PER_READ}", transaction.scope, *last)
        for *own, owner, text, stored in rows:
            last = tuple(own)
            yield Mention(table, last, owner, [text, *_words(json.loads(stored or "null"), mine=table != "items")])
        if len(rows) < _ROWS_PER_READ:
            return


def erase(transaction: Transaction, mention: Mention) -> None:
    """For any table but those of notes and cases, which take more with them."""
    table, key = mention.table, mention.key
    row = f"({_COLUMNS[table][0]}) = ({', '.join('?' * len(key))})"
    if table == "revisions":
        if revision := revisions.find(transaction, key[0]):
            revisions.delete(transaction, revision)
    elif table in ("links", "outcomes"):  # These still mean something without their words.
        blank = "reason = ''" if table == "links" else "wording = NULL"
        transaction.run(f"UPDATE {table} SET {blank} WHERE scope = ? AND {row}", transaction.scope, *key)
        transaction.erase(*mention.texts)
    else:
        tables.erase(transaction, table, row, *key)
    if table == "runs":
        tables.erase(transaction, "run_sources", "run_id = ?", *key)


def _words(value: object, *, mine: bool) -> Iterator[str]:
    """Every text in a JSON value. In the caller's own JSON, which is not `mine`, no key is passed over."""
    if isinstance(value, dict):
        for name, item in value.items():
            if not (mine and name in _NOT_WORDS):
                yield from _words(item, mine=mine and name != "metadata")
    elif isinstance(value, list):
        for item in value:
            yield from _words(item, mine=mine)
    elif isinstance(value, str) or (not mine and type(value) is int):
        yield str(value)
