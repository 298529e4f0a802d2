"""Rows of the trained retrievers, and of each scope's learner."""

import json
from dataclasses import asdict, astuple, dataclass

from casenote.records.training import Checkpoint, TrainReport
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


def add(transaction: Transaction, checkpoint: Checkpoint, weights: bytes) -> None:
    row = {
        "id": checkpoint.id,
        "created": to_micros(checkpoint.created),
        "embedder": checkpoint.embedder,
        "trained_until": to_micros(checkpoint.trained_until),
        "report": to_json(asdict(checkpoint.report)),
        "weights": weights,
    }
    transaction.insert("checkpoints", row)


def listed(transaction: Transaction) -> list[Checkpoint]:
    """The latest first."""
    active = learner(transaction).checkpoint_id
    sql = "SELECT id, created, embedder, trained_until, report FROM checkpoints WHERE scope = ? ORDER BY created DESC"
    return [
        Checkpoint(
            id, from_micros(created), embedder, from_micros(until), id == active, TrainReport(**json.loads(report))
        )
        for id, created, embedder, until, report in transaction.rows(sql, transaction.scope)
    ]


def active(transaction: Transaction, embedder: str) -> tuple[str, int] | None:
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


def delete(transaction: Transaction, ids: list[str]) -> None:
    transaction.run("DELETE FROM checkpoints WHERE scope = ? AND id IN ?", transaction.scope, ids)
