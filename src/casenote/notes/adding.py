"""Add notes, without making duplicates."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from casenote.context import Context
from casenote.errors import CasenoteError
from casenote.notes.drafts import Draft
from casenote.notes.editing import Editor, content_label, edit
from casenote.records.notes import Note
from casenote.store import labels, notes
from casenote.store.notes import StoredNote
from casenote.store.revisions import Origin
from casenote.store.values import new_id, to_micros
from casenote.times import now

T = TypeVar("T")

_BATCH_NOTES = 500
_BATCH_CHARS = 500_000


def add_notes(context: Context, drafts: Sequence[Draft], progress: Callable[[int], object] | None = None) -> list[Note]:
    """One note for each draft. Each batch is one transaction, after which `progress` is told its size."""
    added: list[Note] = []
    for batch in batches(drafts, lambda draft: len(draft.given["text"])):
        try:
            added += edit(context, partial(_add_batch, batch))
        except CasenoteError as error:
            if added:
                error.args = (f"{error}; the first {len(added):,} of {len(drafts):,} notes are stored",)
            raise
        if progress:
            progress(len(batch))
    return added


def batches(items: Sequence[T], size: Callable[[T], int]) -> list[list[T]]:
    groups: list[list[T]] = []
    chars = 0
    for item in items:
        if not groups or len(groups[-1]) == _BATCH_NOTES or chars > _BATCH_CHARS:
            groups.append([])
            chars = 0
        groups[-1].append(item)
        chars += size(item)
    return groups


def _add_batch(drafts: list[Draft], editor: Editor) -> list[Note]:
    transaction = editor.transaction
    stored = notes.by_id(transaction, [draft.id for draft in drafts if draft.id])
    contents = [0 if draft.id else content_label(draft.given) for draft in drafts]
    by_content = _same_content(editor, {label: d for label, d in zip(contents, drafts, strict=True) if label})
    new: dict[str, StoredNote] = {}
    repeated: list[tuple[str, Draft]] = []
    ids = []
    created = to_micros(now())
    for draft, content in zip(drafts, contents, strict=True):
        note_id = draft.id or by_content.get(content) or new_id()
        if note_id in stored or note_id in new or content in by_content:
            repeated.append((note_id, draft))
        else:
            new[note_id] = StoredNote(0, note_id, draft.fields, created)
            if content:
                by_content[content] = note_id
        ids.append(note_id)
    editor.insert(list(new.values()))
    for note_id, draft in repeated:
        editor.revise(note_id, {**draft.given, "retired": None}, Origin(reason="added again"))
    editor.flush()
    current = new | notes.by_id(transaction, [note_id for note_id, _ in repeated])
    return notes.records(transaction, [current[note_id] for note_id in ids])


def _same_content(editor: Editor, drafts: dict[int, Draft]) -> dict[int, str]:
    """The ids of stored notes that these drafts, keyed by content label, only repeat."""
    transaction = editor.transaction
    seqs = {label: found[0] for label, found in labels.postings(transaction, drafts, 1).items() if found}
    stored = notes.by_seq(transaction, list(seqs.values()))
    same = notes.records(transaction, [stored[seq] for seq in seqs.values()])
    # Saying an outdated thing again, now, is a new fact: "I live in Paris" after moving back.
    return {
        label: note.id
        for label, note in zip(seqs, same, strict=True)
        if not note.superseded_by or "time" in drafts[label].given
    }
