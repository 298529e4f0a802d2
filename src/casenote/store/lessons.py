"""Rows of the lessons that a model wrote."""

from collections.abc import Sequence
from typing import Any

from casenote.records.cases import SUCCESS, Lesson
from casenote.store import recalls, runs, tables
from casenote.store.database import Transaction
from casenote.store.values import from_micros, to_micros

_MAX_IN_USE = 500
_TRIAL = 8  # outcomes before a lesson that adds nothing is retired
_REVISED = "lessons.id IN (SELECT revises FROM lessons WHERE scope = ? AND revises IS NOT NULL)"
_RETIRED = f"(tries >= {_TRIAL} AND gain <= 0)"
_COLUMNS = f"lessons.id, text, failure, success, wins, tries, gain, {_RETIRED}, revises, lessons.created"


def insert(transaction: Transaction, lesson: Lesson) -> None:
    row = {name: getattr(lesson, name) for name in ("id", "text", "failure", "success", "revises", "wins", "tries")}
    transaction.insert("lessons", {**row, "gain": 0.0, "created": to_micros(lesson.created)})


def current(transaction: Transaction, limit: int, offset: int = 0) -> list[Lesson]:
    """Those that no later one revises, the latest first."""
    sql = (
        f"SELECT {_COLUMNS} FROM lessons WHERE scope = ? AND NOT {_REVISED} ORDER BY created DESC, id LIMIT ? OFFSET ?"
    )
    return list(map(_record, transaction.rows(sql, transaction.scope, transaction.scope, limit, offset)))


def by_id(transaction: Transaction, ids: list[str]) -> dict[str, Lesson]:
    rows = transaction.rows(f"SELECT {_COLUMNS} FROM lessons WHERE scope = ? AND id IN ?", transaction.scope, ids)
    return {row[0]: _record(row) for row in rows}


def in_use(transaction: Transaction, but_task: int | None, *, retired: bool = False) -> list[tuple[Lesson, bytes]]:
    """Current lessons, each with the vector of the task that failed, except those drawn from the task `but_task`."""
    rows = transaction.rows(
        f"SELECT {_COLUMNS}, failed.vectors, failed.task_key, worked.task_key FROM lessons "
        "JOIN cases AS failed ON failed.scope = lessons.scope AND failed.id = failure "
        "JOIN cases AS worked ON worked.scope = lessons.scope AND worked.id = success "
        f"WHERE lessons.scope = ? AND NOT {_REVISED}{f' AND NOT {_RETIRED}' * (not retired)} "
        "ORDER BY lessons.created DESC LIMIT ?",
        transaction.scope,
        transaction.scope,
        _MAX_IN_USE,
    )
    return [(_record(row), row[-3][: len(row[-3]) // 2]) for row in rows if but_task not in row[-2:]]


def count_outcome(transaction: Transaction, ids: list[str], reward: float, expected: float, times: int) -> None:
    """`times` is -1 to take an outcome back."""
    sql = "UPDATE lessons SET wins = wins + ?, tries = tries + ?, gain = gain + ? WHERE scope = ? AND id IN ?"
    if ids:
        transaction.run(sql, times * (reward >= SUCCESS), times, times * (reward - expected), transaction.scope, ids)


def drawn_from(transaction: Transaction, ids: list[str]) -> list[str]:
    """The lessons that have one of these ids or cite one, with all their earlier and later wordings."""
    rows = transaction.rows("SELECT id, failure, success, revises FROM lessons WHERE scope = ?", transaction.scope)
    found, size = {row[0] for row in rows if not set(ids).isdisjoint(row[:3])}, 0
    while size < len(found):
        size = len(found)
        found |= {end for row in rows if row[0] in found or row[3] in found for end in (row[0], row[3]) if end}
    return sorted(found)


def forget(transaction: Transaction, ids: list[str]) -> None:
    """Erase the lessons that `drawn_from` names, wherever they were shown."""
    if doomed := drawn_from(transaction, ids):
        tables.erase(transaction, "lessons", "id IN ?", doomed)
        recalls.forget_shown(transaction, doomed)
        runs.forget(transaction, doomed)


def _record(row: Sequence[Any]) -> Lesson:
    id, text, failure, success, wins, tries, gain, retired, revises, created = row[:10]
    lift = round(gain / tries, 4) if tries else None
    return Lesson(id, text, failure, success, wins, tries, lift, bool(retired), revises, from_micros(created))
