"""Links between notes. Each is stored once and seen from both ends."""

from collections import defaultdict
from collections.abc import Iterable

from casenote.records.notes import AUTOMATIC_KINDS, Link
from casenote.store.database import Transaction
from casenote.store.passages import PART_BITS, Corpus

NAME, SIMILAR = AUTOMATIC_KINDS


def put(transaction: Transaction, links: Iterable[tuple[str, Link]]) -> None:
    """Store links, each given with the id of the note that it starts from."""
    transaction.run_many(
        "INSERT INTO links (scope, source, target, kind, reason, strength) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (scope, source, target, kind) "
        "DO UPDATE SET reason = excluded.reason, strength = excluded.strength",
        ((transaction.scope, source, link.target, link.kind, link.reason, link.strength) for source, link in links),
    )


def find(transaction: Transaction, source: str, target: str, kind: str) -> Link | None:
    rows = transaction.rows(
        "SELECT reason, strength FROM links WHERE scope = ? AND source = ? AND target = ? AND kind = ?",
        transaction.scope,
        source,
        target,
        kind,
    )
    return Link(target, kind, *rows[0]) if rows else None


def remove(transaction: Transaction, source: str, target: str, kind: str) -> None:
    transaction.run(
        "DELETE FROM links WHERE scope = ? AND source = ? AND target = ? AND kind = ?",
        transaction.scope,
        source,
        target,
        kind,
    )


def remove_touching(transaction: Transaction, note_id: str) -> list[str]:
    """Remove a note's links in both directions, and return their reasons."""
    sql = "DELETE FROM links WHERE scope = ? AND {} = ? RETURNING reason"
    ends = ("source", "target")
    return [reason for end in ends for reason in transaction.column(sql.format(end), transaction.scope, note_id)]


def vectors_of(transaction: Transaction, ids: list[str]) -> dict[str, bytes]:
    """What nearness is measured by: each searchable note's first vector, as int8."""
    sql = (
        "SELECT notes.id, vector FROM notes CROSS JOIN passages WHERE notes.scope = ? AND notes.id IN ? "
        f"AND passages.scope = notes.scope AND shelf = {Corpus.NOTES:d} AND passages.id = notes.seq << {PART_BITS}"
    )
    return dict(transaction.rows(sql, transaction.scope, ids))


def remove_by_reason(transaction: Transaction, sources: list[str], reason: str) -> None:
    transaction.run(
        "DELETE FROM links WHERE scope = ? AND source IN ? AND kind = ? AND reason = ?",
        transaction.scope,
        sources,
        NAME,
        reason,
    )


def of_notes(transaction: Transaction, ids: list[str]) -> defaultdict[str, list[Link]]:
    """Each note's links, strongest first."""
    rows = transaction.rows(
        "SELECT source, target, kind, reason, strength, 0 FROM links WHERE scope = ? AND source IN ? UNION ALL "
        # Asked plainly, SQLite would walk the scope's links rather than use an index that lacks some columns.
        "SELECT target, source, kind, reason, strength, 1 FROM links WHERE (scope, source, target, kind) IN "
        "(SELECT scope, source, target, kind FROM links WHERE scope = ? AND target IN ?)",
        *(transaction.scope, ids) * 2,
    )
    rows.sort(key=lambda row: (-row[4], row[1], row[2]))
    found: defaultdict[str, list[Link]] = defaultdict(list)
    for note_id, other, kind, reason, strength, incoming in rows:
        found[note_id].append(Link(other, kind, reason, strength, bool(incoming)))
    return found


def of_scope(transaction: Transaction) -> list[tuple[str, Link]]:
    rows = transaction.rows(
        "SELECT source, target, kind, reason, strength FROM links WHERE scope = ? ORDER BY source, target, kind",
        transaction.scope,
    )
    return [(source, Link(*link)) for source, *link in rows]
