"""Rows of statements, the keys that they are found by, and the pairs in which one follows another."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from casenote.store.database import Transaction

PLACE_BITS = 8
_MAX_LATER = 64


class Verdict(IntEnum):
    REPEATS = 1
    MAY_REPLACE = 2
    REPLACES = 3


class StoredStatement(NamedTuple):
    """`standing` ones go in every prompt. `speaker` is a hash of the author, or 0 for the scope's own user.

    The span is of the note's text. `fact` is the place, among the note's facts, of a model's wording of it.
    """

    id: int
    seq: int
    note_id: str
    digest: int
    kind: str
    standing: int
    speaker: int
    time: int
    expires: int | None
    span_start: int
    span_end: int
    fact: int | None
    gist: bytes

    @property
    def order(self) -> tuple[int, int]:
        return self.time, self.id


_COLUMNS = ", ".join(f"s.{name}" for name in StoredStatement._fields)
# Takes the moment at which it must hold.
_HOLDS = (
    "(s.expires IS NULL OR s.expires > ?) AND NOT EXISTS "
    "(SELECT 1 FROM dismissals d WHERE d.scope = s.scope AND d.note_id = s.note_id AND d.digest = s.digest)"
)


def insert(transaction: Transaction, statement: StoredStatement, keys: Iterable[int]) -> None:
    transaction.insert("statements", statement._asdict())
    transaction.run_many(
        "INSERT INTO statement_keys (scope, term, time, id) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        ((transaction.scope, key, *statement.order) for key in keys),
    )


def remove(transaction: Transaction, statement: StoredStatement, keys: Iterable[int]) -> None:
    scope = transaction.scope
    transaction.run("DELETE FROM statements WHERE scope = ? AND seq = ? AND id = ?", scope, statement.seq, statement.id)
    sql = "DELETE FROM statement_keys WHERE scope = ? AND term IN ? AND time = ? AND id = ?"
    transaction.run(sql, scope, list(keys), *statement.order)
    for end in ("older", "newer"):
        transaction.run(f"DELETE FROM statement_pairs WHERE scope = ? AND {end} = ?", scope, statement.id)


def add_pairs(transaction: Transaction, pairs: Iterable[tuple[int, int, Verdict]]) -> None:
    transaction.run_many(
        "INSERT INTO statement_pairs (scope, older, newer, verdict) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        ((transaction.scope, older, newer, int(verdict)) for older, newer, verdict in pairs),
    )


def dismiss(transaction: Transaction, statement: StoredStatement) -> None:
    transaction.insert("dismissals", {"note_id": statement.note_id, "digest": statement.digest}, if_new=True)


def of_notes(transaction: Transaction, seqs: Collection[int], at: int | None = None) -> list[StoredStatement]:
    """With `at`, only those that are neither dismissed nor expired by then."""
    if at is None:
        return _select(transaction, "s.seq IN ? ORDER BY s.seq, s.id", list(seqs))
    return _select(transaction, f"s.seq IN ? AND {_HOLDS} ORDER BY s.seq, s.id", list(seqs), at)


def of_user(transaction: Transaction, seqs: Collection[int], at: int) -> list[StoredStatement]:
    return _select(transaction, f"s.seq IN ? AND s.speaker = 0 AND {_HOLDS}", list(seqs), at)


def by_id(transaction: Transaction, ids: Collection[int], at: int | None = None) -> dict[int, StoredStatement]:
    own = of_notes(transaction, {one >> PLACE_BITS for one in ids}, at) if ids else []
    return {statement.id: statement for statement in own if statement.id in ids}


def newest(transaction: Transaction, kind: str, at: int, limit: int) -> list[StoredStatement]:
    return _select(transaction, f"s.kind = ? AND {_HOLDS} ORDER BY s.seq DESC, s.id DESC LIMIT ?", kind, at, limit)


def latest_gists(transaction: Transaction, before: int, limit: int) -> dict[int, bytes]:
    """By id, the user's own among the last statements of the notes before that seq."""
    latest = "SELECT id, gist, speaker FROM statements WHERE scope = ? AND seq < ? ORDER BY seq DESC, id DESC LIMIT ?"
    sql = f"SELECT id, gist FROM ({latest}) AS latest WHERE speaker = 0"
    return dict(transaction.rows(sql, transaction.scope, before, limit))


