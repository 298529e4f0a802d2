"""Rows of the notes table."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from casenote.errors import NotFoundError
from casenote.records.notes import KINDS, ROLES, SUPERSEDES, Link, Note, NoteFields
from casenote.store import blocks, links, tables
from casenote.store.database import Transaction
from casenote.store.labels import field_label
from casenote.store.selection import Lookup, Selection
from casenote.store.values import from_micros, to_json, to_micros

_AUTHORS_AMONG = 5_000
_SELECT = "SELECT seq, id, created, retrieval_count, last_accessed, fields, text FROM notes WHERE scope = ?"


@dataclass(slots=True)
class StoredNote:
    seq: int
    id: str
    fields: NoteFields
    created: int
    retrieval_count: int = 0
    last_accessed: int | None = None

    @property
    def text(self) -> str:
        return self.fields.text

    @property
    def time(self) -> datetime:
        return self.fields.time


def insert(transaction: Transaction, notes: Sequence[StoredNote]) -> None:
    transaction.run_many(
        "INSERT INTO notes (time, retired, fields, text, scope, seq, id, created, retrieval_count, last_accessed) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (
                *_columns(note),
                transaction.scope,
                note.seq,
                note.id,
                note.created,
                note.retrieval_count,
                note.last_accessed,
            )
            for note in notes
        ),
    )


def update(transaction: Transaction, note: StoredNote) -> None:
    transaction.run(
        "UPDATE notes SET time = ?, retired = ?, fields = ?, text = ? WHERE scope = ? AND seq = ?",
        *_columns(note),
        transaction.scope,
        note.seq,
    )


def delete(transaction: Transaction, seq: int) -> None:
    tables.erase(transaction, "notes", "seq = ?", seq)


def add_retrievals(transaction: Transaction, retrievals: Mapping[str, tuple[int, int]]) -> None:
    """`retrievals` maps an id to how often it was served, and when last."""
    transaction.run_many(
        "UPDATE notes SET retrieval_count = retrieval_count + ?, last_accessed = ? WHERE scope = ? AND id = ?",
        ((count, last, transaction.scope, note_id) for note_id, (count, last) in retrievals.items()),
    )


def get(transaction: Transaction, note_id: str) -> StoredNote:
    if found := by_id(transaction, [note_id]):
        return found[note_id]
    raise NotFoundError(f"no note has the id {note_id!r} in scope {transaction.scope!r}")


def by_id(transaction: Transaction, ids: list[str]) -> dict[str, StoredNote]:
    return {note.id: note for note in _select(transaction, "AND id IN ?", ids)}


def by_seq(transaction: Transaction, seqs: list[int]) -> dict[int, StoredNote]:
    return {note.seq: note for note in _select(transaction, "AND seq IN ?", seqs)}


def ids_of(transaction: Transaction, seqs: list[int]) -> dict[int, str]:
    return dict(transaction.rows("SELECT seq, id FROM notes WHERE scope = ? AND seq IN ?", transaction.scope, seqs))


def seqs_of(transaction: Transaction, ids: list[str]) -> dict[str, int]:
    return dict(transaction.rows("SELECT id, seq FROM notes WHERE scope = ? AND id IN ?", transaction.scope, ids))


def after(transaction: Transaction, seq: int, limit: int) -> list[StoredNote]:
    """The next notes in the order they were added, retired ones included."""
    return _select(transaction, "AND seq > ? ORDER BY seq LIMIT ?", seq, limit)


def stored_before(scope: str, tick: int) -> Selection:
    return Selection(scope, Lookup("SELECT seq FROM notes WHERE scope = ? AND seq < ?", (scope, tick)))


def page(transaction: Transaction, selection: Selection, limit: int, offset: int) -> list[StoredNote]:
    """Selected notes, the last added first."""
    sql, arguments = selection.query(transaction)
    seqs = transaction.column(f"{sql} ORDER BY seq DESC LIMIT ? OFFSET ?", *arguments, limit, offset)
    found = by_seq(transaction, seqs)
    return [found[seq] for seq in seqs]


def beside(transaction: Transaction, note: StoredNote, steps: int) -> list[StoredNote]:
    """The turns after a note, or with negative `steps` before it, the nearest first.

    Turns that have no thread count as one conversation.
    """
    if thread := note.fields.thread:
        wanted, unthreaded = [field_label("thread", thread)], []
    else:
        wanted, unthreaded = [field_label("role", role) for role in ROLES if note.fields.role], ['%"thread":%']
    side, order = ("<", "DESC") if steps < 0 else (">", "ASC")
    condition = (
        "AND retired = 0 AND seq IN (SELECT seq FROM labels WHERE scope = ? AND label IN ?) "
        f"AND (time, seq) {side} (?, ?) {'AND fields NOT LIKE ?' * len(unthreaded)} "
        f"ORDER BY time {order}, seq {order} LIMIT ?"
    )
    place = (to_micros(note.time), note.seq)
    return _select(transaction, condition, transaction.scope, wanted, *place, *unthreaded, abs(steps))


def authors(transaction: Transaction) -> list[str]:
    """Of the latest notes, the most frequent first."""
    sql = "SELECT fields FROM notes WHERE scope = ? AND retired = 0 ORDER BY seq DESC LIMIT ?"
    found = (json.loads(fields).get("author") for fields in transaction.column(sql, transaction.scope, _AUTHORS_AMONG))
    return [author for author, _ in Counter(filter(None, found)).most_common()]


def count(transaction: Transaction, selection: Selection) -> int:
    sql, arguments = selection.query(transaction)
    return int(transaction.value(f"SELECT count(*) FROM ({sql}) AS selected", *arguments))


def records(transaction: Transaction, notes: Sequence[StoredNote]) -> list[Note]:
    linked = links.of_notes(transaction, [note.id for note in notes])
    blocked = blocks.blocked_among(transaction, [note.id for note in notes])
    return [record(note, linked[note.id], blocked=note.id in blocked) for note in notes]


def record(note: StoredNote, note_links: Sequence[Link], *, blocked: bool = False) -> Note:
    fields, derived = note.fields, note.fields.derived
    values = {name: getattr(fields, name) for name in KINDS}
    values.update(
        keywords=fields.keywords or derived.keywords,
        context=fields.context or derived.context,
        tags=fields.tags or derived.tags,
    )
    return Note(
        id=note.id,
        links=tuple(note_links),
        superseded_by=successor(note_links),
        retrieval_count=note.retrieval_count,
        last_accessed=None if note.last_accessed is None else from_micros(note.last_accessed),
        created=from_micros(note.created),
        blocked=blocked,
        **values,
    )


def successor(note_links: Sequence[Link]) -> str | None:
    """The id of the note that supersedes the one with these links."""
    return next((link.target for link in note_links if link.incoming and link.kind == SUPERSEDES), None)


def _columns(note: StoredNote) -> tuple[int, int, str, str]:
    others = {name: value for name, value in note.fields.to_json().items() if name != "text"}
    return to_micros(note.time), int(note.fields.retired), to_json(others), note.text


def _select(transaction: Transaction, condition: str, *arguments: object) -> list[StoredNote]:
    rows = transaction.rows(f"{_SELECT} {condition}", transaction.scope, *arguments)
    return [
        StoredNote(seq, note_id, NoteFields.from_json({"text": text, **json.loads(fields)}), *bookkeeping)
        for seq, note_id, *bookkeeping, fields, text in rows
    ]
