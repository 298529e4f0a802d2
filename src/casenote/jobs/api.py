"""What `Memory` does with the queue: drain it now or in the background, and report on it."""

from collections.abc import Callable

from casenote.context import Context
from casenote.jobs.background import Worker
from casenote.limits import check_count
from casenote.records.upkeep import EnrichReport, QueueStatus
from casenote.store import queue

_MAX_WORKERS = 64


def enrich(
    context: Context, workers: int | None, limit: int | None, progress: Callable[[int, int], object] | None
) -> EnrichReport:
    workers = _workers(context, workers)
    if limit is not None:
        check_count(limit, "limit", least=0, most=2**62)
    if context.model is None:
        with context.read() as transaction:
            return EnrichReport(remaining=queue.unfinished(transaction))
    from casenote.jobs.draining import Drain

    drain = Drain(context)
    if limit == 0:  # All is left to the background worker, which must not pass over what it has given up on.
        with context.write() as transaction:
            queue.retry_failures(transaction)
    total = min(drain.queue_backlog(), limit or 2**62)
    return drain.run(workers, limit, progress and (lambda done: progress(done, max(done, total))))


def enrich_note(context: Context, note_id: str) -> EnrichReport:
    """Describe and link this one note, if it waits for that."""
    if context.model is None:
        return EnrichReport()
    from casenote.jobs.draining import Drain

    return Drain(context, only=(queue.ENRICH, note_id)).run(workers=1)


def start_worker(context: Context, workers: int | None) -> Worker:
    return Worker(context, _workers(context, workers))


def status(context: Context) -> QueueStatus:
    with context.read() as transaction:
        return queue.status(transaction)


def _workers(context: Context, given: int | None) -> int:
    count = context.settings.workers if given is None else given
    return check_count(count, "workers", most=_MAX_WORKERS)
