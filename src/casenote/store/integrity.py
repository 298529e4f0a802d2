"""Find, and clear away, rows that disagree with each other."""

from casenote.store import embedder_stamp, images, packs, passages, scopes, tables
from casenote.store.database import WHOLE_STORE, Database, Transaction
from casenote.store.passages import PART_BITS, Corpus

# Each corpus's table, and which of its rows are searchable.
_SHELVES = {Corpus.NOTES: ("notes", "retired = 0"), Corpus.CASES: ("cases", "merged_into IS NULL")}
_NO_NOTE = "NOT EXISTS (SELECT 1 FROM notes WHERE notes.scope = {0}.scope AND {1})"
# Rows that belong to nothing, by table.
_STRAYS = tables.stray_conditions() | {
    "links": " OR ".join(_NO_NOTE.format("links", f"notes.id = links.{end}") for end in ("source", "target")),
    "revisions": f"shelf = {Corpus.NOTES:d} AND " + _NO_NOTE.format("revisions", "notes.id = revisions.item_id"),
    "images": images.UNUSED,
}
_NO_ROW = "NOT EXISTS (SELECT 1 FROM {0} AS own WHERE own.scope = {1}.scope AND own.id = {1}.{2})"
# The same for cases. A stray lesson goes first, and its snapshots with it.
_CASE_STRAYS = {
    "lessons": " OR ".join(_NO_ROW.format("cases", "lessons", end) for end in ("failure", "success")),
    "snapshots": " AND ".join(
        ["note IS NULL", *(_NO_ROW.format(own, "snapshots", "source") for own in ("cases", "lessons"))]
    ),
}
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
        *((f"{table} that search cannot find", table, _unindexed(corpus)) for corpus, (table, _) in _SHELVES.items()),
        *((f"passages of no {table[:-1]}", "passages", _stray(corpus)) for corpus, (table, _) in _SHELVES.items()),
        ("notes that filters cannot find", "notes", _UNLABELLED),
        ("images whose picture is missing", "image_uses", images.MISSING),
        *((f"{table} of no note", table, condition) for table, condition in _STRAYS.items()),
        *((f"{table} of no case", table, condition) for table, condition in _CASE_STRAYS.items()),
    ]
    if (stamp := embedder_stamp.read(transaction)) and stamp.complete:
        checks.append(("vectors of the wrong size", "passages", f"length(vector) <> {stamp.dim:d}"))
    counts = {
        fault: transaction.value(f"SELECT count(*) FROM {table} WHERE scope = ? AND ({condition})", transaction.scope)
        for fault, table, condition in checks
    }
    counts["packs that differ from their passages"] = sum(
        len(packs.stale_ids(transaction, corpus)) for corpus in Corpus
    )
    return [f"scope {transaction.scope!r} has {fault} ({count:,})" for fault, count in counts.items() if count]


def _remove_strays(transaction: Transaction) -> None:
    scope = transaction.scope
    for corpus in Corpus:
        ids = transaction.column(f"SELECT id FROM passages WHERE scope = ? AND {_stray(corpus)}", scope)
        passages.replace(transaction, corpus, {id >> PART_BITS: [] for id in ids})
        packs.refresh(transaction, corpus, packs.stale_ids(transaction, corpus))
    for table, condition in (*_STRAYS.items(), *_CASE_STRAYS.items()):
        transaction.run(f"DELETE FROM {table} WHERE scope = ? AND ({condition})", scope)


def _unindexed(corpus: Corpus) -> str:
    table, searchable = _SHELVES[corpus]
    return (
        f"{searchable} AND NOT EXISTS (SELECT 1 FROM passages WHERE passages.scope = {table}.scope "
        f"AND shelf = {corpus:d} AND passages.id = {table}.seq << {PART_BITS})"
    )


def _stray(corpus: Corpus) -> str:
    table, searchable = _SHELVES[corpus]
    return (
        f"shelf = {corpus:d} AND NOT EXISTS (SELECT 1 FROM {table} WHERE {table}.scope = passages.scope "
        f"AND {table}.seq = passages.id >> {PART_BITS} AND {searchable})"
    )
