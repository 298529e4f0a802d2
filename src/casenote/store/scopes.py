"""Whole scopes."""

from casenote.store import tables
from casenote.store.database import Transaction


def names(transaction: Transaction, prefix: str = "") -> list[str]:
    sql = "SELECT scope FROM scopes WHERE substr(scope, 1, CAST(? AS INTEGER)) = ?"
    return sorted(transaction.column(sql, len(prefix), prefix))


def delete(transaction: Transaction) -> None:
    transaction.erase(transaction.scope)
    for name in transaction.search_tables:
        transaction.run(f"DELETE FROM {name} WHERE scope = ?", transaction.scope)
    for name, table in tables.declared().items():
        if not table.outlives_scope:
            tables.erase(transaction, name)
