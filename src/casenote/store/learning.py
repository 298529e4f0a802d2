"""Rows of what was learned: blocked memories, checkpoints, and each scope's learner."""

import json
from dataclasses import asdict, astuple, dataclass

from casenote.records.learning import Checkpoint, Effect, TrainReport
from casenote.store.database import Transaction
from casenote.store.values import from_micros, to_json, to_micros


@dataclass(slots=True)
class Learner:
    checkpoint_id: str | None = None
    train_every: int = 0
    since_training: int = 0
    until_review: int = 0


def learner(transaction: Transaction) -> Learner:
    sql = "SELECT checkpoint_id, train_every, since_training, until_review FROM learners WHERE scope = ?"
    return Learner(*next(iter(transaction.rows(sql, transaction.scope)), ()))


def save_learner(transaction: Transaction, state: Learner) -> None:
    transaction.run("DELETE FROM learners WHERE scope = ?", transaction.scope)
    transaction.run("INSERT INTO learners VALUES (?, ?, ?, ?, ?)", transaction.scope, *astuple(state))


def blocked_among(transaction: Transaction, ids: list[str]) -> set[str]:
    sql = "SELECT id FROM blocks WHERE scope = ? AND id IN ? AND lifted = 0"
    return set(transaction.column(sql, transaction.scope, ids))


def blocks(transaction: Transaction, *kinds: str) -> list[Effect]:
    sql = "SELECT id, kind, lift, low, high, n FROM blocks WHERE scope = ? AND kind IN ? AND lifted = 0"
    rows = transaction.rows(sql, transaction.scope, list(kinds))
    return [Effect(id, kind, lift, low, high, n, "harms", blocked=True) for id, kind, lift, low, high, n in rows]


def lifted(transaction: Transaction) -> dict[str, int]:
    """When each reversed block was reversed."""
    return dict(transaction.rows("SELECT id, lifted FROM blocks WHERE scope = ? AND lifted > 0", transaction.scope))


def block(transaction: Transaction, effect: Effect) -> None:
    forget_block(transaction, effect.id)
    evidence = {name: getattr(effect, name) for name in ("id", "kind", "lift", "low", "high", "n")}
    transaction.insert("blocks", {**evidence, "lifted": 0})


def lift_block(transaction: Transaction, memory_id: str, time: int) -> bool:
    sql = "UPDATE blocks SET lifted = ? WHERE scope = ? AND id = ? AND lifted = 0"
    return transaction.run(sql, time, transaction.scope, memory_id) > 0


def forget_block(transaction: Transaction, memory_id: str) -> None:
    transaction.run("DELETE FROM blocks WHERE scope = ? AND id = ?", transaction.scope, memory_id)


def add_checkpoint(transaction: Transaction, checkpoint: Checkpoint, weights: bytes) -> None:
    row = {
        "id": checkpoint.id,
        "created": to_micros(checkpoint.created),
        "embedder": checkpoint.embedder,
        "trained_until": to_micros(checkpoint.trained_until),
        "report": to_json(asdict(checkpoint.report)),
        "weights": weights,
    }
    transaction.insert("checkpoints", row)


def checkpoints(transaction: Transaction) -> list[Checkpoint]:
    """The latest first."""
    active = learner(transaction).checkpoint_id
    sql = "SELECT id, created, embedder, trained_until, report FROM checkpoints WHERE scope = ? ORDER BY created DESC"
    return [
        Checkpoint(
            id, from_micros(created), embedder, from_micros(until), id == active, TrainReport(**json.loads(report))
        )
        for id, created, embedder, until, report in transaction.rows(sql, transaction.scope)
    ]


def active_checkpoint(transaction: Transaction, embedder: str) -> tuple[str, int] | None:
    """Its id and the time of its last training row. A checkpoint is of use only with its own embedder."""
    rows = transaction.rows(
        "SELECT id, trained_until FROM checkpoints WHERE scope = ? AND embedder = ? "
        "AND id = (SELECT checkpoint_id FROM learners WHERE scope = ?)",
        transaction.scope,
        embedder,
        transaction.scope,
    )
    return (rows[0][0], rows[0][1]) if rows else None


def weights(transaction: Transaction, checkpoint_id: str) -> bytes:
    sql = "SELECT weights FROM checkpoints WHERE scope = ? AND id = ?"
    return bytes(transaction.value(sql, transaction.scope, checkpoint_id))


def delete_checkpoints(transaction: Transaction, ids: list[str]) -> None:
    transaction.run("DELETE FROM checkpoints WHERE scope = ? AND id IN ?", transaction.scope, ids)
