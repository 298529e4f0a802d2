"""Write checked rows to a scope. Doing it again adds nothing, so an interrupted import is simply repeated."""

from collections.abc import Callable

from casenote.context import Context
from casenote.files import plain_tables
from casenote.files.case_rows import write_cases
from casenote.files.checking import Load
from casenote.notes.adding import add_notes, batches
from casenote.notes.editing import commit, prepare, reindexed
from casenote.store import cases, links, notes, revisions
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.passages import Corpus
from casenote.store.revisions import Origin


def write_load(context: Context, load: Load, progress: Callable[[int], object]) -> None:
    add_notes(context, load.drafts, progress)
    for batch in batches(load.restored, lambda note: len(note.text)):
        _restore_notes(context, batch, link=not load.links)
        progress(len(batch))
    write_cases(context, load.cases, progress)
    with context.write() as transaction:
        _restore_the_rest(transaction, load)


def _restore_notes(context: Context, batch: list[StoredNote], *, link: bool) -> None:
    restored = {note.id: note for note in batch}
    with context.read() as transaction:
        stored = notes.by_id(transaction, list(restored))
    new = [note.fields for note in restored.values() if note.id not in stored]
    changed = reindexed((note.fields, restored[note.id].fields) for note in stored.values())
    with commit(prepare(context, [*new, *changed])) as editor:
        stored = notes.by_id(editor.transaction, list(restored))
        editor.insert([note for note in restored.values() if note.id not in stored], link=link)
        for note in stored.values():
            editor.revise(note, restored[note.id].fields, Origin("import", reason="restored from an export"))


def _restore_the_rest(transaction: Transaction, load: Load) -> None:
    transaction.tick()  # A scope exists from its first tick, even if it gets no note.
    wanted = {end for source, link in load.links for end in (source, link.target)}
    stored = notes.seqs_of(transaction, list(wanted | {revision.item_id for revision in load.revisions}))
    links.put(
        transaction,
        ((s, link) for s, link in load.links if s != link.target and stored.keys() >= {s, link.target}),
    )
    stored_cases = cases.by_id(transaction, list({revision.item_id for revision in load.revisions}))
    for revision in load.revisions:
        if revision.item_id in (stored if revision.corpus is Corpus.NOTES else stored_cases):
            revisions.insert(transaction, revision)
    tables = plain_tables.tables_by_type()
    for row_type, row in load.plain_rows:
        transaction.insert(tables[row_type], row, if_new=True)
