"""Queries for tidying, and for withdrawing what came from a deleted note."""

from collections.abc import Iterable

from casenote.records.notes import SUPERSEDES
from casenote.store import revisions
from casenote.store.database import Transaction
from casenote.store.index import Selection
from casenote.store.links import SIMILAR
from casenote.store.notes import StoredNote

SUMMARIZES = "summarizes"
SUMMARY_SOURCE = "casenote tidy"

_NOT_REJECTED = (
    "NOT EXISTS (SELECT 1 FROM rejections WHERE rejections.scope = notes.scope AND item_id = notes.id AND kind = ?)"
)


def is_summary(note: StoredNote) -> bool:
    return note.fields.get("source") == SUMMARY_SOURCE


def stored_before(scope: str, tick: int) -> Selection:
    return Selection("SELECT seq FROM notes WHERE scope = ? AND seq < ?", (scope, tick))


def reject(transaction: Transaction, kind: str, item_ids: Iterable[str]) -> None:
    for item_id in item_ids:
        transaction.insert("rejections", {"item_id": item_id, "kind": kind}, if_new=True)


def rejected(transaction: Transaction, kind: str) -> set[str]:
    return set(
        transaction.column("SELECT item_id FROM rejections WHERE scope = ? AND kind = ?", transaction.scope, kind)
    )


def forget_rejections(transaction: Transaction, item_id: str) -> None:
    transaction.run("DELETE FROM rejections WHERE scope = ? AND item_id = ?", transaction.scope, item_id)


def drop_source(transaction: Transaction, revision: revisions.StoredRevision, note_id: str) -> None:
    revision.sources.remove(note_id)
    revisions.update(transaction, revision)
    sql = "DELETE FROM revision_sources WHERE scope = ? AND note_id = ? AND revision_id = ?"
    transaction.run(sql, transaction.scope, note_id, revision.id)


def retired_ids(transaction: Transaction) -> set[str]:
    return set(transaction.column("SELECT id FROM notes WHERE scope = ? AND retired = 1", transaction.scope))


def outdated_or_summarized(transaction: Transaction) -> dict[str, set[str]]:
    """The ids that links of each of these two kinds point at."""
    found: dict[str, set[str]] = {SUPERSEDES: set(), SUMMARIZES: set()}
    sql = "SELECT kind, target FROM links WHERE scope = ? AND kind IN ?"
    for kind, target in transaction.rows(sql, transaction.scope, list(found)):
        found[kind].add(target)
    return found


def similar_pairs(transaction: Transaction, least: float) -> list[tuple[str, str]]:
    """The closest first."""
    sql = "SELECT strength, source, target FROM links WHERE scope = ? AND kind = ? AND strength >= ?"
    rows = transaction.rows(sql, transaction.scope, SIMILAR, least)
    return [(source, target) for _, source, target in sorted(rows, reverse=True)]


def expiring(transaction: Transaction) -> list[tuple[str, str]]:
    """The id and fields, as JSON, of searchable notes that may have an expiry."""
    sql = f"SELECT id, fields FROM notes WHERE scope = ? AND retired = 0 AND fields LIKE ? AND {_NOT_REJECTED} ORDER BY seq"
    return transaction.rows(sql, transaction.scope, '%"expires":%', "retire")


def unused_since(transaction: Transaction, micros: int, most: int) -> list[str]:
    """Searchable notes that were neither added nor served since then."""
    return transaction.column(
        "SELECT id FROM notes WHERE scope = ? AND retired = 0 AND created < ? AND coalesce(last_accessed, 0) < ? "
        f"AND {_NOT_REJECTED} ORDER BY seq LIMIT ?",
        transaction.scope,
        micros,
        micros,
        "retire",
        most,
    )
