"""Rebuild the notes' part of the index from the notes themselves."""

from collections.abc import Callable
from functools import partial

from casenote.context import Context
from casenote.notes.editing import Editor, edit
from casenote.store import notes
from casenote.store.notes import StoredNote

_BATCH = 200


def reindex_notes(context: Context, progress: Callable[[int], object]) -> None:
    seq = 0
    while batch := edit(context, partial(_reindex_after, seq)):
        seq = batch[-1].seq
        progress(len(batch))


def _reindex_after(seq: int, editor: Editor) -> list[StoredNote]:
    batch = notes.after(editor.transaction, seq, _BATCH)
    for note in batch:
        editor.reindex(note)
    editor.flush()
    editor.relabel(batch)
    return batch
