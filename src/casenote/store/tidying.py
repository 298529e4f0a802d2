"""What tidy reads to find its proposals, and the proposals that were rejected."""

import json
from collections.abc import Iterable
from datetime import datetime

from casenote.records.notes import SUPERSEDES
from casenote.records.upkeep import ProposalKind
from casenote.store.database import Transaction
from casenote.store.labels import field_label
from casenote.store.links import SIMILAR
from casenote.store.notes import StoredNote

SUMMARIZES = "summarizes"
SUMMARY_SOURCE = "casenote tidy"

_PROPOSAL_ID = "coalesce(proposal, kind || ':' || item_id)"  # Format 6 did not keep it.
_RETIRABLE = (
    "scope = ? AND retired = 0 AND NOT EXISTS "
    "(SELECT 1 FROM rejections WHERE rejections.scope = notes.scope AND item_id = notes.id AND kind = 'retire')"
)


def is_summary(note: StoredNote) -> bool:
    return note.fields.source == SUMMARY_SOURCE


def reject(transaction: Transaction, kind: str, item_ids: Iterable[str], proposal_id: str) -> None:
    for item_id in item_ids:
        transaction.insert("rejections", {"item_id": item_id, "kind": kind, "proposal": proposal_id}, if_new=True)


def rejected(transaction: Transaction, kind: str) -> set[str]:
    return set(
        transaction.column("SELECT item_id FROM rejections WHERE scope = ? AND kind = ?", transaction.scope, kind)
    )


def rejections(transaction: Transaction) -> dict[str, tuple[ProposalKind, list[str]]]:
    """The kind and the items of each rejected proposal, by its id."""
    found: dict[str, tuple[ProposalKind, list[str]]] = {}
    sql = f"SELECT {_PROPOSAL_ID}, kind, item_id FROM rejections WHERE scope = ? ORDER BY 1, 3"
    for proposal_id, kind, item_id in transaction.rows(sql, transaction.scope):
        found.setdefault(proposal_id, (kind, []))[1].append(item_id)
    return found


def take_back(transaction: Transaction, proposal_id: str) -> bool:
    sql = f"DELETE FROM rejections WHERE scope = ? AND {_PROPOSAL_ID} = ?"
    return transaction.run(sql, transaction.scope, proposal_id) > 0


def forget_rejections(transaction: Transaction, item_id: str) -> None:
    transaction.run("DELETE FROM rejections WHERE scope = ? AND item_id = ?", transaction.scope, item_id)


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


def expiries(transaction: Transaction) -> dict[str, datetime]:
    """By id, of the searchable notes that have one."""
    sql = f"SELECT id, fields FROM notes WHERE {_RETIRABLE} AND fields LIKE ? ORDER BY seq"
    rows = transaction.rows(sql, transaction.scope, '%"expires":%')
    written = {note_id: json.loads(fields).get("expires") for note_id, fields in rows}
    return {note_id: datetime.fromisoformat(expires) for note_id, expires in written.items() if expires}


def unused_since(transaction: Transaction, micros: int, most: int) -> list[str]:
    """Searchable notes that were neither added nor served since then. A pinned one is always in use."""
    unpinned = "seq NOT IN (SELECT seq FROM labels WHERE scope = ? AND label = ?)"
    unused = f"created < ? AND coalesce(last_accessed, 0) < ? AND {unpinned}"
    sql = f"SELECT id FROM notes WHERE {_RETIRABLE} AND {unused} ORDER BY seq LIMIT ?"
    return transaction.column(
        sql, transaction.scope, micros, micros, transaction.scope, field_label("pinned", True), most
    )
