"""Delete a note, and all that came from it."""

from casenote.notes.editing import Editor
from casenote.store import links, notes, revisions
from casenote.store.passages import Shelf
from casenote.store.revisions import StoredRevision
from casenote.store.values import to_json


def delete_note(editor: Editor, note_id: str) -> None:
    transaction = editor.transaction
    note = notes.get(transaction, note_id)
    for revision in revisions.of_item(transaction, Shelf.NOTES, note_id):
        revisions.delete(transaction, revision)
    for revision in reversed(revisions.drawing_on(transaction, note_id)):
        _withdraw(editor, revision)
    transaction.erase(note.text, to_json({**note.fields, "text": None}), *links.remove_touching(transaction, note_id))
    editor.unindex(note)
    notes.delete(transaction, note.seq)


def _withdraw(editor: Editor, revision: StoredRevision) -> None:
    """Take a revision out of a note's history, as if it had never been made."""
    transaction = editor.transaction
    own = revisions.of_item(transaction, revision.shelf, revision.item_id)
    later = own[[step.id for step in own].index(revision.id) + 1 :]
    for name, (before, _) in revision.changes.items():
        if name == "link":
            continue
        if successor := next((step for step in later if name in step.changes), None):
            successor.changes[name][0] = before
            revisions.update(transaction, successor)
        else:
            editor.overwrite(notes.get(transaction, revision.item_id), {name: before})
    revisions.delete(transaction, revision)
