"""Rows of the memories that were shown to harm."""

from casenote.records.impact import Effect
from casenote.store.database import Transaction


def blocked_among(transaction: Transaction, ids: list[str]) -> set[str]:
    sql = "SELECT id FROM blocks WHERE scope = ? AND id IN ? AND lifted = 0"
    return set(transaction.column(sql, transaction.scope, ids))


def in_force(transaction: Transaction, *kinds: str) -> list[Effect]:
    return _select(transaction, "kind IN ? AND lifted = 0", list(kinds), blocked=True)


def reversed_blocks(transaction: Transaction) -> list[Effect]:
    return _select(transaction, "lifted > 0 ORDER BY lifted DESC", blocked=False)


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


def restore(transaction: Transaction, memory_id: str) -> bool:
    sql = "UPDATE blocks SET lifted = 0 WHERE scope = ? AND id = ? AND lifted > 0"
    return transaction.run(sql, transaction.scope, memory_id) > 0


def forget(transaction: Transaction, memory_id: str) -> None:
    transaction.run("DELETE FROM blocks WHERE scope = ? AND id = ?", transaction.scope, memory_id)


def _select(transaction: Transaction, condition: str, *arguments: object, blocked: bool) -> list[Effect]:
    sql = f"SELECT id, kind, lift, low, high, n FROM blocks WHERE scope = ? AND {condition}"
    rows = transaction.rows(sql, transaction.scope, *arguments)
    return [Effect(id, kind, lift, low, high, n, "harms", blocked) for id, kind, lift, low, high, n in rows]
