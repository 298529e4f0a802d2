"""What `Memory` does with cases: check the caller's arguments, then read or write."""

from collections.abc import Iterable, Mapping
from typing import Any

from casenote.cases import impact, reading, retriever, training
from casenote.cases.editing import add_case
from casenote.cases.fields import checked_case
from casenote.cases.history import case_history, delete_case, update_case
from casenote.context import Context
from casenote.limits import check_count, check_name, check_names, check_page
from casenote.records.cases import Case
from casenote.records.revisions import Revision
from casenote.records.training import Checkpoint, TrainReport
from casenote.store import cases


def add(context: Context, given: Mapping[str, Any], relied_on: Iterable[str] | None) -> Case:
    return add_case(context, checked_case(**given), check_names(relied_on, "notes"))


def get(context: Context, id: str) -> Case:
    with context.read() as transaction:
        return reading.get_case(transaction, id)


def page(context: Context, limit: int | None, offset: int) -> list[Case]:
    with context.read() as transaction:
        return reading.records(transaction, cases.page(transaction, *check_page(limit, offset)))


def update(context: Context, id: str, fields: Mapping[str, Any]) -> Case:
    update_case(context, id, fields)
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
        return retriever.listed(transaction)


def rollback(context: Context, to: str | None) -> Checkpoint | None:
    with context.write() as transaction:
        return retriever.roll_back(transaction, None if to is None else check_name(to, "checkpoint"))
