"""Take deleted ids out of the JSON that mentions them: the log of recalls, runs, and the notes that cases relied on."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from casenote.store.database import Transaction
from casenote.store.passages import Corpus
from casenote.store.values import to_json

# Stands in for a note that a case relied on, so that the case stays stale.
DELETED = "(deleted)"
_MAX_PATTERNS = 20  # For more ids, reading every row is quicker.


def drop(transaction: Transaction, ids: Collection[str]) -> None:
    gone = set(ids)
    for served in _rewriting(transaction, "recalls", "served", gone):
        served.update({name: _without(value, gone) for name, value in served.items()})
    for trace in _rewriting(transaction, "runs", "trace", gone):
        trace.update({name: _without(trace.get(name), gone) for name in ("notes", "cases")})
    for fields in _rewriting(transaction, "cases", "fields", gone):
        _mark(fields.get("notes"), gone)
    for body in _rewriting(transaction, "revisions", "body", gone, f"shelf = {Corpus.CASES:d}"):
        for relied_on in body["changes"].get("notes", ()):
            _mark(relied_on, gone)


def _rewriting(
    transaction: Transaction, table: str, column: str, ids: set[str], condition: str = "1 = 1"
) -> Iterator[dict[str, Any]]:
    """Yields each value that may mention one of the ids, and stores what the caller changes in it."""
    quoted = [to_json(one) for one in ids] if len(ids) <= _MAX_PATTERNS else []
    patterns = [f"%{one.replace('!', '!!').replace('%', '!%').replace('_', '!_')}%" for one in quoted]
    mentions = " OR ".join([f"{column} LIKE ? ESCAPE '!'"] * len(patterns)) or "1 = 1"
    sql = f"SELECT id, {column} FROM {table} WHERE scope = ? AND {condition} AND ({mentions})"
    for row_id, stored in transaction.rows(sql, transaction.scope, *patterns) if ids else ():
        value = json.loads(stored)
        yield value
        if value != json.loads(stored):
            transaction.erase(stored)
            sql = f"UPDATE {table} SET {column} = ? WHERE scope = ? AND id = ?"
            transaction.run(sql, to_json(value), transaction.scope, row_id)


def _without(value: Any, ids: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if key not in ids}
    if isinstance(value, list):
        rows = ((item, item if isinstance(item, list) else [item]) for item in value)
        return [item for item, cells in rows if not any(isinstance(cell, str) and cell in ids for cell in cells)]
    return value


def _mark(versions: object, ids: set[str]) -> None:
    if isinstance(versions, dict):
        for note_id in ids & versions.keys():
            del versions[note_id]
            versions[DELETED] = 0
