"""A thread that keeps every scope's queue drained."""

import logging
import threading
from dataclasses import replace
from typing import Self

from casenote.context import Context
from casenote.errors import CasenoteError
from casenote.store import queue
from casenote.store.database import WHOLE_STORE

_IDLE_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 120.0
_NOTES_PER_TURN = 32  # so that one scope's backlog does not hold up the others

_log = logging.getLogger("casenote")


class Worker:
    """Runs from when it is made until `stop`, or the end of a `with` block. With no model it does nothing."""

    def __init__(self, context: Context, workers: int) -> None:
        self._context = context
        self._workers = workers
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
        wait = _IDLE_SECONDS
        while self._context.model and not self._stopping.is_set():
            try:
                busy = self._round()
                wait = _IDLE_SECONDS
            except CasenoteError as error:
                busy, wait = False, min(2 * wait, _LONGEST_WAIT_SECONDS)
                _log.warning("enrichment is paused for %.0f s: %s", wait, error)
            if not busy:
                self._stopping.wait(wait)

    def _round(self) -> bool:
        from casenote.jobs.draining import Drain

        with self._context.database.read(WHOLE_STORE) as transaction:
            scopes = queue.unfinished_scopes(transaction)
        busy = False
        for scope in scopes:
            drain = Drain(replace(self._context, scope=scope), unattended=True)
            busy |= drain.run(self._workers, _NOTES_PER_TURN, stop=self._stopping).enriched > 0
            if drain.outage:
                # The error may quote a note, so it stays out of the log.
                raise CasenoteError(f"the model is unavailable; see `casenote enrich --status` in scope {scope!r}")
        return busy
