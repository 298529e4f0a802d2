"""How each table with a scope is exported, imported, erased and checked. A new stored record is declared here."""

from dataclasses import dataclass, field

from casenote.store.database import Transaction
from casenote.store.migrations import scoped_tables


@dataclass(frozen=True, slots=True)
class Table:
    """By default a table is exported and imported row for row, and erased with its scope.

    `copied=False` is for an index that is rebuilt on import, or a table with an export row of its own.
    `note_id` or `note_seq` names the column that ties a row to a note. Such a row is erased with its note, and
    `doctor` reports one without. Seqs change on import, so a table that holds them cannot be copied.
    """

    copied: bool = True
    note_id: str | None = None
    note_seq: str | None = None
    outlives_scope: bool = False
    large_by: str | None = None  # the key of rows so large that an export reads them one at a time
    defaults: dict[str, object] = field(default_factory=dict)  # for columns that older exports lack


_DECLARED = {
    "scopes": Table(copied=False),
    "notes": Table(copied=False),
    "labels": Table(copied=False, note_seq="seq"),
    "ordered_labels": Table(copied=False, note_seq="seq"),
    "upgrades": Table(copied=False),
    "links": Table(copied=False),
    "statements": Table(copied=False, note_seq="seq"),
    "statement_keys": Table(copied=False),
    "statement_pairs": Table(copied=False),
    "dismissals": Table(note_id="note_id"),
    "revisions": Table(copied=False),
    "revision_sources": Table(copied=False),
    "passages": Table(copied=False),
    "passage_words": Table(copied=False),
    "passage_changes": Table(copied=False),
    "passage_packs": Table(copied=False),
    "enrichments": Table(defaults={"kind": "enrich"}),
    "rejections": Table(defaults={"proposal": None}),
    "images": Table(large_by="id"),
    "image_uses": Table(note_id="note_id"),
    "cases": Table(copied=False),
    "recalls": Table(defaults={"advised": None, "repeated": None}),
    "snapshots": Table(note_id="note"),
    "items": Table(note_id="note"),
    "requests": Table(copied=False),
    # A store with no token is served without one, so deleting a scope's data must not revoke them.
    "tokens": Table(outlives_scope=True, defaults={"prefix": None}),
}


def declared() -> dict[str, Table]:
    return {name: _DECLARED.get(name, Table()) for name in scoped_tables()}


def stray_conditions() -> dict[str, str]:
    """For each table that is tied to notes, the SQL condition of a row whose note is gone."""
    return {
        name: f"{name}.{column} IS NOT NULL AND "
        f"NOT EXISTS (SELECT 1 FROM notes WHERE notes.scope = {name}.scope AND notes.{key} = {name}.{column})"
        for name, table in declared().items()
        for key, column in (("id", table.note_id), ("seq", table.note_seq))
        if column
    }


def erase_of_note(transaction: Transaction, note_id: str, seq: int) -> None:
    for name, table in declared().items():
        if column := table.note_id or table.note_seq:
            erase(transaction, name, f"{column} = ?", note_id if table.note_id else seq)


def erase(transaction: Transaction, name: str, condition: str = "1 = 1", *values: object) -> None:
    """Delete a table's rows in this scope, and clear their text from the file."""
    if transaction.run(f"DELETE FROM {name} WHERE scope = ? AND ({condition})", transaction.scope, *values):
        transaction.erased = True
