"""Rebuild what is derived from notes. Each function takes those after `seq`, and yields each committed batch's seqs."""

from collections.abc import Iterator

from casenote.context import Context
from casenote.notes.adding import size_of
from casenote.notes.batching import batches
from casenote.notes.editing import commit, prepare
from casenote.store import notes
from casenote.store.notes import StoredNote

_READ_AT_ONCE = 200


def reindex_notes(context: Context, seq: int = 0) -> Iterator[list[int]]:
    for batch in _batches_after(context, seq):
        seqs = [note.seq for note in batch]
        with commit(prepare(context, (note.fields for note in batch), link=False)) as editor:
            current = sorted(notes.by_seq(editor.transaction, seqs).values(), key=lambda note: note.seq)
            for note in current:
                editor.reindex(note)
            editor.relabel(current)
        yield seqs


def relabel_notes(context: Context, seq: int = 0) -> Iterator[list[int]]:
    """The part of `reindex_notes` that needs no embedder."""
    for batch in _batches_after(context, seq):
        seqs = [note.seq for note in batch]
        with commit(prepare(context)) as editor:
            editor.relabel(list(notes.by_seq(editor.transaction, seqs).values()))
        yield seqs


def _batches_after(context: Context, seq: int) -> Iterator[list[StoredNote]]:
    while True:
        with context.read() as transaction:
            read = notes.after(transaction, seq, _READ_AT_ONCE)
        if not read:
            return
        yield from batches(read, lambda note: size_of(note.fields))
        seq = read[-1].seq
