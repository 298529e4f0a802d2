"""Rows of the memories that were shown to harm."""

from casenote.records.impact import Effect
from casenote.store.database import Transaction


def blocked_among(transaction: Transaction, ids: list[str]) -> set[str]:
    sql = "SELECT id FROM blocks WHERE scope = ? AND id IN ? AND lifted = 0"
    return set(transaction.column(sql, transaction.scope, ids))


def in_force(transaction: Transaction, *kinds: str) -> list[Effect]:
    sql = "SELECT id, kind, lift, low, high, n FROM blocks WHERE scope = ? AND kind IN ? AND lifted = 0"
    rows = transaction.rows(sql, transaction.scope, list(kinds))
    return [Effect(id, kind, lift, low, high, n, "harms", blocked=True) for id, kind, lift, low, high, n in rows]


def lifted(transaction: Transaction) -> dict[str, int]:
    """When each reversed block was reversed."""
    return dict(transaction.rows("SELECT id, lifted FROM blocks WHERE scope = ? AND lifted > 0", transaction.scope))


def add(transaction: Transaction, effect: Effect) -> None:
    forget(transaction, effect.id)
    evidence = {name: getattr(effect, name) for name in ("id", "kind", "lift", "low", "high", "n")}
    transaction.insert("blocks", {**evidence, "lifted": 0})


def lift(transaction: Transaction, memory_id: str, time: int) -> bool:
    sql = "UPDATE blocks SET lifted = ? WHERE scope = ? AND id = ? AND lifted = 0"
    return transaction.run(sql, time, transaction.scope, memory_id) > 0


def forget(transaction: Transaction, memory_id: str) -> None:
    transaction.run("DELETE FROM blocks WHERE scope = ? AND id = ?", transaction.scope, memory_id)
