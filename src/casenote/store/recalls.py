"""The log of recalls, and imported training rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from casenote.errors import NotFoundError
from casenote.records.cases import Line
from casenote.store import tables
from casenote.store.database import Transaction
from casenote.store.values import to_json

MAX_WAITING = 5_000
MAX_JUDGED = 50_000

_COLUMNS = ("id", "time", "judged", "reward", "explore", "task_key", "task", "embedder", "vector", "advised")


class Served(NamedTuple):
    """`notes` and `cases` map each chosen id to whether it was shown. `versions` marks each shown note's text.

    `lines` are the prompt's, each with a snapshot's version in place of its text. `plans` have their evidence less
    the plan's words. `expected` is the reward that was expected of the task.
    """

    notes: dict[str, bool]
    cases: dict[str, bool]
    considered: list[str]
    versions: dict[str, int]
    holdout_chance: float
    held_out: bool
    checkpoint: str | None
    lines: Sequence[Sequence[Any]] = ()
    plans: Sequence[Sequence[Any]] = ()
    expected: float = 0.5

    def in_section(self, section: str) -> list[str]:
        """The ids of the memories that the prompt had there."""
        return list(dict.fromkeys(memory for memory, _, _, own, _ in self.lines if own == section))


class Judged(NamedTuple):
    """The task's `vector` and `case_id` are empty if the recall advised a plan. `repeated` is as in the table."""

    reward: float
    vector: bytes
    repeated: int | None
    case_id: str | None
    time: int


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
    advised: int | None
    served: Served


def insert(transaction: Transaction, recall: StoredRecall) -> None:
    row = {name: getattr(recall, name) for name in _COLUMNS}
    transaction.insert("recalls", {**row, "served": to_json(recall.served._asdict())})


def find(transaction: Transaction, recall_id: str) -> StoredRecall | None:
    return next(iter(_select(transaction, "id = ?", recall_id)), None)


def get(transaction: Transaction, recall_id: str) -> StoredRecall:
    if found := find(transaction, recall_id):
        return found
    raise NotFoundError(
        f"no recall has the id {recall_id!r} in scope {transaction.scope!r}; "
        f"only the last {MAX_WAITING:,} are kept waiting for feedback"
    )


def page(transaction: Transaction, limit: int, offset: int) -> list[StoredRecall]:
    """The latest first."""
    return _select(transaction, "time > 0 ORDER BY time DESC, id LIMIT ? OFFSET ?", limit, offset)


def count(transaction: Transaction) -> int:
    return int(transaction.value("SELECT count(*) FROM recalls WHERE scope = ?", transaction.scope))


def judge(transaction: Transaction, recall_id: str, reward: float, time: int, repeated: int | None) -> None:
    sql = "UPDATE recalls SET reward = ?, judged = ?, repeated = ? WHERE scope = ? AND id = ?"
    transaction.run(sql, reward, time, repeated, transaction.scope, recall_id)


def latest_judged(transaction: Transaction, limit: int, embedder: str) -> list[Judged]:
    rows = transaction.rows(
        "SELECT reward, CASE WHEN advised = 0 AND embedder = ? THEN vector END, repeated, CASE WHEN advised = 0 THEN "
        "(SELECT case_id FROM outcomes WHERE outcomes.scope = recalls.scope AND outcomes.id = recalls.id) END, "
        "judged FROM recalls WHERE scope = ? AND judged > 0 ORDER BY judged DESC LIMIT ?",
        embedder,
        transaction.scope,
        limit,
    )
    return [Judged(reward, vector or b"", repeated, case_id, time) for reward, vector, repeated, case_id, time in rows]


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
    oldest = "SELECT min(time) FROM recalls WHERE scope = ?"
    transaction.run(f"DELETE FROM snapshots WHERE scope = ? AND used < ({oldest})", scope, scope)


def keep_shown(transaction: Transaction, lines: Sequence[tuple[Line, int]], time: int) -> None:
    """Each line comes with its version."""
    transaction.run_many(
        "INSERT INTO snapshots (scope, source, version, note, text, used) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (scope, source, version) DO UPDATE SET used = excluded.used",
        (
            (transaction.scope, line.source, version, line.source if line.kind == "note" else None, line.text, time)
            for line, version in lines
        ),
    )


def shown(transaction: Transaction, served: Served) -> tuple[Line, ...]:
    sources, versions = [line[1] for line in served.lines], [line[-1] for line in served.lines]
    sql = "SELECT source, version, text FROM snapshots WHERE scope = ? AND source IN ? AND version IN ?"
    texts = {(row[0], row[1]): row[2] for row in transaction.rows(sql, transaction.scope, sources, versions)}
    return tuple(
        Line(memory, source, kind, section, texts.get((source, version)))
        for memory, source, kind, section, version in served.lines
    )


def forget_shown(transaction: Transaction, sources: list[str]) -> None:
    tables.erase(transaction, "snapshots", "source IN ?", sources)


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