def until(transaction: Transaction, keys: Sequence[int], time: int, most: int) -> list[tuple[int, int, int]]:
    """The key, time and id of the last `most` statements with each key, up to `time`."""
    one = "SELECT term, time, id FROM statement_keys WHERE scope = ? AND term = ? AND time <= ?"
    sql = " UNION ALL ".join(
        f"SELECT * FROM ({one} ORDER BY time DESC, id DESC LIMIT {most}) AS k{n}" for n in range(len(keys))
    )
    return transaction.rows(sql, *(value for key in keys for value in (transaction.scope, key, time)))


def after(transaction: Transaction, keys: Sequence[int], time: int) -> list[tuple[int, int, int]]:
    sql = f"SELECT term, time, id FROM statement_keys WHERE scope = ? AND term IN ? AND time > ? LIMIT {_MAX_LATER}"
    return transaction.rows(sql, transaction.scope, list(keys), time)


def followers(
    transaction: Transaction, ids: Collection[int], at: int
) -> dict[int, list[tuple[Verdict, StoredStatement]]]:
    """The later statements on each one's matter that hold at `at`, oldest first."""
    sql = "SELECT older, newer, verdict FROM statement_pairs WHERE scope = ? AND older IN ?"
    return _paired(transaction, transaction.rows(sql, transaction.scope, list(ids)) if ids else [], at)


def forerunners(
    transaction: Transaction, ids: Collection[int], at: int
) -> dict[int, list[tuple[Verdict, StoredStatement]]]:
    sql = "SELECT newer, older, verdict FROM statement_pairs WHERE scope = ? AND newer IN ?"
    return _paired(transaction, transaction.rows(sql, transaction.scope, list(ids)) if ids else [], at)


def replacing(transaction: Transaction, ids: list[int]) -> set[int]:
    """Those of the statements that surely replace another."""
    sql = "SELECT newer FROM statement_pairs WHERE scope = ? AND newer IN ? AND verdict = ?"
    return set(transaction.column(sql, transaction.scope, ids, int(Verdict.REPLACES)))


def followed_notes(transaction: Transaction, seqs: Collection[int]) -> dict[int, int]:
    """By seq, those of the notes that have a statement which a later one may replace, with the surest verdict."""
    sql = (
        "SELECT s.seq, max(p.verdict) FROM statements s CROSS JOIN statement_pairs p WHERE s.scope = ? AND s.seq IN ? "
        "AND p.scope = s.scope AND p.older = s.id AND p.verdict > ? GROUP BY s.seq"
    )
    return dict(transaction.rows(sql, transaction.scope, list(seqs), int(Verdict.REPEATS)))


def _paired(
    transaction: Transaction, pairs: list[tuple[int, int, int]], at: int
) -> dict[int, list[tuple[Verdict, StoredStatement]]]:
    others = by_id(transaction, {other for _, other, _ in pairs}, at)
    found = defaultdict(list)
    for own, other, verdict in sorted((pair for pair in pairs if pair[1] in others), key=lambda p: others[p[1]].order):
        found[own].append((Verdict(verdict), others[other]))
    return found


def _select(transaction: Transaction, condition: str, *arguments: object) -> list[StoredStatement]:
    sql = f"SELECT {_COLUMNS} FROM statements s WHERE s.scope = ? AND {condition}"
    return [
        StoredStatement._make((*row[:-1], bytes(row[-1])))
        for row in transaction.rows(sql, transaction.scope, *arguments)
    ]
