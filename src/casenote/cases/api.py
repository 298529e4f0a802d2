"""What `Memory` does with cases: check the caller's arguments, then read or write."""

from collections.abc import Iterable, Mapping
from typing import Any

from casenote.cases import checkpoints, impact, reading, training
from casenote.cases.adding import Try, add_tries, note_versions
from casenote.cases.editing import CaseEditor, edit_cases
from casenote.cases.fields import check_fields
from casenote.cases.history import case_history, delete_case, update_case
from casenote.context import Context
from casenote.limits import check_count, check_name, check_names, check_page
from casenote.records.cases import Case
from casenote.records.learning import Checkpoint, TrainReport
from casenote.records.revisions import Revision
from casenote.store import cases


def add(context: Context, given: Mapping[str, Any], relied_on: Iterable[str] | None) -> Case:
    fields, note_ids = check_fields(given), check_names(relied_on, "notes")

    def work(editor: CaseEditor) -> Case:
        one = Try({**fields, "notes": note_versions(editor.transaction, note_ids) or None})
        return reading.records(editor.transaction, add_tries(editor, [one]))[0]

    return edit_cases(context, work)


def get(context: Context, id: str) -> Case:
    with context.read() as transaction:
        return reading.get_case(transaction, id)


def page(context: Context, limit: int | None, offset: int) -> list[Case]:
    with context.read() as transaction:
        return reading.records(transaction, cases.page(transaction, *check_page(limit, offset)))


def update(context: Context, id: str, fields: Mapping[str, Any]) -> Case:
    edit_cases(context, lambda editor: update_case(editor, id, fields))
    return get(context, id)


def delete(context: Context, id: str) -> None:
    with context.write() as transaction:
        delete_case(transaction, cases.get(transaction, id))


def revisions(context: Context, id: str) -> list[Revision]:
    with context.read() as transaction:
        return case_history(transaction, id)


def unblock(context: Context, id: str) -> None:
    with context.write() as transaction:
        impact.unblock(transaction, check_name(id, "id"))


def train(context: Context, every: int | None) -> TrainReport:
    if every is not None:
        training.train_every(context, check_count(every, "every", least=0, most=10**9))
    return training.train(context)


def list_checkpoints(context: Context) -> list[Checkpoint]:
    with context.read() as transaction:
        return checkpoints.listed(transaction)


def rollback(context: Context, to: str | None) -> Checkpoint | None:
    with context.write() as transaction:
        return checkpoints.roll_back(transaction, None if to is None else check_name(to, "checkpoint"))
