"""Rows of the upgrades table: how far each step has come for a scope of an older format."""

from casenote.store.database import Transaction

LABELS, NOTES, CASES = "labels", "notes", "cases"


def any_pending(transaction: Transaction) -> bool:
    """In any scope."""
    return bool(transaction.rows("SELECT 1 FROM upgrades LIMIT 1"))


def pending(transaction: Transaction) -> dict[str, int]:
    """Each unfinished step, and the seq up to which it is done."""
    return dict(transaction.rows("SELECT step, done FROM upgrades WHERE scope = ?", transaction.scope))


def items_left(transaction: Transaction, step: str) -> int:
    table = "cases" if step == CASES else "notes"
    sql = (
        f"SELECT count(*) FROM upgrades JOIN {table} AS items USING (scope) "
        "WHERE scope = ? AND step = ? AND seq > done AND seq <= last"
    )
    return int(transaction.value(sql, transaction.scope, step))


def advance(transaction: Transaction, step: str, seq: int | None) -> int | None:
    """Record that a step is done up to `seq`, or wholly. Returns where it now stands, or None if it is finished."""
    own, arguments = "WHERE scope = ? AND step = ?", (transaction.scope, step)
    if seq is not None:
        transaction.run(f"UPDATE upgrades SET done = ? {own} AND done < ?", seq, *arguments, seq)
    transaction.run(f"DELETE FROM upgrades {own}" + " AND done >= last" * (seq is not None), *arguments)
    return pending(transaction).get(step)


def clear(transaction: Transaction) -> None:
    transaction.run("DELETE FROM upgrades WHERE scope = ?", transaction.scope)
