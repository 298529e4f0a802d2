"""A case's history: changing it, undoing a change, and deleting it whole."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from casenote.cases.editing import CaseEditor, editing, prepare_cases
from casenote.cases.fields import check_fields, content_key, task_key
from casenote.context import Context
from casenote.errors import ConflictError
from casenote.records.revisions import Consequences, Revision
from casenote.store import blocks, cases, lessons, passages, queue, recalls, references, revisions, runs
from casenote.store.cases import CaseFields, StoredCase
from casenote.store.database import Transaction
from casenote.store.passages import Corpus
from casenote.store.revisions import Origin, StoredRevision
from casenote.store.values import from_micros, new_id


def update_case(context: Context, case_id: str, given: Mapping[str, Any], revision: str | None = None) -> None:
    """With `revision`, only if that is still the last entry of the case's history."""
    values = check_fields(given)
    if "reward" in values:
        values["last_reward"] = values["reward"]
    with context.read() as transaction:
        wanted = replace(cases.get(transaction, case_id).fields, **values)
    with editing(context, prepare_cases(context, [wanted] if values.keys() & {"task", "plan"} else [])) as editor:
        case = cases.get(editor.transaction, case_id)
        if keeper := case.fields.merged_into:
            raise ConflictError(f"case {case_id} was merged into {keeper}; change that one, or undo the merge")
        if revision is not None and revision != (last := case_history(editor.transaction, case_id)[-1].id):
            raise ConflictError(f"case {case_id} has changed since revision {revision}; read it again (now {last})")
        editor.revise(case, replace(case.fields, **values), Origin())


def case_history(transaction: Transaction, case_id: str) -> list[Revision]:
    """Oldest first, from the adding on."""
    case = cases.get(transaction, case_id)
    later = revisions.of_item(transaction, Corpus.CASES, case.id)
    *_, first = _versions(case, later)
    changes = {name: (None, value) for name, value in first.plain().items() if value is not None}
    added = Revision(f"add:{case.id}", case.id, "add", from_micros(case.created), changes)
    return [added, *(revision.record() for revision in later)]


def undo_case(context: Context, wanted: StoredRevision) -> Revision:
    """Undo a revision and the rest of its batch."""
    with context.read() as transaction:
        restored = [
            _before(cases.get(transaction, revision.item_id).fields, revision)
            for revision in revisions.of_batch(transaction, wanted.batch)
            if revision.changes.keys() & {"task", "plan", "merged_into"}
        ]
    with editing(context, prepare_cases(context, restored)) as editor:
        return _undo(editor, wanted)


def _undo(editor: CaseEditor, wanted: StoredRevision) -> Revision:
    transaction = editor.transaction
    origin = Origin("undo", reason=f"undoes {wanted.id}", batch=new_id())
    reversals = {}
    for revision in revisions.of_batch(transaction, wanted.batch)[::-1]:
        if revision.id == wanted.id and revision.undone:
            raise ConflictError(f"revision {wanted.id} is already undone")
        case = cases.get(transaction, revision.item_id)
        current = case.fields.plain()
        if changed := [name for name, (_, after) in revision.changes.items() if current.get(name) != after]:
            raise ConflictError(
                f"the {changed[0]} of case {case.id!r} has changed since revision {revision.id}; "
                "undo the later revision first"
            )
        reversals[revision.id] = editor.revise(case, _before(case.fields, revision), origin)
        revision.undone = True
        revisions.update(transaction, revision)
    if reversal := reversals[wanted.id]:
        return reversal.record()
    raise ConflictError(f"revision {wanted.id} changed nothing")


def delete_case(transaction: Transaction, case: StoredCase) -> None:
    """Also deletes the cases that were merged into it, which say the same."""
    doomed, unused, contents = _doomed(transaction, case)
    ids = [one.id for one in doomed]
    for one in doomed:
        cases.delete(transaction, one)
        for revision in revisions.of_item(transaction, Corpus.CASES, one.id):
            revisions.delete(transaction, revision)
        blocks.forget(transaction, one.id)
        queue.remove(transaction, one.id)
    passages.replace(transaction, Corpus.CASES, {one.seq: [] for one in doomed})
    lessons.forget(transaction, ids)
    runs.forget(transaction, ids, unused)
    recalls.forget_shown(transaction, ids)
    recalls.forget(transaction, unused, contents)
    references.drop(transaction, ids)


def case_consequences(transaction: Transaction, case: StoredCase) -> Consequences:
    doomed, unused, _ = _doomed(transaction, case)
    ids = [one.id for one in doomed]
    drawn, deleted = lessons.drawn_from(transaction, ids), runs.of_tasks(transaction, unused)
    blanked = [run_id for run_id in runs.quoting(transaction, ids + drawn) if run_id not in deleted]
    return Consequences(
        cases=tuple(ids[1:]), lessons=tuple(drawn), runs_deleted=tuple(deleted), runs_blanked=tuple(blanked)
    )


def _doomed(transaction: Transaction, case: StoredCase) -> tuple[list[StoredCase], list[int], list[int]]:
    """The cases to delete, the keys of the tasks that go with them, and the keys of all that they ever said."""
    doomed, versions = {case.seq: case}, list[CaseFields]()
    for one in (waiting := [case]):
        merged = [other for other in cases.merged_into(transaction, one.id) if other.seq not in doomed]
        doomed |= {other.seq: other for other in merged}
        waiting += merged
        versions += _versions(one, revisions.of_item(transaction, Corpus.CASES, one.id))
    # A task that another case still has is that case's text too.
    tasks = {task_key(version.task) for version in versions}
    unused = [key for key in tasks if doomed.keys() >= set(cases.seqs_with_task(transaction, key, len(doomed) + 1))]
    return waiting, unused, list({content_key(version.task, version.plan) for version in versions})


def _before(fields: CaseFields, revision: StoredRevision) -> CaseFields:
    known = fields.plain().keys()  # An imported revision may name anything.
    return replace(fields, **{name: before for name, (before, _) in revision.changes.items() if name in known})


def _versions(case: StoredCase, own: list[StoredRevision]) -> Iterator[CaseFields]:
    """The fields as they are, and as they were before each revision."""
    fields = case.fields
    yield fields
    for revision in reversed(own):
        fields = _before(fields, revision)
        yield fields
