"""Rows of the cases table, and of their outcomes."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from casenote.errors import NotFoundError
from casenote.records.cases import SUCCESS
from casenote.store.database import Transaction
from casenote.store.values import to_json

_SELECT = "SELECT seq, id, created, fields, task_key, content_key, vectors FROM cases WHERE scope = ?"


@dataclass(frozen=True, slots=True)
class CaseFields:
    """All that a revision can change. `notes` maps each note that the plan relied on to its version."""

    task: str
    plan: str | list[str]
    reward: float
    lesson: str | None = None
    run: str | None = None
    reason: str | None = None
    notes: dict[str, int] | None = None
    outcomes: int = 1
    last_reward: float = 0.0
    last_tried: str = ""
    merged_into: str | None = None

    def plain(self) -> dict[str, Any]:
        """As JSON values, in the order of an export."""
        return {name: getattr(self, name) for name in self.__slots__}

    def to_json(self) -> str:
        return to_json({name: value for name, value in self.plain().items() if value is not None})


@dataclass(slots=True)
class StoredCase:
    seq: int
    id: str
    created: int
    fields: CaseFields
    task_key: int = 0
    content_key: int = 0
    vectors: bytes = b""


class Outcome(NamedTuple):
    id: str
    case_id: str
    time: int
    reward: float
    wording: str | None


def insert(transaction: Transaction, case: StoredCase) -> None:
    transaction.insert("cases", {"seq": case.seq, "id": case.id, "created": case.created, **_columns(case)})


def update(transaction: Transaction, case: StoredCase) -> None:
    columns = _columns(case)
    sql = f"UPDATE cases SET {' = ?, '.join(columns)} = ? WHERE scope = ? AND seq = ?"
    transaction.run(sql, *columns.values(), transaction.scope, case.seq)


def delete(transaction: Transaction, case: StoredCase) -> None:
    scope = transaction.scope
    transaction.run("DELETE FROM cases WHERE scope = ? AND seq = ?", scope, case.seq)
    sql = "DELETE FROM outcomes WHERE scope = ? AND case_id = ? RETURNING wording"
    transaction.erase(case.fields.to_json(), *transaction.column(sql, scope, case.id))


def get(transaction: Transaction, case_id: str) -> StoredCase:
    if found := by_id(transaction, [case_id]):
        return found[case_id]
    raise NotFoundError(f"no case has the id {case_id!r} in scope {transaction.scope!r}")


def by_id(transaction: Transaction, ids: list[str]) -> dict[str, StoredCase]:
    return {case.id: case for case in _select(transaction, "AND id IN ?", ids)}


def by_seq(transaction: Transaction, seqs: list[int]) -> list[StoredCase]:
    return _select(transaction, "AND seq IN ?", seqs)


def with_content(transaction: Transaction, content_key: int) -> StoredCase | None:
    found = _select(transaction, "AND content_key = ?", content_key)
    return min(found, key=lambda case: (bool(case.fields.merged_into), case.seq), default=None)


def seqs_with_task(transaction: Transaction, task_key: int, limit: int) -> list[int]:
    """The latest first."""
    sql = "SELECT seq FROM cases WHERE scope = ? AND task_key = ? ORDER BY seq DESC LIMIT ?"
    return transaction.column(sql, transaction.scope, task_key, limit)


def merged_into(transaction: Transaction, case_id: str) -> list[StoredCase]:
    return _select(transaction, "AND merged_into = ?", case_id)


def after(transaction: Transaction, seq: int, limit: int) -> list[StoredCase]:
    """The next cases in the order they were added, merged ones included."""
    return _select(transaction, "AND seq > ? ORDER BY seq LIMIT ?", seq, limit)


def page(transaction: Transaction, limit: int, offset: int = 0) -> list[StoredCase]:
    """Cases that were not merged away, the last added first."""
    return _select(transaction, "AND merged_into IS NULL ORDER BY seq DESC LIMIT ? OFFSET ?", limit, offset)


def latest_first(transaction: Transaction, size: int) -> Iterator[list[StoredCase]]:
    """All that `page` can give, in batches."""
    seq = 2**62
    while batch := _select(transaction, "AND merged_into IS NULL AND seq < ? ORDER BY seq DESC LIMIT ?", seq, size):
        yield batch
        seq = batch[-1].seq


def count(transaction: Transaction) -> int:
    sql = "SELECT count(*) FROM cases WHERE scope = ? AND merged_into IS NULL"
    return int(transaction.value(sql, transaction.scope))


def add_outcome(transaction: Transaction, outcome: Outcome) -> None:
    transaction.insert("outcomes", outcome._asdict())


def cases_of_outcomes(transaction: Transaction, outcome_ids: list[str]) -> Mapping[str, str]:
    sql = "SELECT id, case_id FROM outcomes WHERE scope = ? AND id IN ?"
    return dict(transaction.rows(sql, transaction.scope, outcome_ids))


def outcomes(transaction: Transaction) -> list[Outcome]:
    sql = f"SELECT {', '.join(Outcome._fields)} FROM outcomes WHERE scope = ? ORDER BY time, id"
    return [Outcome(*row) for row in transaction.rows(sql, transaction.scope)]


def find_outcome(transaction: Transaction, outcome_id: str) -> Outcome | None:
    sql = f"SELECT {', '.join(Outcome._fields)} FROM outcomes WHERE scope = ? AND id = ?"
    return next((Outcome(*row) for row in transaction.rows(sql, transaction.scope, outcome_id)), None)


def delete_outcome(transaction: Transaction, outcome: Outcome) -> None:
    transaction.run("DELETE FROM outcomes WHERE scope = ? AND id = ?", transaction.scope, outcome.id)
    if outcome.wording:
        transaction.erase(outcome.wording)


def outcome_totals(transaction: Transaction, case_ids: list[str]) -> dict[str, tuple[int, float, int]]:
    """By case: its outcomes, their summed reward, and its successes."""
    sql = (
        f"SELECT case_id, count(*), sum(reward), count(CASE WHEN reward >= {SUCCESS} THEN 1 END) "
        "FROM outcomes WHERE scope = ? AND case_id IN ? GROUP BY case_id"
    )
    return {row[0]: tuple(row[1:]) for row in transaction.rows(sql, transaction.scope, case_ids)} if case_ids else {}


def latest_outcomes(transaction: Transaction, case_ids: list[str], limit: int) -> dict[str, list[tuple[int, float]]]:
    """The times and rewards of the last `limit` among all these cases' outcomes. By case, oldest first."""
    sql = "SELECT case_id, time, reward FROM outcomes WHERE scope = ? AND case_id IN ? ORDER BY time DESC LIMIT ?"
    found: dict[str, list[tuple[int, float]]] = {}
    for case_id, time, reward in transaction.rows(sql, transaction.scope, case_ids, limit)[::-1] if case_ids else ():
        found.setdefault(case_id, []).append((time, reward))
    return found


def forget_wordings(transaction: Transaction, case_id: str) -> None:
    own, arguments = "WHERE scope = ? AND case_id = ?", (transaction.scope, case_id)
    transaction.erase(*transaction.column(f"SELECT wording FROM outcomes {own}", *arguments))
    transaction.run(f"UPDATE outcomes SET wording = NULL {own}", *arguments)


def _columns(case: StoredCase) -> dict[str, object]:
    return {
        "task_key": case.task_key,
        "content_key": case.content_key,
        "merged_into": case.fields.merged_into,
        "fields": case.fields.to_json(),
        "vectors": case.vectors,
    }


def _select(transaction: Transaction, condition: str, *arguments: object) -> list[StoredCase]:
    rows = transaction.rows(f"{_SELECT} {condition}", transaction.scope, *arguments)
    parsed = json.loads(f"[{','.join(row[3] for row in rows)}]")  # One call takes half the time of one a row.
    return [
        StoredCase(seq, case_id, created, CaseFields(**fields), task_key, content_key, vectors)
        for (seq, case_id, created, _, task_key, content_key, vectors), fields in zip(rows, parsed, strict=True)
    ]
