"""Memory's methods for upkeep."""

from collections.abc import Callable

from casenote.limits import check_count
from casenote.memory.notes import NoteMethods
from casenote.notes.enrichment.background import Worker
from casenote.records.upkeep import EnrichReport, QueueStatus
from casenote.settings import count_setting
from casenote.store import queue

_DEFAULT_WORKERS = 4
_MOST_WORKERS = 64


class UpkeepMethods(NoteMethods):
    def enrich(
        self,
        *,
        workers: int | None = None,
        limit: int | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> EnrichReport:
        """Have the model describe and link this scope's notes that it has not yet seen. With no model, do nothing.

        `workers` requests run at once, on at most `limit` notes. `progress` is told how many are done, and of how
        many. A model's failure is reported, not raised, and its note stays queued.
        """
        context, workers = self._context, _workers(workers)
        if limit is not None:
            check_count(limit, "limit", least=0, most=2**62)
        if context.model is None:
            with context.read() as transaction:
                return EnrichReport(remaining=queue.unfinished(transaction))
        from casenote.notes.enrichment.draining import Drain

        with context.write() as transaction:
            queue.put_unqueued(transaction)
            total = min(queue.unfinished(transaction), limit or 2**62)
        return Drain(context).run(workers, limit, progress and (lambda done: progress(done, max(done, total))))

    def enrich_in_background(self, *, workers: int | None = None) -> Worker:
        """Keep every scope's queue drained, until the result's `stop()` or the end of its `with` block."""
        return Worker(self._context, _workers(workers))

    def queue_status(self) -> QueueStatus:
        """How enrichment stands in this scope, with its errors and its cost."""
        with self._context.read() as transaction:
            return queue.status(transaction)


def _workers(given: int | None) -> int:
    count = count_setting("CASENOTE_WORKERS", _DEFAULT_WORKERS) if given is None else given
    return check_count(count, "workers", most=_MOST_WORKERS)
