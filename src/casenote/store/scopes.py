"""Whole scopes."""

from casenote.store import tables
from casenote.store.database import Transaction


def names(transaction: Transaction) -> list[str]:
    return sorted(transaction.column("SELECT scope FROM scopes"))


def delete(transaction: Transaction) -> None:
    transaction.erase(transaction.scope)
    for name in transaction.search_tables:
        transaction.run(f"DELETE FROM {name} WHERE scope = ?", transaction.scope)
    for name, table in tables.declared().items():
        if not table.outlives_scope:
            tables.erase(transaction, name)
