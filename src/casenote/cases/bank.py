"""The bank as a caller sees it: its cases, lessons, blocks and retrievers. Arguments are checked here."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from casenote.cases import impact, reading, retriever, training
from casenote.cases.editing import add_case
from casenote.cases.fields import check_flag, checked_case
from casenote.cases.history import case_consequences, case_history, delete_case, update_case
from casenote.cases.lessons import queue_lesson
from casenote.context import Context
from casenote.errors import NotFoundError
from casenote.limits import check_count, check_name, check_names, check_optional, check_page
from casenote.records.cases import Case, Lesson
from casenote.records.revisions import Consequences, Revision
from casenote.records.training import Checkpoint, TrainReport
from casenote.store import cases, lessons

_SCANNED_AT_ONCE = 1_000


def add(context: Context, given: Mapping[str, Any], relied_on: Iterable[str] | None) -> Case:
    case = add_case(context, checked_case(**given), check_names(relied_on, "notes"))
    queue_lesson(context, case.id)
    return case


def get(context: Context, id: str) -> Case:
    with context.read() as transaction:
        return reading.get_case(transaction, id)


def page(context: Context, limit: int | None, offset: int, query: str | None, **flags: bool | None) -> list[Case]:
    limit, offset = check_page(limit, offset)
    wanted = {name: check_flag(flag, name) for name, flag in flags.items() if flag is not None}
    query = check_optional(query, "query")
    with context.read() as transaction:
        if not (query or wanted):
            return reading.records(transaction, cases.page(transaction, limit, offset))
        found = (
            case
            for batch in cases.latest_first(transaction, _SCANNED_AT_ONCE)
            for case in reading.records(transaction, batch)
            if all(getattr(case, name) == flag for name, flag in wanted.items())
            and reading.mentions(query, case.id, case.task, *case.plan, case.lesson)
        )
        return list(islice(found, offset, offset + limit))


def update(context: Context, id: str, fields: Mapping[str, Any], revision: str | None = None) -> Case:
    update_case(context, id, fields, revision)
    return get(context, id)


def consequences(context: Context, id: str) -> Consequences:
    with context.read() as transaction:
        return case_consequences(transaction, cases.get(transaction, id))


def list_lessons(context: Context, limit: int | None, offset: int) -> list[Lesson]:
    with context.read() as transaction:
        return lessons.current(transaction, *check_page(limit, offset))


def delete_lesson(context: Context, id: str) -> None:
    with context.write() as transaction:
        if not lessons.by_id(transaction, [check_name(id, "id")]):
            raise NotFoundError(f"no lesson has the id {id!r} in scope {context.scope!r}")
        lessons.forget(transaction, [id])


def delete(context: Context, id: str) -> None:
    with context.write() as transaction:
        delete_case(transaction, cases.get(transaction, id))


def revisions(context: Context, id: str) -> list[Revision]:
    with context.read() as transaction:
        return case_history(transaction, id)


def unblock(context: Context, id: str) -> None:
    with context.write() as transaction:
        impact.unblock(transaction, check_name(id, "id"))


def block(context: Context, id: str) -> None:
    with context.write() as transaction:
        impact.block_again(transaction, check_name(id, "id"))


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
