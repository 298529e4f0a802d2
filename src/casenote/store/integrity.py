"""Find, and clear away, rows that disagree with each other."""

from casenote.store import embedder_stamp, passages, scopes
from casenote.store.database import WHOLE_STORE, Database, Transaction
from casenote.store.passages import PART_BITS, Shelf

_ON_SHELF = f"shelf = {Shelf.NOTES:d}"
_NO_NOTE = "NOT EXISTS (SELECT 1 FROM notes WHERE notes.scope = {0}.scope AND {1})"
_STRAY_PASSAGE = f"{_ON_SHELF} AND " + _NO_NOTE.format(
    "passages", f"notes.seq = passages.id >> {PART_BITS} AND retired = 0"
)
# Rows that belong to nothing, by table.
_STRAYS = {
    "labels": _NO_NOTE.format("labels", "notes.seq = labels.seq"),
    "links": " OR ".join(_NO_NOTE.format("links", f"notes.id = links.{end}") for end in ("source", "target")),
    "revisions": f"{_ON_SHELF} AND " + _NO_NOTE.format("revisions", "notes.id = revisions.item_id"),
}
_UNINDEXED = (
    f"retired = 0 AND NOT EXISTS (SELECT 1 FROM passages WHERE passages.scope = notes.scope AND {_ON_SHELF} "
    f"AND passages.id = notes.seq << {PART_BITS})"
)
_UNLABELLED = "NOT EXISTS (SELECT 1 FROM labels WHERE labels.scope = notes.scope AND labels.seq = notes.seq)"


def check(database: Database) -> list[str]:
    """One line for each fault."""
    faults = database.check()
    for scope in _scopes(database):
        with database.read(scope) as transaction:
            faults += _faults(transaction)
    return faults


def repair(database: Database) -> None:
    """Mend all that needs no embedder. Missing passages and labels come back with a re-embedding."""
    database.rebuild()
    for scope in _scopes(database):
        with database.write(scope) as transaction:
            _remove_strays(transaction)


def _scopes(database: Database) -> list[str]:
    with database.read(WHOLE_STORE) as transaction:
        return scopes.names(transaction)


def _faults(transaction: Transaction) -> list[str]:
    checks = [
        ("notes that search cannot find", "notes", _UNINDEXED),
        ("notes that filters cannot find", "notes", _UNLABELLED),
        ("passages of no note", "passages", _STRAY_PASSAGE),
        *((f"{table} of no note", table, condition) for table, condition in _STRAYS.items()),
    ]
    if (stamp := embedder_stamp.read(transaction)) and stamp.complete:
        checks.append(("vectors of the wrong size", "passages", f"length(vector) <> {stamp.dim:d}"))
    return [
        f"scope {transaction.scope!r} has {fault} ({count:,})"
        for fault, table, condition in checks
        if (
            count := transaction.value(
                f"SELECT count(*) FROM {table} WHERE scope = ? AND ({condition})", transaction.scope
            )
        )
    ]


def _remove_strays(transaction: Transaction) -> None:
    scope = transaction.scope
    ids = transaction.column(f"SELECT id FROM passages WHERE scope = ? AND {_STRAY_PASSAGE}", scope)
    passages.replace(transaction, Shelf.NOTES, {id >> PART_BITS: [] for id in ids})
    for table, condition in _STRAYS.items():
        transaction.run(f"DELETE FROM {table} WHERE scope = ? AND ({condition})", scope)
