"""Merge near duplicates: one note stays and takes over what the others had, and they are retired."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from casenote.notes.drafts import check_fields
from casenote.notes.editing import Editor
from casenote.records.notes import SUPERSEDES
from casenote.records.upkeep import Proposal
from casenote.store import links, notes, upkeep
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.revisions import Origin
from casenote.store.values import new_id
from casenote.upkeep.proposals import ACTOR, MAX_PROPOSALS, out_of_date, proposal, still_searchable
from casenote.upkeep.wording import depends_on_its_date, gist

_MIN_COSINE = 0.8
_MAX_NOTES = 20_000
_MAX_CHARS = 20_000_000
_MAX_PER_MERGE = 50
_NOTES_PER_READ = 200
_REWORDED_CHARS = 5_000  # Longer texts must be the very same.
_LISTS = ("tags", "keywords")


def propose(transaction: Transaction, left_out: set[str]) -> list[Proposal]:
    """Candidates are the notes at the ends of the strongest "similar" links."""
    left_out = left_out | upkeep.rejected(transaction, "merge")
    pairs = upkeep.similar_pairs(transaction, _MIN_COSINE)
    ids = [note_id for note_id in dict.fromkeys(end for pair in pairs for end in pair) if note_id not in left_out]
    groups: defaultdict[Hashable, list[StoredNote]] = defaultdict(list)
    chars = 0
    for start in range(0, min(len(ids), _MAX_NOTES), _NOTES_PER_READ):
        for note in notes.by_id(transaction, ids[start : start + _NOTES_PER_READ]).values():
            chars += len(note.text)
            if not upkeep.is_summary(note):
                groups[_meaning(note)].append(note)
        if chars > _MAX_CHARS:
            break
    duplicates = [group for group in groups.values() if len(group) > 1][: 4 * MAX_PROPOSALS]
    return [merge for group in duplicates if (merge := _merge_within(transaction, group))][:MAX_PROPOSALS]


def apply(merge: Proposal, editor: Editor) -> str:
    assert merge.keep
    transaction = editor.transaction
    keep, *others = still_searchable(transaction, [merge.keep, *merge.ids])
    linked = links.of_notes(transaction, list(merge.ids))
    origin = Origin("merge", ACTOR, "near duplicate", batch=new_id())
    fields = keep.fields
    for other in others:
        united = _united(fields, other.fields)
        if united is None or _meaning(other) != _meaning(keep):
            raise out_of_date()
        fields = {**fields, **united}
        from_other = replace(origin, sources=(other.id,))
        editor.revise(keep.id, check_fields(united), from_other)
        for link in linked[other.id]:
            source, target = (link.target, keep.id) if link.incoming else (keep.id, link.target)
            inside = link.target in (keep.id, *merge.ids)
            if not (inside or link.kind in links.AUTOMATIC_KINDS or links.find(transaction, source, target, link.kind)):
                ends = (link.target, other.id) if link.incoming else (other.id, link.target)
                made = upkeep.revisions_of_link(transaction, *ends, link.kind)
                drawn_on = (other.id, *(note_id for step in made for note_id in step.sources))
                copy = replace(link, target=target, incoming=False)
                editor.set_link(
                    source, target, link.kind, copy, replace(origin, sources=tuple(set(drawn_on) - {source}))
                )
        revision = editor.revise(other.id, {"retired": True}, replace(origin, cause=keep.id))
    assert revision
    return revision.id


def _meaning(note: StoredNote) -> Hashable:
    """Equal for notes that may be merged."""
    short = len(note.text) <= _REWORDED_CHARS
    day = note.time.date() if short and depends_on_its_date(note.text) else None
    return gist(note.text) if short else note.text, day, *map(note.fields.get, ("author", "thread", "expires"))


def _merge_within(transaction: Transaction, group: list[StoredNote]) -> Proposal | None:
    """Keep the latest note; but one that supersedes another marks when a fact changed, so it comes first."""
    group = sorted(group, key=lambda note: (note.time, note.seq), reverse=True)[:_MAX_PER_MERGE]
    linked = links.of_notes(transaction, [note.id for note in group])
    group.sort(key=lambda note: all(link.kind != SUPERSEDES for link in linked[note.id]))
    for position, keep in enumerate(group):
        fields, others = keep.fields, []
        for other in group[position + 1 :]:
            if (united := _united(fields, other.fields)) is not None:
                fields = {**fields, **united}
                others.append(other.id)
        if others:
            return proposal("merge", others, keep.id, "the same statement, reworded or repeated")
    return None


def _united(keep: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any] | None:
    """The fields that hold what both notes have, or None if one note cannot."""
    mine, theirs = keep.get("metadata", {}), other.get("metadata", {})
    if any(mine[key] != theirs[key] for key in mine.keys() & theirs.keys()):
        return None
    united = {name: list(dict.fromkeys([*keep.get(name, ()), *other.get(name, ())])) for name in _LISTS}
    singles = {name: keep.get(name) or other.get(name) for name in ("context", "category", "source")}
    return {**united, **singles, "metadata": mine | theirs}
