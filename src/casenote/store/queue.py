"""The durable queue of notes that wait for a model."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from casenote.records.upkeep import QueueStatus
from casenote.store.database import Transaction
from casenote.store.values import to_json

LEASE_SECONDS = 60
WITHHELD_ERROR = "the model failed; its error quoted a note that has since been deleted or changed"

_MICROS = 1_000_000
_MAX_ERRORS = 100
_MAX_UNATTENDED_FAILURES = 5
_UNFINISHED = "state IN ('waiting', 'running', 'failed')"
_UNQUEUED = (
    "FROM notes WHERE scope = ? AND retired = 0 AND NOT EXISTS "
    "(SELECT 1 FROM enrichments WHERE enrichments.scope = notes.scope AND note_id = notes.id)"
)


@dataclass(frozen=True, slots=True)
class Claim:
    note_id: str
    position: int
    worker: str


def clock() -> int:
    return time.time_ns() // 1000


def put(transaction: Transaction, positions: Mapping[str, int], state: str = "waiting") -> None:
    """Queue notes, by id. A claim on one of them is void from now on."""
    moment = clock()
    transaction.run_many(
        "INSERT INTO enrichments (scope, note_id, state, place, changed) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (scope, note_id) DO UPDATE SET state = excluded.state, place = excluded.place, "
        "changed = excluded.changed, worker = NULL, failures = 0, error = NULL, error_sources = NULL",
        ((transaction.scope, note_id, state, position, moment) for note_id, position in positions.items()),
    )


def put_unqueued(transaction: Transaction) -> None:
    transaction.run(
        "INSERT INTO enrichments (scope, note_id, state, place, changed) "
        f"SELECT scope, id, 'waiting', seq, ? {_UNQUEUED}",
        clock(),
        transaction.scope,
    )


def has(transaction: Transaction, note_id: str) -> bool:
    sql = "SELECT 1 FROM enrichments WHERE scope = ? AND note_id = ?"
    return bool(transaction.value(sql, transaction.scope, note_id))


def remove(transaction: Transaction, note_id: str) -> None:
    sql = "DELETE FROM enrichments WHERE scope = ? AND note_id = ? RETURNING error"
    transaction.erase(*transaction.column(sql, transaction.scope, note_id))


def withhold_errors_quoting(transaction: Transaction, note_id: str) -> None:
    sql = "SELECT note_id, error, error_sources FROM enrichments WHERE scope = ? AND state = 'failed'"
    for failed_id, error, sources in transaction.rows(sql, transaction.scope):
        if to_json(note_id) in (sources or ""):
            transaction.erase(error)
            transaction.run(
                "UPDATE enrichments SET error = ?, error_sources = NULL WHERE scope = ? AND note_id = ?",
                WITHHELD_ERROR,
                transaction.scope,
                failed_id,
            )


def next_due(
    transaction: Transaction, failed_before: int | None, only: str | None = None, *, lock: bool = False
) -> tuple[str, int] | None:
    """The id and place of the next note to work on: new work first, then lapsed leases, then failures.

    With no `failed_before`, a failure is due after a wait that grows, and only a few times.
    """
    failed: tuple[object, ...] = ("state = 'failed' AND changed < ? ORDER BY changed", failed_before)
    if failed_before is None:
        patient = "state = 'failed' AND failures < ? AND changed + failures * failures * ? < ? ORDER BY changed"
        failed = (patient, _MAX_UNATTENDED_FAILURES, 60 * _MICROS, clock())
    lapsed = ("state = 'running' AND changed < ? ORDER BY place", clock() - LEASE_SECONDS * _MICROS)
    one_note, note_ids = ("note_id = ? AND ", [only]) if only else ("", [])
    for condition, *arguments in (("state = 'waiting' ORDER BY place",), lapsed, failed):
        sql = f"SELECT note_id, place FROM enrichments WHERE scope = ? AND {one_note}{condition} LIMIT 1"
        if rows := transaction.rows(sql + transaction.skip_locked * lock, transaction.scope, *note_ids, *arguments):
            return rows[0][0], rows[0][1]
    return None


def claim(transaction: Transaction, worker: str, failed_before: int | None, only: str | None) -> Claim | None:
    """`worker` must be new for each claim: it is how a result proves that it is still wanted."""
    due = next_due(transaction, failed_before, only, lock=True)
    if due is None:
        return None
    transaction.run(
        "UPDATE enrichments SET state = 'running', changed = ?, worker = ?, error = NULL, error_sources = NULL "
        "WHERE scope = ? AND note_id = ?",
        clock(),
        worker,
        transaction.scope,
        due[0],
    )
    return Claim(*due, worker)


def workers(transaction: Transaction) -> list[str]:
    sql = "SELECT worker FROM enrichments WHERE scope = ? AND state = 'running' AND worker IS NOT NULL"
    return transaction.column(sql, transaction.scope)


def renew(transaction: Transaction, postings: list[str]) -> int:
    """Extend these workers' leases, and return how many of them still hold one."""
    sql = "UPDATE enrichments SET changed = ? WHERE scope = ? AND state = 'running' AND worker IN ?"
    return transaction.run(sql, clock(), transaction.scope, postings)


