"""Everything in a scope that holds people's words, for `forget` to read through and erase."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from casenote.store import revisions, tables
from casenote.store.database import Transaction
from casenote.store.values import digest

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
    "items": ("collection, key", "note", "''", "value"),
    "lessons": ("id", "''", "text", "'{}'"),
    "snapshots": ("source, version", "source", "text", "'{}'"),
}
TABLES = tuple(_COLUMNS)
_ROWS_PER_READ = 500
# Tools pass JSON inside a text, where "\nPriya" and "Jos\u00e9" would hide a name.
_ESCAPE = re.compile(r"\\(?:[nrt]|u(?![dD][89a-fA-F])([0-9a-fA-F]{4}))")
# These hold bookkeeping, or a model's words, which go with the notes that they came from.
_NOT_WORDS = {
    "time", "expires", "last_tried", "derived", "role", "action", "actor", "status", "kind", "type", "planner",
    "executor", "notes", "cases", "sources", "cause", "target", "run", "merged_into", "media_type", "taken",
}  # fmt: skip


class Mention(NamedTuple):
    """An item that has no note is its own `owner`, and only such an item has a `value`."""

    table: str
    key: tuple[Any, ...]
    owner: str | None
    texts: list[str]
    value: Any = None


def read(transaction: Transaction, table: str) -> Iterator[Mention]:
    key, *others = _COLUMNS[table]
    select = f"SELECT {key}, {', '.join(others)} FROM {table} WHERE scope = ?"
    last: tuple[Any, ...] = ()
    while True:
        after = f"AND ({key}) > ({', '.join('?' * len(last))})" if last else ""
        rows = transaction.rows(f"{select} {after} ORDER BY {key} LIMIT {_ROWS_PER_READ}", transaction.scope, *last)
        for *own, owner, text, stored in rows:
            last, value = tuple(own), _load(stored or "null")
            texts = [text, *_names(table, last), *_words(value, mine=table != "items")]
            texts += [_ESCAPE.sub(_unescaped, one) for one in texts if "\\" in one]
            if table == "items" and owner is None:
                yield Mention(table, last, _item_id(last, value), texts, value)
            else:
                yield Mention(table, last, owner, texts)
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


def _load(stored: str) -> object:
    try:
        return json.loads(stored)
    except (ValueError, RecursionError):  # An imported item may hold anything.
        return stored


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "


def _names(table: str, key: tuple[Any, ...]) -> list[str]:
    """What the caller called a row. A mere number is a count, and not the subject that has that number."""
    if table == "items":
        return [name for name in (key[0].removeprefix("session:"), key[1]) if not name.isdigit()]
    return [key[0]] if table == "notes" and not key[0].isdigit() else []


def _item_id(key: tuple[Any, ...], value: object) -> str:
    """A provider refuses a history that has a tool's call without its result, or the reverse."""
    collection, own = key
    if isinstance(value, dict) and str(value.get("type")).endswith(("_call", "_output")) and value.get("call_id"):
        own = f"call {value['call_id']!a}"
    return f"item-{digest(collection, own) % 2**48:012x}"


def _words(value: object, *, mine: bool) -> Iterator[str]:
    """Every text in a JSON value. In the caller's own JSON, which is not `mine`, the keys are texts too."""
    if isinstance(value, dict):
        for name, item in value.items():
            if not mine:
                yield name
            if not (mine and name in _NOT_WORDS):
                yield from _words(item, mine=mine and name != "metadata")
    elif isinstance(value, list):
        for item in value:
            yield from _words(item, mine=mine)
    elif isinstance(value, str) or (not mine and type(value) is int):
        yield str(value)
