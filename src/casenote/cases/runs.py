"""Save, list and rate runs. This needs no model and no tools."""

from contextlib import suppress
from dataclasses import replace

from casenote.cases.editing import Try, add_tries
from casenote.cases.feedback import give_feedback
from casenote.cases.fields import check_fields, task_key
from casenote.context import Context
from casenote.errors import ConflictError, NotFoundError
from casenote.limits import check_name, check_page
from casenote.records.runs import Run
from casenote.store import cases, notes, runs


def save_run(context: Context, run: Run) -> None:
    with context.write() as transaction:
        left = len(notes.seqs_of(transaction, list(run.notes))) + len(cases.by_id(transaction, list(run.cases)))
        deleted_meanwhile = left < len(run.notes) + len(run.cases)
        runs.insert(transaction, runs.without_text(run) if deleted_meanwhile else run, task_key(run.task))


def list_runs(context: Context, *, limit: int | None = None, offset: int = 0) -> list[Run]:
    """The latest first."""
    with context.read() as transaction:
        return runs.page(transaction, *check_page(limit, offset))


def get_run(context: Context, run_id: str) -> Run:
    with context.read() as transaction:
        return runs.get(transaction, check_name(run_id, "run id"))


def rate_run(
    context: Context, run_id: str, reward: float, *, lesson: str | None = None, reason: str | None = None
) -> Run:
    """Give a run its reward, once, and store its task and plan as a case.

    The case's try has the run's id, so a rating that was cut short can be repeated without counting twice.
    """
    run = get_run(context, run_id)
    if run.reward is not None:
        raise ConflictError(f"run {run.id} is already rated (reward {run.reward:g})")
    fields = check_fields({"reward": reward, "plan": run.plan, "lesson": lesson, "reason": reason, "run": run.id})
    case = None
    with suppress(NotFoundError):  # Its recall was pruned, or never logged.
        case = give_feedback(context, run.id, fields, repeat_ok=True)
    if case is None and (run.plan or fields["lesson"]):
        add_tries(context, [Try(cases.CaseFields(run.task, **fields), run.id)])
    with context.write() as transaction:
        run = replace(runs.get(transaction, run.id), reward=fields["reward"], reason=fields["reason"])
        runs.update(transaction, run)
        if run.case:
            runs.add_source(transaction, run.id, run.case)
    return run
