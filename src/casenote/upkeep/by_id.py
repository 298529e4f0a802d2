"""Work on an id that may be a note's or a case's."""

from collections.abc import Iterable, Mapping
from typing import Any

from casenote.cases import bank
from casenote.cases.history import delete_case, undo_case
from casenote.context import Context
from casenote.errors import InputError, NotFoundError
from casenote.limits import check_name
from casenote.notes import history, reading
from casenote.notes.editing import commit, update_note
from casenote.notes.removal import delete_note, erase_notes, note_consequences, prepare_erasure
from casenote.records.cases import Case
from casenote.records.notes import Note
from casenote.records.revisions import Consequences, Revision
from casenote.store import cases, notes
from casenote.store.passages import Corpus


def get(context: Context, id: str) -> Note | Case:
    return bank.get(context, id) if _is_case(context, id) else reading.get(context, id)


def update(context: Context, id: str, fields: Mapping[str, Any], revision: str | None) -> Note | Case:
    if _is_case(context, id):
        return bank.update(context, id, fields, revision)
    update_note(context, id, fields, revision)
    return reading.get(context, id)


def consequences(context: Context, id: str) -> Consequences:
    return (bank.consequences if _is_case(context, id) else note_consequences)(context, id)


def delete(context: Context, id: str) -> None:
    (bank.delete if _is_case(context, id) else delete_note)(context, id)


def delete_many(context: Context, ids: Iterable[str]) -> None:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InputError(f"ids must be a list of texts, not {type(ids).__name__}")
    is_case = {id: _is_case(context, id) for id in [check_name(id, "each of ids") for id in ids]}
    note_ids = [id for id in is_case if not is_case[id]]
    with commit(prepare_erasure(context, note_ids)) as editor:
        erase_notes(editor, note_ids)
        for id in filter(is_case.get, is_case):
            if case := cases.by_id(editor.transaction, [id]).get(id):  # It may have gone with an earlier one.
                delete_case(editor.transaction, case)


def revisions(context: Context, id: str) -> list[Revision]:
    return (bank.revisions if _is_case(context, id) else history.history)(context, id)


def undo(context: Context, revision_id: str) -> Revision:
    with context.read() as transaction:
        wanted = history.find_revision(transaction, check_name(revision_id, "revision_id"))
    if wanted.corpus is Corpus.CASES:
        return undo_case(context, wanted)
    return history.undo(context, revision_id)


def _is_case(context: Context, id: str) -> bool:
    with context.read() as transaction:
        if notes.seqs_of(transaction, [check_name(id, "id")]):
            return False
        if cases.by_id(transaction, [id]):
            return True
    raise NotFoundError(f"no note or case has the id {id!r} in scope {context.scope!r}")