def release(transaction: Transaction, postings: list[str]) -> None:
    transaction.run(
        "UPDATE enrichments SET state = 'waiting', worker = NULL WHERE scope = ? AND state = 'running' AND worker IN ?",
        transaction.scope,
        postings,
    )


def finish(transaction: Transaction, held: Claim) -> None:
    put(transaction, {held.note_id: held.position}, "done")


def fail(transaction: Transaction, held: Claim, error: str, sources: Sequence[str], *, outage: bool) -> None:
    """An outage is not the note's fault, so it does not count towards giving up on the note."""
    transaction.run(
        "UPDATE enrichments SET state = 'failed', changed = ?, worker = NULL, failures = failures + ?, error = ?, "
        "error_sources = ? WHERE scope = ? AND note_id = ?",
        clock(),
        int(not outage),
        error,
        to_json(list(sources)),
        transaction.scope,
        held.note_id,
    )


def spend(transaction: Transaction, note_id: str, calls: int, input_tokens: int, output_tokens: int) -> None:
    transaction.run(
        "UPDATE enrichments SET calls = calls + ?, input_tokens = input_tokens + ?, output_tokens = output_tokens + ? "
        "WHERE scope = ? AND note_id = ?",
        calls,
        input_tokens,
        output_tokens,
        transaction.scope,
        note_id,
    )


def unfinished(transaction: Transaction) -> int:
    return int(
        transaction.value(f"SELECT count(*) FROM enrichments WHERE scope = ? AND {_UNFINISHED}", transaction.scope)
    )


def unfinished_scopes(transaction: Transaction) -> list[str]:
    rows = f"SELECT 1 FROM enrichments WHERE enrichments.scope = scopes.scope AND {_UNFINISHED}"
    return transaction.column(f"SELECT scope FROM scopes WHERE EXISTS ({rows}) ORDER BY scope")


def status(transaction: Transaction) -> QueueStatus:
    scope = transaction.scope
    counts = dict(transaction.rows("SELECT state, count(*) FROM enrichments WHERE scope = ? GROUP BY state", scope))
    sums = "SELECT sum(calls), sum(input_tokens), sum(output_tokens) FROM enrichments WHERE scope = ?"
    calls, input_tokens, output_tokens = (int(total or 0) for total in transaction.rows(sums, scope)[0])
    failures = (
        "SELECT note_id, error FROM enrichments WHERE scope = ? AND state = 'failed' ORDER BY changed DESC LIMIT ?"
    )
    return QueueStatus(
        waiting=counts.get("waiting", 0),
        running=counts.get("running", 0),
        failed=counts.get("failed", 0),
        done=counts.get("done", 0),
        unqueued=transaction.value(f"SELECT count(*) {_UNQUEUED}", scope),
        calls=calls,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        errors=dict(transaction.rows(failures, scope, _MAX_ERRORS)),
    )
