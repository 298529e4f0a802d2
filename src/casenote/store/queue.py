"""The durable queue of work that waits for a model: one row for each kind of work on a note or a case."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from casenote.records.upkeep import QueueStatus
from casenote.store.database import Transaction
from casenote.store.values import to_json

ENRICH = "enrich"
EXTRACT = "extract"
DESCRIBE = "describe"
LEASE_SECONDS = 60
WITHHELD_ERROR = "the model failed; its error quoted a note that has since been deleted or changed"

_MICROS = 1_000_000
_MAX_ERRORS = 100
_MAX_UNATTENDED_FAILURES = 5
_UNFINISHED = "state IN ('waiting', 'running', 'failed')"
_UNQUEUED = (
    "FROM notes WHERE scope = ? AND retired = 0 AND NOT EXISTS "
    "(SELECT 1 FROM enrichments WHERE enrichments.scope = notes.scope AND note_id = notes.id AND kind = ?)"
)
_HELD = "scope = ? AND state = 'running' AND worker IN ?"
# An item is as far along as the least advanced work on it.
_STATES = ("done", "waiting", "running", "failed")


@dataclass(frozen=True, slots=True)
class Item:
    """`position` is the scope's clock when it was queued."""

    kind: str
    id: str
    position: int


@dataclass(frozen=True, slots=True)
class Wanted:
    """What a worker takes on. `sizes` maps its kinds of work to the most items that one request can hold.

    With no `failed_before`, a failure is due after a wait that grows, and only a few times.
    """

    sizes: Mapping[str, int]
    failed_before: int | None
    only_id: str | None = None


def clock() -> int:
    return time.time_ns() // 1000


def put(transaction: Transaction, kind: str, positions: Mapping[str, int], state: str = "waiting") -> None:
    """Queue one kind of work on items, by id. A claim on it is void from now on."""
    moment = clock()
    transaction.run_many(
        "INSERT INTO enrichments (scope, note_id, kind, state, place, changed) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (scope, note_id, kind) DO UPDATE SET state = excluded.state, place = excluded.place, "
        "changed = excluded.changed, worker = NULL, failures = 0, error = NULL, error_sources = NULL",
        ((transaction.scope, item_id, kind, state, position, moment) for item_id, position in positions.items()),
    )


def put_unqueued(transaction: Transaction, kind: str, label: int | None = None) -> None:
    """Queue this kind of work on every searchable note that has never had it, or on those with a label."""
    labelled = "" if label is None else " AND seq IN (SELECT seq FROM labels WHERE scope = ? AND label = ?)"
    transaction.run(
        "INSERT INTO enrichments (scope, note_id, kind, state, place, changed) "
        f"SELECT scope, id, ?, 'waiting', seq, ? {_UNQUEUED}{labelled}",
        kind,
        clock(),
        transaction.scope,
        kind,
        *(() if label is None else (transaction.scope, label)),
    )


def retry_failures(transaction: Transaction) -> None:
    sql = "UPDATE enrichments SET state = 'waiting', failures = 0, error = NULL, error_sources = NULL"
    transaction.run(f"{sql} WHERE scope = ? AND state = 'failed'", transaction.scope)


def has(transaction: Transaction, kind: str, item_id: str) -> bool:
    sql = "SELECT 1 FROM enrichments WHERE scope = ? AND note_id = ? AND kind = ?"
    return bool(transaction.value(sql, transaction.scope, item_id, kind))


def remove(transaction: Transaction, item_id: str) -> None:
    """Drop all work on an item that is being deleted, and the errors that quote it."""
    scope = transaction.scope
    sql = "DELETE FROM enrichments WHERE scope = ? AND note_id = ? RETURNING error"
    transaction.erase(*transaction.column(sql, scope, item_id))
    sql = "SELECT note_id, kind, error, error_sources FROM enrichments WHERE scope = ? AND state = 'failed'"
    for failed_id, kind, error, sources in transaction.rows(sql, scope):
        if to_json(item_id) in (sources or ""):
            transaction.erase(error)
            transaction.run(
                "UPDATE enrichments SET error = ?, error_sources = NULL WHERE scope = ? AND note_id = ? AND kind = ?",
                WITHHELD_ERROR,
                scope,
                failed_id,
                kind,
            )


def next_due(transaction: Transaction, wanted: Wanted, *, lock: bool = False) -> list[Item]:
    """The items for the next request: new work first, then lapsed leases, then failures.

    Only new work shares a request, so that an item that makes the model fail does not keep failing others.
    """
    failed: tuple[object, ...] = ("state = 'failed' AND changed < ? ORDER BY changed", wanted.failed_before)
    if wanted.failed_before is None:
        patient = "state = 'failed' AND failures < ? AND changed + failures * failures * ? < ? ORDER BY changed"
        failed = (patient, _MAX_UNATTENDED_FAILURES, 60 * _MICROS, clock())
    lapsed = ("state = 'running' AND changed < ? ORDER BY place", clock() - LEASE_SECONDS * _MICROS)
    waiting = ("state = 'waiting' ORDER BY place",)
    one_item, item_ids = ("note_id = ? AND ", [wanted.only_id]) if wanted.only_id else ("", [])

    def select(kinds: list[str], most: int, condition: object, *arguments: object) -> list[Item]:
        sql = f"SELECT kind, note_id, place FROM enrichments WHERE scope = ? AND kind IN ? AND {one_item}{condition}"
        sql += " LIMIT ?" + transaction.skip_locked * lock
        return [Item(*row) for row in transaction.rows(sql, transaction.scope, kinds, *item_ids, *arguments, most)]

    kinds = list(wanted.sizes)
    if first := select(kinds, 1, *waiting):
        size = wanted.sizes[first[0].kind]
        return first if size == 1 else select([first[0].kind], size, *waiting)
    return select(kinds, 1, *lapsed) or select(kinds, 1, *failed)


