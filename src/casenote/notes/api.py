"""What `Memory` does with notes: check the caller's arguments, then read or write."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from casenote.context import Context
from casenote.errors import InputError
from casenote.limits import MAX_CONTEXT_CHARS, check_name, check_optional, check_page, check_share
from casenote.notes import history
from casenote.notes.adding import add_notes, make_draft
from casenote.notes.editing import commit, prepare, update_note
from casenote.records.notes import AUTOMATIC_KINDS, Link, Note
from casenote.records.revisions import Revision
from casenote.store import links, notes
from casenote.store.filters import Filters
from casenote.store.revisions import Origin


def add(context: Context, fields: Mapping[str, Any]) -> Note:
    return add_notes(context, [make_draft(fields)])[0]


def add_many(context: Context, items: Iterable[str | Mapping[str, Any]]) -> list[Note]:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InputError("add_many takes a list of notes; use add for one")
    drafts = []
    for position, item in enumerate(items):
        try:
            drafts.append(make_draft(item))
        except InputError as error:
            raise InputError(f"item {position}: {error}") from None
    return add_notes(context, drafts)


def get(context: Context, id: str) -> Note:
    context.retrievals.save(wait=False)
    with context.read() as transaction:
        return notes.records(transaction, [notes.get(transaction, id)])[0]


def page(context: Context, filters: Filters, limit: int | None, offset: int, *, retired: bool) -> list[Note]:
    selection = filters.selection(context.scope, context.settings, retired=bool(retired))
    limit, offset = check_page(limit, offset)
    context.retrievals.save(wait=False)
    with context.read() as transaction:
        return notes.records(transaction, notes.page(transaction, selection, limit, offset))


def count(context: Context, filters: Filters, *, retired: bool) -> int:
    selection = filters.selection(context.scope, context.settings, retired=bool(retired))
    with context.read() as transaction:
        return notes.count(transaction, selection)


def update(context: Context, id: str, fields: Mapping[str, Any]) -> Note:
    update_note(context, id, fields)
    return get(context, id)


def link(context: Context, a: str | Note, b: str | Note, kind: str, reason: str, strength: float) -> Link:
    source, target = (check_name(end.id if isinstance(end, Note) else end, "id") for end in (a, b))
    if source == target:
        raise InputError("a note cannot be linked to itself")
    if check_name(kind, "kind") in AUTOMATIC_KINDS:
        raise InputError(f"links of kind {kind!r} are made automatically; choose another, such as 'related'")
    reason = check_optional(reason, "reason", MAX_CONTEXT_CHARS) or ""
    made = Link(target, kind, reason, check_share(strength, "strength"))
    with commit(prepare(context)) as editor:
        for end in (source, target):
            notes.get(editor.transaction, end)
        editor.set_link(source, target, kind, made, Origin("link"))
    return made


def relate(context: Context, source: str, wanted: Sequence[str], earlier: Sequence[str]) -> None:
    """Link a note to those of the `wanted` notes that exist, and no longer to the other `earlier` ones."""
    with commit(prepare(context)) as editor:
        notes.get(editor.transaction, source)
        for target in notes.seqs_of(editor.transaction, list({*wanted, *earlier} - {source})):
            made = Link(target, "related", "", 1.0) if target in wanted else None
            if not (made and links.find(editor.transaction, source, target, "related")):
                editor.set_link(source, target, "related", made, Origin("link"))


def revisions(context: Context, id: str) -> list[Revision]:
    with context.read() as transaction:
        return history.history(transaction, id)
