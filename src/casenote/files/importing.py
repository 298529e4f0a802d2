"""Write checked rows to a scope. Doing it again adds nothing, so an interrupted import is simply repeated."""

from collections.abc import Callable
from functools import partial

from casenote.context import Context
from casenote.files import plain_tables
from casenote.files.case_rows import write_cases
from casenote.files.checking import Load
from casenote.notes.adding import add_notes, batches
from casenote.notes.drafts import OWN_FIELDS
from casenote.notes.editing import Editor, edit
from casenote.store import cases, links, notes, revisions
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.passages import Corpus
from casenote.store.revisions import Origin

_RESTORED_FIELDS = (*OWN_FIELDS, "derived", "retired")


def write_load(context: Context, load: Load, progress: Callable[[int], object]) -> None:
    add_notes(context, load.drafts, progress)
    for batch in batches(load.restored, lambda note: len(note.text)):
        edit(context, partial(_restore_notes, batch, not load.links))
        progress(len(batch))
    write_cases(context, load.cases, progress)
    with context.write() as transaction:
        _restore_the_rest(transaction, load)


def _restore_notes(batch: list[StoredNote], link: bool, editor: Editor) -> None:
    stored = notes.seqs_of(editor.transaction, [note.id for note in batch])
    editor.insert(list({note.id: note for note in batch if note.id not in stored}.values()), link=link)
    for note in batch:
        if note.id in stored:
            values = {name: note.fields.get(name) for name in _RESTORED_FIELDS}
            editor.revise(note.id, values, Origin("import", reason="restored from an export"))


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
