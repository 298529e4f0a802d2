"""Check what a caller gives for a note, and add it without making a duplicate."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from casenote.context import Context
from casenote.errors import CasenoteError, InputError
from casenote.limits import check_name
from casenote.notes.batching import batches
from casenote.notes.editing import Editor, Prepared, commit, content_label, prepare, reindexed
from casenote.notes.images.ocr import read_images, with_words
from casenote.notes.images.pictures import Picture, check_pictures, with_files_read
from casenote.records.images import NO_CAPTION, Image
from casenote.records.notes import Note, NoteFields, check_fields
from casenote.store import labels, notes, statements
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.revisions import Origin
from casenote.store.values import new_id, to_micros
from casenote.times import now

ADDED_AGAIN = "added again"  # the reason of its revision


@dataclass(frozen=True, slots=True)
class Draft:
    """A note to be added. `given` names the fields that the caller gave; without a time, it has the present one."""

    id: str | None
    fields: NoteFields
    given: frozenset[str]
    pictures: tuple[Picture, ...] = ()

    def with_images(self, seen: Mapping[str, Image]) -> "Draft":
        """With the words that were found in its pictures."""
        if not self.pictures:
            return self
        return replace(self, fields=replace(self.fields, images=with_words(self.fields.images, seen)))

    def over(self, stored: NoteFields) -> NoteFields:
        """What a stored note becomes when this is added again."""
        return stored.with_values({"retired": False, **{name: getattr(self.fields, name) for name in self.given}})


def make_draft(item: object) -> Draft:
    if isinstance(item, str):
        item = {"text": item}
    if not isinstance(item, Mapping):
        raise InputError(f"a note must be text or a mapping of fields, not {type(item).__name__}")
    fields = dict(item)
    if pictures := check_pictures(fields.pop("image", None)):
        if not str(fields.get("text") or "").strip():
            fields["text"] = pictures[0].image.name or NO_CAPTION
        fields["time"] = fields.get("time") or pictures[0].image.taken
    if "text" not in fields:
        raise InputError("a note needs text")
    note_id = fields.pop("id", None)
    given = {name: value for name, value in check_fields(fields).items() if value or fields[name] is False}
    given |= {"images": tuple(picture.image for picture in pictures)} if pictures else {}
    note_id = None if note_id is None else check_name(note_id, "id")
    return Draft(note_id, NoteFields(**given), frozenset(given), pictures)


def add(context: Context, fields: Mapping[str, Any]) -> Note:
    return add_notes(context, [make_draft(with_files_read(fields))])[0]


def add_many(context: Context, items: Iterable[str | Mapping[str, Any]]) -> list[Note]:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InputError("add_many takes a list of notes; use add for one")
    drafts = []
    for position, item in enumerate(items):
        try:
            drafts.append(make_draft(with_files_read(item)))
        except InputError as error:
            raise InputError(f"item {position}: {error}") from None
    return add_notes(context, drafts)


def add_notes(context: Context, drafts: Sequence[Draft], progress: Callable[[int], object] | None = None) -> list[Note]:
    """One note for each draft. Each batch is one transaction, after which `progress` is told its size."""
    added: list[Note] = []
    for batch in batches(drafts, lambda draft: size_of(draft.fields)):
        try:
            with commit(prepare_drafts(context, batch)) as editor:
                stored = store_drafts(editor, batch)
            added += stored
        except CasenoteError as error:
            if added:
                error.args = (f"{error}; the first {len(added):,} of {len(drafts):,} notes are stored",)
            raise
        if progress:
            progress(len(batch))
    return added


def size_of(fields: NoteFields) -> int:
    """In characters of text. Metadata costs more, since each of its values gets labels."""
    return len(fields.text) + 5 * len(repr(fields.metadata))


def prepare_drafts(context: Context, drafts: Sequence[Draft]) -> Prepared:
    seen = read_images(context, [picture for draft in drafts for picture in draft.pictures])
    drafts = [draft.with_images(seen) for draft in drafts]
    with context.read() as transaction:
        _, new, repeated = _match(transaction, drafts)
    latest = {note.id: note.fields for note, _ in repeated}
    changes = []
    for note, draft in repeated:
        changes.append((latest[note.id], draft.over(latest[note.id])))
        latest[note.id] = changes[-1][1]
    return replace(prepare(context, [*(note.fields for note in new), *reindexed(changes)]), images=seen)


def store_drafts(editor: Editor, drafts: Sequence[Draft]) -> list[Note]:
    drafts = [draft.with_images(editor.images) for draft in drafts]
    added, new, repeated = _match(editor.transaction, drafts)
    for note, draft in zip(added, drafts, strict=True):
        editor.keep_pictures(note.id, draft.pictures)
    editor.insert(new)
    for note, draft in repeated:
        editor.revise(note, draft.over(note.fields), Origin(reason=ADDED_AGAIN))
    editor.flush()
    return notes.records(editor.transaction, added)


def _match(
    transaction: Transaction, drafts: Sequence[Draft]
) -> tuple[list[StoredNote], list[StoredNote], list[tuple[StoredNote, Draft]]]:
    """Each draft's note; those of the notes that are new; and the drafts that repeat a note, with that note."""
    contents = [0 if draft.id else content_label(draft.fields, timed="time" in draft.given) for draft in drafts]
    by_id = notes.by_id(transaction, [draft.id for draft in drafts if draft.id])
    same = _same_content(transaction, {label: draft for label, draft in zip(contents, drafts, strict=True) if label})
    by_content = {label: by_id.setdefault(note.id, note) for label, note in same.items()}
    matched, new, repeated = [], [], []
    created = to_micros(now())
    for draft, content in zip(drafts, contents, strict=True):
        if note := by_id.get(draft.id) if draft.id else by_content.get(content):
            repeated.append((note, draft))
        else:
            note = StoredNote(0, draft.id or new_id(), draft.fields, created)
            by_id[note.id] = by_content[content] = note
            new.append(note)
        matched.append(note)
    return matched, new, repeated


def _same_content(transaction: Transaction, drafts: dict[int, Draft]) -> dict[int, StoredNote]:
    """The stored notes that these drafts, keyed by content label, only repeat."""
    seqs = {label: found[0] for label, found in labels.postings(transaction, drafts, 1).items() if found}
    if not seqs:
        return {}
    stored = notes.by_seq(transaction, list(seqs.values()))
    same = notes.records(transaction, [stored[seq] for seq in seqs.values()])
    replaced = statements.followed_notes(transaction, stored)
    # Saying an outdated thing again, now, is a new fact: "I live in Paris" after moving back.
    return {
        label: stored[seq]
        for (label, seq), note in zip(seqs.items(), same, strict=True)
        if not (note.superseded_by or seq in replaced) or "time" in drafts[label].given
    }
