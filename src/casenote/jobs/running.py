"""Run the queue's work: now, for one scope, or in a thread that keeps every scope's queue drained."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Self

from casenote.context import Context
from casenote.errors import CasenoteError
from casenote.limits import check_count
from casenote.records.upkeep import EnrichReport, QueueStatus
from casenote.store import queue
from casenote.store.database import WHOLE_STORE

_IDLE_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 120.0
_NOTES_PER_TURN = 32  # so that one scope's backlog does not hold up the others

_log = logging.getLogger("casenote")
_MAX_WORKERS = 64


class Worker:
    """Runs from when it is made until `stop`, or the end of a `with` block. With no model it does nothing."""

    def __init__(self, context: Context, workers: int) -> None:
        self._context = context
        self._workers = workers
        self._paused: dict[str, tuple[float, float]] = {}  # by scope: for how long, and until when
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="casenote-enrich", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Returns without waiting for the model. Unanswered notes go back to the queue."""
        self._stopping.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _serve(self) -> None:
        while self._context.model and not self._stopping.is_set():
            if not self._attempt(WHOLE_STORE, self._round):
                self._stopping.wait(_IDLE_SECONDS)

    def _round(self, _: str) -> bool:
        with self._context.database.read(WHOLE_STORE) as transaction:
            scopes = queue.unfinished_scopes(transaction)
        return sum(self._attempt(scope, self._turn) for scope in scopes) > 0

    def _turn(self, scope: str) -> bool:
        from casenote.jobs.draining import Drain

        drain = Drain(replace(self._context, scope=scope), unattended=True)
        report = drain.run(self._workers, _NOTES_PER_TURN, stop=self._stopping)
        if drain.outage:
            # The error may quote a note, so it stays out of the log.
            raise CasenoteError(f"the model is unavailable; see `casenote enrich --status` in scope {scope!r}")
        return report.enriched > 0

    def _attempt(self, scope: str, work: Callable[[str], bool]) -> bool:
        """Whether it got anything done. A scope that fails is paused alone, for longer each time."""
        wait, until = self._paused.get(scope, (_IDLE_SECONDS, 0.0))
        if time.monotonic() < until or self._stopping.is_set():
            return False
        try:
            busy = work(scope)
        except CasenoteError as error:
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
            self._paused[scope] = wait, time.monotonic() + wait
            _log.warning("enrichment is paused for %.0f s: %s", wait, error)
            return False
        self._paused.pop(scope, None)
        return busy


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
