"""Merge near duplicates: one note stays and takes over what the others had, and they are retired."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from casenote.context import Context
from casenote.notes.editing import Editor, commit, prepare, reindexed
from casenote.records.notes import AUTOMATIC_KINDS, SUPERSEDES, NoteFields, check_fields
from casenote.records.upkeep import Proposal
from casenote.store import links, notes, revisions, tidying
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.revisions import Origin
from casenote.store.values import new_id
from casenote.upkeep.proposals import ACTOR, MAX_PROPOSALS, out_of_date, proposal, still_searchable, still_wanted
from casenote.upkeep.wording import depends_on_its_date, gist

_MIN_COSINE = 0.8
_MAX_NOTES = 20_000
_MAX_CHARS = 20_000_000
_MAX_PER_MERGE = 50
_NOTES_PER_READ = 200
_REWORDED_CHARS = 5_000  # Longer texts must be the very same.


def propose(transaction: Transaction, left_out: set[str]) -> list[Proposal]:
    """Candidates are the notes at the ends of the strongest "similar" links."""
    left_out = left_out | tidying.rejected(transaction, "merge")
    pairs = tidying.similar_pairs(transaction, _MIN_COSINE)
    ids = [note_id for note_id in dict.fromkeys(end for pair in pairs for end in pair) if note_id not in left_out]
    groups: defaultdict[Hashable, list[StoredNote]] = defaultdict(list)
    chars = 0
    for start in range(0, min(len(ids), _MAX_NOTES), _NOTES_PER_READ):
        for note in notes.by_id(transaction, ids[start : start + _NOTES_PER_READ]).values():
            chars += len(note.text)
            if not tidying.is_summary(note):
                groups[_meaning(note)].append(note)
        if chars > _MAX_CHARS:
            break
    duplicates = [group for group in groups.values() if len(group) > 1][: 4 * MAX_PROPOSALS]
    return [merge for group in duplicates if (merge := _merge_within(transaction, group))][:MAX_PROPOSALS]


def apply(context: Context, merge: Proposal) -> str:
    assert merge.keep
    with context.read() as transaction:
        keep, *others = still_searchable(transaction, [merge.keep, *merge.ids])
    with commit(prepare(context, reindexed([(keep.fields, _stages(keep, others)[-1])]))) as editor:
        still_wanted(editor.transaction, merge)
        keep, *others = still_searchable(editor.transaction, [merge.keep, *merge.ids])
        return _merge(editor, keep, others)


def _stages(keep: StoredNote, others: Sequence[StoredNote]) -> list[NoteFields]:
    """The kept note's fields after each of the others has gone into it."""
    stages = [keep.fields]
    for other in others:
        united = _united(stages[-1], other.fields)
        if united is None or _meaning(other) != _meaning(keep):
            raise out_of_date()
        check_fields({"tags": united.tags, "keywords": united.keywords, "metadata": united.metadata})
        stages.append(united)
    return stages[1:]


def _merge(editor: Editor, keep: StoredNote, others: Sequence[StoredNote]) -> str:
    transaction, ids = editor.transaction, [other.id for other in others]
    linked = links.of_notes(transaction, ids)
    origin = Origin("merge", ACTOR, "near duplicate", batch=new_id())
    for other, united in zip(others, _stages(keep, others), strict=True):
        editor.revise(keep, united, replace(origin, sources=(other.id,)))
        for link in linked[other.id]:
            source, target = (link.target, keep.id) if link.incoming else (keep.id, link.target)
            inside = link.target in (keep.id, *ids)
            if not (inside or link.kind in AUTOMATIC_KINDS or links.find(transaction, source, target, link.kind)):
                ends = (link.target, other.id) if link.incoming else (other.id, link.target)
                made = revisions.of_link(transaction, *ends, link.kind)
                drawn_on = (other.id, *(note_id for step in made for note_id in step.sources))
                copy = replace(link, target=target, incoming=False)
                editor.set_link(
                    source, target, link.kind, copy, replace(origin, sources=tuple(set(drawn_on) - {source}))
                )
        revision = editor.revise(other, replace(other.fields, retired=True), replace(origin, cause=keep.id))
    assert revision
    return revision.id


def _meaning(note: StoredNote) -> Hashable:
    """Equal for notes that may be merged."""
    short = len(note.text) <= _REWORDED_CHARS
    day = note.time.date() if short and depends_on_its_date(note.text) else None
    fields = note.fields
    said = gist(note.text) if short else note.text, *(image.id or image.url for image in fields.images)
    return said, day, fields.author, fields.role, fields.thread, fields.expires


def _merge_within(transaction: Transaction, group: list[StoredNote]) -> Proposal | None:
    """Keep the latest note; but one that supersedes another marks when a fact changed, so it comes first."""
    group = sorted(group, key=lambda note: (note.time, note.seq), reverse=True)[:_MAX_PER_MERGE]
    linked = links.of_notes(transaction, [note.id for note in group])
    group.sort(key=lambda note: all(link.kind != SUPERSEDES for link in linked[note.id]))
    for position, keep in enumerate(group):
        fields, others = keep.fields, []
        for other in group[position + 1 :]:
            if (united := _united(fields, other.fields)) is not None:
                fields = united
                others.append(other.id)
        if others:
            return proposal("merge", others, keep.id, "the same statement, reworded or repeated")
    return None


def _united(keep: NoteFields, other: NoteFields) -> NoteFields | None:
    """The fields that hold what both notes have, or None if one note cannot."""
    if any(keep.metadata[key] != other.metadata[key] for key in keep.metadata.keys() & other.metadata.keys()):
        return None
    return replace(
        keep,
        tags=tuple(dict.fromkeys(keep.tags + other.tags)),
        keywords=tuple(dict.fromkeys(keep.keywords + other.keywords)),
        context=keep.context or other.context,
        category=keep.category or other.category,
        source=keep.source or other.source,
        metadata=keep.metadata | other.metadata,
        pinned=keep.pinned or other.pinned,
    )
