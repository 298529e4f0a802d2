"""The log of the messages that each thread has been sent. It holds hashes, and no text."""

from collections.abc import Iterable
from typing import NamedTuple

from casenote.store.database import Transaction


class Turn(NamedTuple):
    """Positions count from 1 in each thread, and 0 is none. Edits and regenerated replies make the log a tree."""

    position: int
    parent: int  # the turn before it in its history
    content: int  # a hash of its role and text
    mark: int = 0  # a hash of its own id or time, if it has one
    last_user: int = 0  # the user's latest turn, this one included
    call_start: int = 0  # the first turn of the call that brought it
    call_new: int = 0  # the first new turn of that call
    item: int = 0  # its index among that call's items


_COLUMNS = ", ".join(Turn._fields)


def append(transaction: Transaction, thread: int, new: Iterable[Turn]) -> None:
    transaction.tick(0)  # A scope exists from its first tick.
    sql = f"INSERT INTO turns (scope, thread, {_COLUMNS}) VALUES (?, ?{', ?' * len(Turn._fields)})"
    transaction.run_many(sql, ((transaction.scope, thread, *turn) for turn in new))


def latest(transaction: Transaction, thread: int, most: int) -> list[Turn]:
    """Oldest first."""
    return _select(transaction, thread, "ORDER BY position DESC LIMIT ?", most)[::-1]


def with_contents(transaction: Transaction, thread: int, contents: list[int], most: int) -> list[Turn]:
    """The latest `most`, oldest first."""
    # The sum keeps a planner from walking the whole thread in the order of its primary key.
    return _select(transaction, thread, "AND content IN ? ORDER BY position + 0 DESC LIMIT ?", contents, most)[::-1]


def at(transaction: Transaction, thread: int, position: int) -> Turn | None:
    return next(iter(_select(transaction, thread, "AND position = ?", position)), None)


def _select(transaction: Transaction, thread: int, clause: str, *arguments: object) -> list[Turn]:
    sql = f"SELECT {_COLUMNS} FROM turns WHERE scope = ? AND thread = ? {clause}"
    return [Turn(*row) for row in transaction.rows(sql, transaction.scope, thread, *arguments)]
