"""A note's history, and undoing a step of it."""

from dataclasses import replace

from casenote.context import Context
from casenote.errors import ConflictError, NotFoundError
from casenote.notes.editing import ADDED, RELINK, Editor, commit, prepare, reindexed
from casenote.records.notes import Link, NoteFields
from casenote.records.revisions import Revision
from casenote.store import links, notes, revisions, tidying
from casenote.store.database import Transaction
from casenote.store.passages import Corpus
from casenote.store.revisions import Origin, StoredRevision
from casenote.store.values import from_micros, new_id


def history(context: Context, note_id: str) -> list[Revision]:
    """Oldest first. The first step is worked out from the rest, so that no text is stored twice."""
    with context.read() as transaction:
        note = notes.get(transaction, note_id)
        later = [step for step in revisions.of_item(transaction, Corpus.NOTES, note_id) if step.action != RELINK]
    first = note.fields.to_json()
    for revision in reversed(later):
        first.update({name: change[0] for name, change in revision.changes.items() if name != "link"})
    changes = {name: (None, value) for name, value in first.items() if value}
    added = Revision(ADDED + note_id, note_id, "add", from_micros(note.created), changes)
    return [added, *(revision.record() for revision in later)]


def has_evolved(context: Context, note_id: str) -> bool:
    """Whether the note led a model to make a link or to update another note."""
    with context.read() as transaction:
        steps = revisions.drawing_on(transaction, note_id)
    return any(step.action == "evolve" and step.cause == note_id and not step.undone for step in steps)


def find_revision(transaction: Transaction, revision_id: str) -> StoredRevision:
    revision = revisions.find(transaction, revision_id)
    if revision is None and revision_id.startswith(ADDED):
        raise ConflictError("adding cannot be undone; delete the note or case instead")
    if revision is None:
        raise NotFoundError(f"no revision has the id {revision_id!r} in scope {transaction.scope!r}")
    if revision.undone:
        raise ConflictError("that revision is already undone")
    return revision


def undo(context: Context, revision_id: str) -> Revision:
    """Undo a revision and the rest of its batch. The undoing is itself a revision, and can be undone."""
    with context.read() as transaction:
        batch = revisions.of_batch(transaction, find_revision(transaction, revision_id).batch)
        stored = notes.by_id(transaction, [revision.item_id for revision in batch])
    restored = {note.id: note.fields for note in stored.values()}
    for revision in reversed(batch):
        restored[revision.item_id] = _before(revision, restored[revision.item_id])
    with commit(prepare(context, reindexed((note.fields, restored[note.id]) for note in stored.values()))) as editor:
        return _undo_batch(editor, revision_id)


def _before(revision: StoredRevision, fields: NoteFields) -> NoteFields:
    return fields.with_json({name: before for name, (before, _) in revision.changes.items()})


def _undo_batch(editor: Editor, revision_id: str) -> Revision:
    transaction = editor.transaction
    wanted = find_revision(transaction, revision_id)
    origin = Origin("undo", reason=f"undoes {revision_id}", batch=new_id())
    undone = {}
    for revision in reversed(revisions.of_batch(transaction, wanted.batch)):
        if revision.action == RELINK and revision.id != revision_id:
            links.put(transaction, [(revision.item_id, Link(**revision.changes["link"][0]))])
            revisions.delete(transaction, revision)
            continue
        undone[revision.id] = _reverse(editor, revision, replace(origin, sources=tuple(revision.sources)))
        revision.undone = True
        if revision.action in ("merge", "retire", "summarize") and "retired" in revision.changes:
            # Otherwise the next tidy would do it again.
            items = revision.sources if revision.action == "summarize" else [revision.item_id]
            tidying.reject(transaction, revision.action, items, wanted.batch)
        revisions.update(transaction, revision)
    return undone[revision_id].record()


def _reverse(editor: Editor, revision: StoredRevision, origin: Origin) -> StoredRevision:
    if "link" in revision.changes:
        before, after = (Link(**end) if end else None for end in revision.changes["link"])
        link = before or after
        assert link
        if links.find(editor.transaction, revision.item_id, link.target, link.kind) != after:
            raise _changed_since("link")
        reversal = editor.set_link(revision.item_id, link.target, link.kind, before, origin)
    else:
        note = notes.get(editor.transaction, revision.item_id)
        current = note.fields.to_json()
        for name, (_, after) in revision.changes.items():
            if current.get(name) != after:
                raise _changed_since(name)
        reversal = editor.revise(note, _before(revision, note.fields), origin)
    if reversal is None:
        raise ConflictError(f"revision {revision.id} changed nothing that is still stored")
    return reversal


def _changed_since(field: str) -> ConflictError:
    return ConflictError(f"the note's {field} has changed since that revision; undo the later revision first")
