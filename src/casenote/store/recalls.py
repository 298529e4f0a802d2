"""The log of recalls, and imported training rows."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from casenote.errors import NotFoundError
from casenote.records.cases import Exposure, LoggedRecall
from casenote.store.database import Transaction
from casenote.store.values import from_micros, to_json

MAX_WAITING = 5_000
MAX_JUDGED = 50_000

_COLUMNS = ("id", "time", "judged", "reward", "explore", "task_key", "task", "embedder", "vector")


class Served(NamedTuple):
    """`notes` and `cases` map each chosen id to whether it was shown. `versions` marks each shown note's text."""

    notes: dict[str, bool]
    cases: dict[str, bool]
    considered: list[str]
    versions: dict[str, int]
    holdout_chance: float
    held_out: bool
    checkpoint: str | None


class Example(NamedTuple):
    id: str
    time: int
    embedder: str
    vector: bytes
    fields: dict[str, Any]


@dataclass(slots=True)
class StoredRecall:
    id: str
    time: int
    judged: int
    reward: float | None
    explore: float
    task_key: int
    task: str
    embedder: str
    vector: bytes
    served: Served

    def record(self) -> LoggedRecall:
        served = self.served
        kinds = (("note", served.notes), ("case", served.cases))
        return LoggedRecall(
            id=self.id,
            time=from_micros(self.time),
            task=self.task or None,
            explore=self.explore,
            held_out=served.held_out,
            chosen=tuple(Exposure(id, kind, shown) for kind, chosen in kinds for id, shown in chosen.items()),
            considered=tuple(served.considered),
            checkpoint=served.checkpoint,
            reward=self.reward,
        )


def insert(transaction: Transaction, recall: StoredRecall) -> None:
    row = {name: getattr(recall, name) for name in _COLUMNS}
    transaction.insert("recalls", {**row, "served": to_json(recall.served._asdict())})


def get(transaction: Transaction, recall_id: str) -> StoredRecall:
    if found := _select(transaction, "id = ?", recall_id):
        return found[0]
    raise NotFoundError(
        f"no recall has the id {recall_id!r} in scope {transaction.scope!r}; "
        f"only the last {MAX_WAITING:,} are kept waiting for feedback"
    )


def judge(transaction: Transaction, recall_id: str, reward: float, time: int) -> None:
    sql = "UPDATE recalls SET reward = ?, judged = ? WHERE scope = ? AND id = ?"
    transaction.run(sql, reward, time, transaction.scope, recall_id)


def judged(transaction: Transaction, limit: int, *, explored: bool = False) -> list[StoredRecall]:
    """The latest recalls that have an outcome, oldest first."""
    condition = "judged > 0" + " AND explore > 0" * explored
    return _select(transaction, f"{condition} ORDER BY judged DESC, time DESC LIMIT ?", limit)[::-1]


def count_judged(transaction: Transaction) -> int:
    return int(transaction.value("SELECT count(*) FROM recalls WHERE scope = ? AND judged > 0", transaction.scope))


def rewards(transaction: Transaction) -> list[float]:
    sql = "SELECT reward FROM recalls WHERE scope = ? AND judged > 0 ORDER BY judged, time"
    return transaction.column(sql, transaction.scope)


def prune(transaction: Transaction) -> None:
    scope = transaction.scope
    for rows, order, most in (("judged = 0", "time", MAX_WAITING), ("judged > 0", "judged", MAX_JUDGED)):
        source = f"FROM recalls WHERE scope = ? AND {rows}"
        last = transaction.value(f"SELECT {order} {source} ORDER BY {order} DESC LIMIT 1 OFFSET ?", scope, most)
        if last is not None:
            transaction.run(f"DELETE {source} AND {order} <= ?", scope, last)


def add_example(transaction: Transaction, row: dict[str, Any]) -> None:
    unembedded = {"fields": to_json(row["fields"]), "embedder": "", "vector": b""}
    transaction.insert("examples", row | unembedded, if_new=True)


def examples(transaction: Transaction, limit: int) -> list[Example]:
    """The latest rows, oldest first."""
    sql = "SELECT id, time, embedder, vector, fields FROM examples WHERE scope = ? ORDER BY time DESC, id LIMIT ?"
    rows = transaction.rows(sql, transaction.scope, limit)[::-1]
    return [Example(id, time, embedder, vector, json.loads(fields)) for id, time, embedder, vector, fields in rows]


def cache_example_vectors(transaction: Transaction, embedder: str, vectors: dict[str, bytes]) -> None:
    transaction.run_many(
        "UPDATE examples SET embedder = ?, vector = ? WHERE scope = ? AND id = ?",
        ((embedder, vector, transaction.scope, example_id) for example_id, vector in vectors.items()),
    )


def forget(transaction: Transaction, task_keys: list[int], content_keys: list[int]) -> None:
    """Erase these tasks and cases from the log and the training rows. The log keeps its numbers."""
    scope, logged = transaction.scope, "WHERE scope = ? AND task_key IN ?"
    transaction.erase(*transaction.column(f"SELECT DISTINCT task FROM recalls {logged}", scope, task_keys))
    transaction.run(f"UPDATE recalls SET task = '', task_key = 0, vector = ? {logged}", b"", scope, task_keys)
    sql = "DELETE FROM examples WHERE scope = ? AND (query_key IN ? OR task_key IN ? OR content_key IN ?)"
    transaction.erase(*transaction.column(f"{sql} RETURNING fields", scope, task_keys, task_keys, content_keys))


def _select(transaction: Transaction, condition: str, *arguments: object) -> list[StoredRecall]:
    sql = f"SELECT {', '.join(_COLUMNS)}, served FROM recalls WHERE scope = ? AND {condition}"
    return [
        StoredRecall(**dict(zip(_COLUMNS, row, strict=False)), served=Served(**json.loads(row[-1])))
        for row in transaction.rows(sql, transaction.scope, *arguments)
    ]
