"""Save, list and rate runs. This needs no model and no tools."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from casenote.cases.feedback import give_feedback
from casenote.cases.fields import check_flag, task_key
from casenote.cases.reading import mentions
from casenote.context import Context
from casenote.errors import ConflictError, InputError
from casenote.limits import check_name, check_optional, check_page, check_text
from casenote.records.runs import Run
from casenote.store import cases, notes, recalls, runs

STATUSES = ("answered", "stopped", "failed")

_SCANNED_AT_ONCE = 200


def save_run(context: Context, run: Run) -> None:
    if not isinstance(run, Run):
        raise InputError(f"run must be a Run, not {type(run).__name__}")
    check_name(run.id, "a run's id")
    check_text(run.task, "a run's task")
    with context.write() as transaction:
        if runs.find(transaction, run.id):
            raise ConflictError(f"run {run.id} is already stored")
        left = len(notes.seqs_of(transaction, list(run.notes))) + len(cases.by_id(transaction, list(run.cases)))
        # The prompt may have quoted more than the run lists, such as lessons.
        logged = recalls.find(transaction, run.id)
        lines = recalls.shown(transaction, logged.served) if logged else ()
        deleted_meanwhile = left < len(run.notes) + len(run.cases) or not all(line.text for line in lines)
        runs.insert(transaction, runs.without_text(run) if deleted_meanwhile else run, task_key(run.task))
        for line in lines:
            if line.text:
                runs.add_source(transaction, run.id, line.source)


def list_runs(
    context: Context, limit: int | None, offset: int, query: str | None, status: str | None, rated: bool | None
) -> list[Run]:
    """The latest first."""
    limit, offset = check_page(limit, offset)
    query, rated = check_optional(query, "query"), None if rated is None else check_flag(rated, "rated")
    if status not in (None, *STATUSES):
        raise InputError(f"status must be {', '.join(STATUSES)} or left out, not {status!r:.40}")
    with context.read() as transaction:
        if not (query or status or rated is not None):
            return runs.page(transaction, limit, offset)
        found = (
            run
            for start in range(0, runs.count(transaction), _SCANNED_AT_ONCE)
            for run in runs.page(transaction, _SCANNED_AT_ONCE, start)
            if status in (None, run.status)
            and rated in (None, run.reward is not None)
            and mentions(query, run.id, run.task, run.answer, run.error, *run.plan)
        )
        return list(islice(found, offset, offset + limit))


def get_run(context: Context, run_id: str) -> Run:
    with context.read() as transaction:
        return runs.get(transaction, check_name(run_id, "run id"))


def rate_run(context: Context, run_id: str, given: Mapping[str, Any], *, correct: bool) -> Run:
    """Give a run its reward, and store its task and plan as a case."""
    give_feedback(context, get_run(context, run_id).id, given, correct=correct)
    return get_run(context, run_id)
