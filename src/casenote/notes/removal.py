"""Delete a note, and all that came from it."""

from dataclasses import replace
from typing import Any

from casenote.notes.editing import Editor
from casenote.store import links, notes, queue, revisions, runs, upkeep
from casenote.store.database import Transaction
from casenote.store.passages import Corpus
from casenote.store.revisions import StoredRevision
from casenote.store.values import to_json


def delete_note(editor: Editor, note_id: str) -> None:
    transaction = editor.transaction
    note = notes.get(transaction, note_id)
    for revision in revisions.of_item(transaction, Corpus.NOTES, note_id):
        revisions.delete(transaction, revision)
    for summary in {step.item_id for step in revisions.drawing_on(transaction, note_id) if step.action == "summarize"}:
        delete_note(editor, summary)
    for step in reversed(revisions.drawing_on(transaction, note_id)):
        # Read again: withdrawing one revision rewrites others.
        if current := revisions.find(transaction, step.id):
            if "link" in current.changes:
                _withdraw_from_link(transaction, current, note_id)
            else:
                _withdraw(editor, current)
    transaction.erase(note.text, to_json({**note.fields, "text": None}), *links.remove_touching(transaction, note_id))
    queue.remove(transaction, note_id)
    queue.withhold_errors_quoting(transaction, note_id)
    upkeep.forget_rejections(transaction, note_id)
    runs.forget(transaction, [note_id])
    editor.unindex(note)
    notes.delete(transaction, note.seq)


def _withdraw(editor: Editor, revision: StoredRevision) -> None:
    """Take a revision out of a note and its history, as if it had never been made."""
    transaction = editor.transaction
    own = revisions.of_item(transaction, revision.corpus, revision.item_id)
    for step in own[[step.id for step in own].index(revision.id) + 1 :]:
        if shared := step.changes.keys() & revision.changes.keys():
            transaction.erase(to_json(step.changes))
            for name in shared:
                step.changes[name] = [_without(value, *revision.changes[name]) for value in step.changes[name]]
            revisions.update(transaction, step)
    note = notes.get(transaction, revision.item_id)
    values = {name: _without(note.fields.get(name), *change) for name, change in revision.changes.items()}
    if "derived" in editor.overwrite(note, values) and "keywords" not in note.fields.get("derived", {}):
        editor.requeue(note)
    revisions.delete(transaction, revision)


def _without(value: Any, before: Any, after: Any) -> Any:
    """`value`, less what a change from `before` to `after` brought. Later changes carry such parts forward."""
    if value == after:
        return before
    if isinstance(value, dict) and isinstance(after, dict):
        before = before or {}
        parts = {key: _without(part, before.get(key), after.get(key)) for key, part in value.items()}
        return {key: part for key, part in parts.items() if part is not None or value[key] is None} or None
    if isinstance(value, list) and isinstance(after, list):
        return [item for item in value if item not in after or item in (before or ())] or None
    return value


def _withdraw_from_link(transaction: Transaction, revision: StoredRevision, note_id: str) -> None:
    """A link to the deleted note goes. A link between two others stays, without the reason that quoted it."""
    made = revision.changes["link"][1] or revision.changes["link"][0]
    if note_id in (made["target"], revision.cause):
        revisions.delete(transaction, revision)
        return
    upkeep.drop_source(transaction, revision, note_id)
    transaction.erase(made["reason"])
    for step in revisions.of_item(transaction, revision.corpus, revision.item_id):
        for end in step.changes.get("link", ()):
            if end == made:
                end["reason"] = ""
                step.reason = None if step.reason == made["reason"] else step.reason
                revisions.update(transaction, step)
    link = links.find(transaction, revision.item_id, made["target"], made["kind"])
    if link and link.reason == made["reason"]:
        links.put(transaction, [(revision.item_id, replace(link, reason=""))])
