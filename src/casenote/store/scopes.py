"""Whole scopes."""

from casenote.store.database import Transaction
from casenote.store.migrations import scoped_tables

# Deleting a scope's data must not revoke its tokens: a store with no token is served without one.
_KEPT = {"tokens"}
# More text than this is cleared by rewriting the file, so the rest need not be listed.
_ENOUGH_TO_ERASE = 5_000


def names(transaction: Transaction) -> list[str]:
    return sorted(transaction.column("SELECT scope FROM scopes"))


def delete(transaction: Transaction) -> None:
    transaction.erase(transaction.scope)
    for table in transaction.search_tables:
        transaction.run(f"DELETE FROM {table} WHERE scope = ?", transaction.scope)
    for table, columns in scoped_tables().items():
        if table in _KEPT:
            continue
        if texts := [name for name, kind in columns.items() if kind == "TEXT"]:
            sql = f"SELECT {', '.join(texts)} FROM {table} WHERE scope = ? LIMIT {_ENOUGH_TO_ERASE}"
            for row in transaction.rows(sql, transaction.scope):
                transaction.erase(*row)
        transaction.run(f"DELETE FROM {table} WHERE scope = ?", transaction.scope)