def claim(transaction: Transaction, worker: str, wanted: Wanted) -> list[Item]:
    """`worker` must be new for each claim: it is how a result proves that it is still wanted."""
    items = next_due(transaction, wanted, lock=True)
    transaction.run_many(
        "UPDATE enrichments SET state = 'running', changed = ?, worker = ?, error = NULL, error_sources = NULL "
        "WHERE scope = ? AND note_id = ? AND kind = ?",
        ((clock(), worker, transaction.scope, item.id, item.kind) for item in items),
    )
    return items


def workers(transaction: Transaction) -> list[str]:
    sql = "SELECT worker FROM enrichments WHERE scope = ? AND state = 'running' AND worker IS NOT NULL"
    return transaction.column(sql, transaction.scope)


def renew(transaction: Transaction, holders: list[str]) -> int:
    """Extend these workers' leases, and return how many items they still hold."""
    return transaction.run(f"UPDATE enrichments SET changed = ? WHERE {_HELD}", clock(), transaction.scope, holders)


def release(transaction: Transaction, holders: list[str], *, but: Sequence[str] = ()) -> None:
    sql = f"UPDATE enrichments SET state = 'waiting', worker = NULL WHERE {_HELD} AND NOT (note_id IN ?)"
    transaction.run(sql, transaction.scope, holders, list(but))


def drop(transaction: Transaction, worker: str) -> None:
    transaction.run(f"DELETE FROM enrichments WHERE {_HELD}", transaction.scope, [worker])


def finish(transaction: Transaction, worker: str) -> None:
    sql = f"UPDATE enrichments SET state = 'done', changed = ?, worker = NULL, failures = 0 WHERE {_HELD}"
    transaction.run(sql, clock(), transaction.scope, [worker])


def fail(transaction: Transaction, worker: str, error: str, sources: Sequence[str], *, outage: bool) -> None:
    """An outage is not the items' fault, so it does not count towards giving up on them."""
    transaction.run(
        "UPDATE enrichments SET state = 'failed', changed = ?, worker = NULL, failures = failures + ?, error = ?, "
        f"error_sources = ? WHERE {_HELD}",
        clock(),
        int(not outage),
        error,
        to_json(list(sources)),
        transaction.scope,
        [worker],
    )


def spend(transaction: Transaction, kind: str, item_id: str, calls: int, input_tokens: int, output_tokens: int) -> None:
    transaction.run(
        "UPDATE enrichments SET calls = calls + ?, input_tokens = input_tokens + ?, output_tokens = output_tokens + ? "
        "WHERE scope = ? AND note_id = ? AND kind = ?",
        calls,
        input_tokens,
        output_tokens,
        transaction.scope,
        item_id,
        kind,
    )


def unfinished(transaction: Transaction) -> int:
    sql = f"SELECT count(DISTINCT note_id) FROM enrichments WHERE scope = ? AND {_UNFINISHED}"
    return int(transaction.value(sql, transaction.scope))


def unfinished_scopes(transaction: Transaction) -> list[str]:
    rows = f"SELECT 1 FROM enrichments WHERE enrichments.scope = scopes.scope AND {_UNFINISHED}"
    return transaction.column(f"SELECT scope FROM scopes WHERE EXISTS ({rows}) ORDER BY scope")


def status(transaction: Transaction) -> QueueStatus:
    scope = transaction.scope
    ranks = " ".join(f"WHEN '{state}' THEN {rank}" for rank, state in enumerate(_STATES))
    items = f"SELECT max(CASE state {ranks} ELSE 0 END) AS worst FROM enrichments WHERE scope = ? GROUP BY note_id"
    rows = transaction.rows(f"SELECT worst, count(*) FROM ({items}) AS items GROUP BY worst", scope)
    counts = {_STATES[rank]: count for rank, count in rows}
    sums = "SELECT sum(calls), sum(input_tokens), sum(output_tokens) FROM enrichments WHERE scope = ?"
    calls, input_tokens, output_tokens = (int(total or 0) for total in transaction.rows(sums, scope)[0])
    failures = (
        "SELECT note_id, error FROM enrichments WHERE scope = ? AND state = 'failed' ORDER BY changed DESC LIMIT ?"
    )
    hopeless = "SELECT count(DISTINCT note_id) FROM enrichments WHERE scope = ? AND state = 'failed' AND failures >= ?"
    return QueueStatus(
        waiting=counts.get("waiting", 0),
        running=counts.get("running", 0),
        failed=counts.get("failed", 0),
        done=counts.get("done", 0),
        unqueued=transaction.value(f"SELECT count(*) {_UNQUEUED}", scope, ENRICH),
        calls=calls,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        errors=dict(transaction.rows(failures, scope, _MAX_ERRORS)),
        given_up=transaction.value(hopeless, scope, _MAX_UNATTENDED_FAILURES),
    )
