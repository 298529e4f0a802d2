"""Everything in a scope, as rows of JSON values."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from casenote.files import plain_tables
from casenote.files.case_rows import all_cases, case_row
from casenote.records.notes import KINDS
from casenote.store import links, notes, revisions
from casenote.store.database import Database, Transaction
from casenote.store.migrations import FORMAT
from casenote.store.notes import StoredNote
from casenote.store.values import from_micros

_NOTES_PER_READ = 1_000


def export_rows(database: Database, scopes: list[str], *, with_tokens: bool) -> Iterator[dict[str, Any]]:
    """Each scope is read as one consistent state."""
    yield {"type": "export", "format": FORMAT}
    for scope in scopes:
        with database.read(scope) as transaction:
            for row_type, fields in _scope_rows(transaction):
                if with_tokens or row_type != "token":
                    yield {"type": row_type, "scope": scope, **fields}


def _scope_rows(transaction: Transaction) -> Iterator[tuple[str, dict[str, Any]]]:
    for note in _all_notes(transaction):
        yield "note", _note_row(note)
    for case in all_cases(transaction):
        yield "case", case_row(case)
    for source, link in links.of_scope(transaction):
        fields = {"target": link.target, "kind": link.kind, "reason": link.reason, "strength": link.strength}
        yield "link", {"source": source, **fields}
    for revision in revisions.of_scope(transaction):
        row = asdict(revision)
        row["shelf"] = row.pop("corpus").name.lower()
        yield "revision", row
    for row_type in plain_tables.tables_by_type():
        for row in plain_tables.export_rows(transaction, row_type):
            yield row_type, row


def _all_notes(transaction: Transaction) -> Iterator[StoredNote]:
    seq = 0
    while batch := notes.after(transaction, seq, _NOTES_PER_READ):
        yield from batch
        seq = batch[-1].seq


def _note_row(note: StoredNote) -> dict[str, Any]:
    values = note.fields.to_json()
    return {
        "id": note.id,
        **{name: values.get(name, kind.blank) for name, kind in KINDS.items()},
        "retrieval_count": note.retrieval_count,
        "last_accessed": note.last_accessed and from_micros(note.last_accessed).isoformat(),
        "created": from_micros(note.created).isoformat(),
    }
