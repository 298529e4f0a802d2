"""Rebuild the notes' part of the index from the notes themselves."""

from collections.abc import Callable

from casenote.context import Context
from casenote.notes.editing import commit, prepare
from casenote.store import notes

_BATCH = 200


def reindex_notes(context: Context, progress: Callable[[int], object]) -> None:
    seq = 0
    while True:
        with context.read() as transaction:
            batch = notes.after(transaction, seq, _BATCH)
        if not batch:
            return
        with commit(prepare(context, (note.fields for note in batch))) as editor:
            current = list(notes.by_seq(editor.transaction, [note.seq for note in batch]).values())
            for note in current:
                editor.reindex(note)
            editor.relabel(current)
        seq = batch[-1].seq
        progress(len(batch))
