"""Delete a note, and all that came from it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from casenote.context import Context
from casenote.notes.editing import Editor, Prepared, commit, prepare, reindexed
from casenote.records.notes import NoteFields
from casenote.records.revisions import Consequences
from casenote.store import blocks, images, links, notes, queue, references, revisions, runs, tables, tidying
from casenote.store.database import Transaction
from casenote.store.passages import Corpus
from casenote.store.revisions import StoredRevision
from casenote.store.values import to_json


def delete_note(context: Context, note_id: str) -> None:
    with commit(prepare_erasure(context, [note_id])) as editor:
        erase_notes(editor, [note_id])


def note_consequences(context: Context, note_id: str) -> Consequences:
    with context.read() as transaction:
        summaries = sorted(_summaries(transaction, note_id))
        steps = revisions.drawing_on(transaction, note_id)
        merged = [step.item_id for step in steps if step.cause == note_id and "retired" in step.changes]
        restored = [note.id for note in notes.by_id(transaction, merged).values() if note.fields.retired]
        blanked = runs.quoting(transaction, [note_id, *summaries])
    return Consequences(notes=tuple(summaries), runs_blanked=tuple(blanked), restored=tuple(restored))


def prepare_erasure(context: Context, note_ids: Sequence[str]) -> Prepared:
    """Other notes lose what they drew from these, and so are indexed again."""
    with context.read() as transaction:
        doomed = [one for note_id in note_ids for one in (*_summaries(transaction, note_id), note_id)]
        steps = {step.id: step for one in doomed for step in reversed(revisions.drawing_on(transaction, one))}
        stored = notes.by_id(transaction, list({step.item_id for step in steps.values()} - set(doomed)))
    left = {note.id: note.fields for note in stored.values()}
    for step in steps.values():
        if step.item_id in left:
            left[step.item_id] = _withdrawn(left[step.item_id], step)
    return prepare(context, reindexed((note.fields, left[note.id]) for note in stored.values()))


def erase_notes(editor: Editor, note_ids: Iterable[str]) -> None:
    """Those that are gone already are passed over."""
    erased: list[str] = []
    for note_id in note_ids:
        _erase(editor, note_id, erased)
    references.drop(editor.transaction, erased)


def _erase(editor: Editor, note_id: str, erased: list[str]) -> None:
    transaction = editor.transaction
    note = notes.by_id(transaction, [note_id]).get(note_id)
    if note is None:
        return
    erased.append(note_id)
    for revision in revisions.of_item(transaction, Corpus.NOTES, note_id):
        revisions.delete(transaction, revision)
    for summary in _summaries(transaction, note_id):
        _erase(editor, summary, erased)
    for step in reversed(revisions.drawing_on(transaction, note_id)):
        # Read again: withdrawing one revision rewrites others.
        if current := revisions.find(transaction, step.id):
            if "link" in current.changes:
                _withdraw_from_link(transaction, current, note_id)
            else:
                _withdraw(editor, current)
    transaction.erase(*links.remove_touching(transaction, note_id))
    queue.remove(transaction, note_id)
    tidying.forget_rejections(transaction, note_id)
    runs.forget(transaction, [note_id])
    blocks.forget(transaction, note_id)
    images.release(transaction, note_id)
    editor.unindex(note)
    tables.erase_of_note(transaction, note_id, note.seq)
    notes.delete(transaction, note.seq)


def _summaries(transaction: Transaction, note_id: str) -> set[str]:
    steps = revisions.drawing_on(transaction, note_id)
    return {step.item_id for step in steps if step.action == "summarize"} - {note_id}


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
    if "derived" in editor.overwrite(note, _withdrawn(note.fields, revision)) and not note.fields.derived.keywords:
        editor.requeue(note)
    revisions.delete(transaction, revision)


def _withdrawn(fields: NoteFields, revision: StoredRevision) -> NoteFields:
    current = fields.to_json()
    return fields.with_json({name: _without(current.get(name), *change) for name, change in revision.changes.items()})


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
    revisions.drop_source(transaction, revision, note_id)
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
