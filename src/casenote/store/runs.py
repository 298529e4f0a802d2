"""Stored runs of the agent."""

import json
from dataclasses import replace

from casenote.errors import NotFoundError
from casenote.records.plain import to_plain
from casenote.records.runs import Run, RunUsage, Step
from casenote.store import cases
from casenote.store.database import Transaction
from casenote.store.values import from_micros, to_json, to_micros

_NOT_IN_TRACE = ("id", "created", "task", "reward", "case")


def insert(transaction: Transaction, run: Run, task_key: int) -> None:
    transaction.tick(0)  # A scope exists from its first tick.
    row = {"id": run.id, "created": to_micros(run.created), "task_key": task_key, "task": run.task}
    transaction.insert("runs", {**row, "trace": _trace(run), "reward": run.reward})
    for memory_id in (*run.notes, *run.cases):
        add_source(transaction, run.id, memory_id)


def add_source(transaction: Transaction, run_id: str, memory_id: str) -> None:
    transaction.insert("run_sources", {"memory_id": memory_id, "run_id": run_id}, if_new=True)


def drop_source(transaction: Transaction, run_id: str, memory_id: str) -> None:
    sql = "DELETE FROM run_sources WHERE scope = ? AND memory_id = ? AND run_id = ?"
    transaction.run(sql, transaction.scope, memory_id, run_id)


def quoting(transaction: Transaction, memory_ids: list[str]) -> list[str]:
    """The runs that would lose their text with these memories."""
    sql = "SELECT DISTINCT run_id FROM run_sources WHERE scope = ? AND memory_id IN ? ORDER BY run_id"
    found = (find(transaction, run_id) for run_id in transaction.column(sql, transaction.scope, memory_ids))
    return [run.id for run in found if run and not run.erased]


def of_tasks(transaction: Transaction, task_keys: list[int]) -> list[str]:
    sql = "SELECT id FROM runs WHERE scope = ? AND task_key IN ? ORDER BY id"
    return transaction.column(sql, transaction.scope, task_keys)


def update(transaction: Transaction, run: Run) -> None:
    sql = "UPDATE runs SET trace = ?, reward = ? WHERE scope = ? AND id = ?"
    transaction.run(sql, _trace(run), run.reward, transaction.scope, run.id)


def find(transaction: Transaction, run_id: str) -> Run | None:
    return next(iter(_select(transaction, "AND id = ?", run_id)), None)


def get(transaction: Transaction, run_id: str) -> Run:
    if run := find(transaction, run_id):
        return run
    raise NotFoundError(f"no run has the id {run_id!r} in scope {transaction.scope!r}")


def page(transaction: Transaction, limit: int, offset: int) -> list[Run]:
    """The latest first."""
    return _select(transaction, "ORDER BY created DESC, id LIMIT ? OFFSET ?", limit, offset)


def count(transaction: Transaction) -> int:
    return int(transaction.value("SELECT count(*) FROM runs WHERE scope = ?", transaction.scope))


def without_text(run: Run) -> Run:
    """A model may have reworded a memory anywhere, so only the task and the shape of the run are left."""
    steps = tuple(Step(step.kind, is_error=step.is_error, seconds=step.seconds) for step in run.steps)
    return replace(run, answer=None, error=None, reason=None, plan=(), steps=steps, erased=True)


def forget(transaction: Transaction, memory_ids: list[str], task_keys: list[int] | None = None) -> None:
    """Clear the traces that were shown these memories, and delete the runs of these tasks."""
    scope = transaction.scope
    sql = "DELETE FROM run_sources WHERE scope = ? AND memory_id IN ? RETURNING run_id"
    for run_id in set(transaction.column(sql, scope, memory_ids)):
        if (run := find(transaction, run_id)) and not run.erased:
            transaction.erase(_trace(run))
            update(transaction, without_text(run))
    if task_keys:
        sql = "DELETE FROM runs WHERE scope = ? AND task_key IN ? RETURNING id, task, trace"
        for run_id, *texts in transaction.rows(sql, scope, task_keys):
            transaction.erase(*texts)
            transaction.run("DELETE FROM run_sources WHERE scope = ? AND run_id = ?", scope, run_id)


def _trace(run: Run) -> str:
    return to_json({name: value for name, value in to_plain(run).items() if name not in _NOT_IN_TRACE})


def _select(transaction: Transaction, clause: str, *arguments: object) -> list[Run]:
    # Its recall may have had feedback before the run was stored.
    reward = "coalesce(reward, (SELECT reward FROM recalls WHERE recalls.scope = runs.scope AND recalls.id = runs.id))"
    sql = f"SELECT id, created, task, {reward}, trace FROM runs WHERE scope = ? {clause}"
    rows = transaction.rows(sql, transaction.scope, *arguments)
    case_ids = cases.cases_of_outcomes(transaction, [row[0] for row in rows])
    found = []
    for id, created, task, reward, trace in rows:
        fields = json.loads(trace)
        fields |= {name: tuple(fields[name]) for name in ("plan", "notes", "cases")}
        fields["steps"] = tuple(Step(**step | {"plan": tuple(step["plan"])}) for step in fields["steps"])
        fields["usage"] = RunUsage(**fields["usage"])
        found.append(Run(id, task, created=from_micros(created), reward=reward, case=case_ids.get(id), **fields))
    return found
