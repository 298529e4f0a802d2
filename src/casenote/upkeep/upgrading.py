"""Bring each scope of an older format up to date when it is first used.

Every step can be repeated and records its progress, so a crash costs one batch, and processes need not agree on who
takes it. Until a scope is done its old index stays usable.
"""

import logging
import math
import threading
import time
from dataclasses import replace

from casenote.context import Context
from casenote.errors import EmbedderError, StoreError
from casenote.store import upgrades
from casenote.store.database import WHOLE_STORE

_REPORT_EVERY = 3.0  # seconds
_RETRY_AFTER = 60.0  # seconds
_MAX_REMEMBERED = 10_000  # scopes
_log = logging.getLogger("casenote")


def with_upgrades(context: Context) -> Context:
    with context.database.read(WHOLE_STORE) as transaction:
        needed = not context.upgrade and upgrades.any_pending(transaction)
    return replace(context, upgrade=_Upgrader(context)) if needed else context


class _Upgrader:
    """It keeps the context as it was opened, so that a caller with the right only to read is served in full too."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._next_try: dict[str, float] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._warned = False

    def __call__(self, scope: str) -> None:
        if time.monotonic() < self._next_try.get(scope, 0):
            return
        with self._locks.setdefault(scope, threading.Lock()):
            if time.monotonic() >= self._next_try.get(scope, 0):
                finished = self._try(replace(self._context, scope=scope))
                if len(self._next_try) > _MAX_REMEMBERED:
                    self._next_try.clear()
                self._next_try[scope] = math.inf if finished else time.monotonic() + _RETRY_AFTER
        self._locks.pop(scope, None)

    def _try(self, context: Context) -> bool:
        with context.read() as transaction:
            pending = upgrades.pending(transaction)
        try:
            try:
                for step in (upgrades.NOTES, upgrades.CASES):
                    _take(context, step, pending.get(step))
            except EmbedderError:
                _take(context, upgrades.LABELS, pending.get(upgrades.LABELS))
                raise
            if pending:
                with context.write() as transaction:
                    upgrades.clear(transaction)
        except (EmbedderError, StoreError) as error:
            if not self._warned:
                _log.warning(
                    "scope %r is of an older format and is not fully upgraded yet, so its profile and ranking "
                    "are incomplete: %s",
                    context.scope,
                    error,
                )
            self._warned = True
            return False
        return True


def _take(context: Context, step: str, seq: int | None) -> None:
    from casenote.cases.editing import reindex_cases
    from casenote.upkeep.reindexing import reindex_notes, relabel_notes

    steps = {upgrades.NOTES: reindex_notes, upgrades.CASES: reindex_cases, upgrades.LABELS: relabel_notes}
    reported = time.monotonic()
    while seq is not None:
        # Each batch starts from the recorded place, which another process may have moved further.
        batch = next(steps[step](context, seq), None)
        with context.write() as transaction:
            seq = upgrades.advance(transaction, step, max(batch) if batch else None)
        if seq is not None and time.monotonic() - reported > _REPORT_EVERY:
            with context.read() as transaction:
                left = f"{upgrades.items_left(transaction, step):,} {step}"
            _log.warning("upgrading scope %r, once: %s to go; if stopped, it resumes", context.scope, left)
            reported = time.monotonic()
