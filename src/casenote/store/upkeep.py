"""Queries for tidying, and for withdrawing what came from a deleted note."""

from collections.abc import Iterable

from casenote.records.notes import SUPERSEDES, Link
from casenote.store import revisions
from casenote.store.database import Transaction
from casenote.store.index import Selection
from casenote.store.links import SIMILAR
from casenote.store.notes import StoredNote
from casenote.store.passages import Corpus

SUMMARIZES = "summarizes"
SUMMARY_SOURCE = "casenote tidy"

_RETIRABLE = (
    "scope = ? AND retired = 0 AND NOT EXISTS "
    "(SELECT 1 FROM rejections WHERE rejections.scope = notes.scope AND item_id = notes.id AND kind = 'retire')"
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


def revisions_of_link(transaction: Transaction, source: str, target: str, kind: str) -> list[revisions.StoredRevision]:
    """Those that made or changed a link, oldest first."""
    return [
        revision
        for revision in revisions.of_item(transaction, Corpus.NOTES, source)
        if (made := revision.changes.get("link", [None, None])[1]) and (made["target"], made["kind"]) == (target, kind)
    ]


def is_a_models_link(transaction: Transaction, note_id: str, link: Link) -> bool:
    source, target = (link.target, note_id) if link.incoming else (note_id, link.target)
    made = revisions_of_link(transaction, source, target, link.kind)
    return bool(made) and made[-1].action == "evolve"


def retired_or_outdated(transaction: Transaction) -> set[str]:
    retired = "SELECT id FROM notes WHERE scope = ? AND retired = 1"
    sql = f"{retired} UNION SELECT target FROM links WHERE scope = ? AND kind = ?"
    return set(transaction.column(sql, transaction.scope, transaction.scope, SUPERSEDES))


def summaries_and_their_sources(transaction: Transaction) -> set[str]:
    sql = "SELECT source, target FROM links WHERE scope = ? AND kind = ?"
    return {end for ends in transaction.rows(sql, transaction.scope, SUMMARIZES) for end in ends}


def latest_ids(transaction: Transaction, most: int) -> dict[int, str]:
    """Searchable notes by seq, the last added first."""
    sql = "SELECT seq, id FROM notes WHERE scope = ? AND retired = 0 ORDER BY seq DESC LIMIT ?"
    return dict(transaction.rows(sql, transaction.scope, most))


def similar_pairs(transaction: Transaction, least: float) -> list[tuple[str, str]]:
    """The closest first."""
    sql = "SELECT strength, source, target FROM links WHERE scope = ? AND kind = ? AND strength >= ?"
    rows = transaction.rows(sql, transaction.scope, SIMILAR, least)
    return [(source, target) for _, source, target in sorted(rows, reverse=True)]


def expiring(transaction: Transaction) -> list[tuple[str, str]]:
    """The id and fields, as JSON, of searchable notes that may have an expiry."""
    sql = f"SELECT id, fields FROM notes WHERE {_RETIRABLE} AND fields LIKE ? ORDER BY seq"
    return transaction.rows(sql, transaction.scope, '%"expires":%')


def unused_since(transaction: Transaction, micros: int, most: int) -> list[str]:
    """Searchable notes that were neither added nor served since then."""
    unused = "created < ? AND coalesce(last_accessed, 0) < ?"
    sql = f"SELECT id FROM notes WHERE {_RETIRABLE} AND {unused} ORDER BY seq LIMIT ?"
    return transaction.column(sql, transaction.scope, micros, micros, most)
