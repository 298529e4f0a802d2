"""Stored items. Within a collection, they keep the order in which their keys were first put."""

import json
from collections.abc import Mapping, Sequence

from casenote.errors import StoreError
from casenote.records.items import Item
from casenote.store import tables
from casenote.store.database import Transaction
from casenote.store.values import from_micros, to_micros
from casenote.times import now


def put(transaction: Transaction, collection: str, texts: Mapping[str, str], notes: Mapping[str, str]) -> None:
    """`texts` has each key's value as JSON."""
    scope, moment = transaction.scope, to_micros(now())
    transaction.tick(0)  # A scope exists from its first tick.
    last = transaction.value("SELECT max(position) FROM items WHERE scope = ? AND collection = ?", scope, collection)
    transaction.run_many(
        "INSERT INTO items (scope, collection, key, position, value, note, created, updated) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (scope, collection, key) "
        "DO UPDATE SET value = excluded.value, note = excluded.note, updated = excluded.updated",
        [
            (scope, collection, key, position, text, notes.get(key), moment, moment)
            for position, (key, text) in enumerate(texts.items(), (last or 0) + 1)
        ],
    )


def page(
    transaction: Transaction, collection: str, keys: Sequence[str] | None, limit: int, offset: int, *, reverse: bool
) -> list[Item]:
    condition, values = _among(collection, keys)
    order = "position DESC, key DESC" if reverse else "position, key"
    sql = f"SELECT key, value, note, created, updated FROM items WHERE scope = ? AND {condition} ORDER BY {order}"
    rows = transaction.rows(f"{sql} LIMIT ? OFFSET ?", transaction.scope, *values, limit, offset)
    return [
        Item(key, _load(key, value), note, from_micros(created), from_micros(updated))
        for key, value, note, created, updated in rows
    ]


def notes_of(transaction: Transaction, collection: str, keys: Sequence[str] | None) -> list[str]:
    condition, values = _among(collection, keys)
    sql = f"SELECT DISTINCT note FROM items WHERE scope = ? AND {condition} AND note IS NOT NULL"
    return transaction.column(sql, transaction.scope, *values)


def delete(transaction: Transaction, collection: str, keys: Sequence[str] | None) -> int:
    condition, values = _among(collection, keys)
    count = transaction.value(f"SELECT count(*) FROM items WHERE scope = ? AND {condition}", transaction.scope, *values)
    if count:
        tables.erase(transaction, "items", condition, *values)
    return int(count)


def _among(collection: str, keys: Sequence[str] | None) -> tuple[str, list[object]]:
    return (
        ("collection = ?", [collection]) if keys is None else ("collection = ? AND key IN ?", [collection, list(keys)])
    )


def _load(key: str, text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise StoreError(f"item {key!r} was imported with a value that is not JSON; put or delete it") from None
