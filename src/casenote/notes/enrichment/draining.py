"""Work through a scope's queue. This loads pydantic.

The calling thread does everything in the store. Other threads only wait for the model, so they can be abandoned.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty, SimpleQueue

from casenote.context import Context
from casenote.errors import StoreError
from casenote.llm import CallError, UnavailableError, require_model
from casenote.llm.structured import Structured
from casenote.llm.text import one_line
from casenote.notes.editing import Editor, edit
from casenote.notes.enrichment import applying, neighbours, prompt
from casenote.notes.enrichment.workers import has_died, new_worker
from casenote.notes.excerpts import borrowed_from
from casenote.records.upkeep import EnrichReport
from casenote.store import notes, queue

_POLL_SECONDS = 0.1
_ERROR_CHARS = 600

_Answer = Structured[prompt.Analysis] | BaseException


@dataclass(frozen=True, slots=True)
class _Job:
    claim: queue.Claim
    shown: neighbours.Shown


class Drain:
    """One run. It tries each earlier failure once more; if `unattended`, only those whose wait is over."""

    def __init__(self, context: Context, *, only: str | None = None, unattended: bool = False) -> None:
        self.outage = False
        self._context = context
        self._model = require_model(context.model)
        self._only = only
        self._failed_before = None if unattended else queue.clock()
        self._report = EnrichReport()
        self._held: set[str] = set()
        self._answers: SimpleQueue[tuple[_Job, _Answer]] = SimpleQueue()
        self._renewed = time.monotonic()

    def run(
        self,
        workers: int,
        limit: int | None = None,
        progress: Callable[[int], object] | None = None,
        stop: threading.Event | None = None,
    ) -> EnrichReport:
        """Until nothing is due, `limit` notes were tried, the model is unavailable or `stop` is set."""
        self._free_the_dead()
        started = 0
        try:
            while not (stop and stop.is_set()):
                while len(self._held) < workers and started != limit and not self.outage and self._start():
                    started += 1
                if not self._held:
                    break
                if answered := self._wait(stop):
                    self._settle(*answered)
                    if progress:
                        progress(self._report.enriched + self._report.failed)
        finally:
            if self._held:
                # If the store itself has failed, the leases lapse instead.
                with suppress(StoreError), self._context.write() as transaction:
                    queue.release(transaction, list(self._held))
        with self._context.read() as transaction:
            return replace(self._report, remaining=queue.unfinished(transaction))

    def _free_the_dead(self) -> None:
        with self._context.read() as transaction:
            dead = list(filter(has_died, queue.workers(transaction)))
        if dead:
            with self._context.write() as transaction:
                queue.release(transaction, dead)

    def _start(self) -> bool:
        with self._context.read() as transaction:
            if not queue.next_due(transaction, self._failed_before, self._only):
                return False
        with self._context.write() as transaction:
            while claim := queue.claim(transaction, new_worker(), self._failed_before, self._only):
                note = notes.by_id(transaction, [claim.note_id]).get(claim.note_id)
                if note and "retired" not in note.fields:
                    break
                queue.remove(transaction, claim.note_id)
        if not (claim and note):
            return False
        self._held.add(claim.worker)
        job = _Job(claim, neighbours.show(self._context, note, max(claim.position, note.seq)))
        threading.Thread(target=self._ask, args=(job,), name="casenote-model", daemon=True).start()
        return True

    def _ask(self, job: _Job) -> None:
        try:
            self._answers.put((job, prompt.ask(self._model, job.shown.note, job.shown.neighbours)))
        except BaseException as error:  # noqa: BLE001 - carried over to the thread that waits for it
            self._answers.put((job, error))

    def _wait(self, stop: threading.Event | None) -> tuple[_Job, _Answer] | None:
        while not (stop and stop.is_set()):
            if time.monotonic() - self._renewed > queue.LEASE_SECONDS / 4:
                with self._context.write() as transaction:
                    queue.renew(transaction, list(self._held))
                self._renewed = time.monotonic()
            with suppress(Empty):
                return self._answers.get(timeout=_POLL_SECONDS)
        return None

    def _settle(self, job: _Job, answer: _Answer) -> None:
        report = self._report
        if isinstance(answer, CallError):
            self.outage |= isinstance(answer, UnavailableError)
            if error := edit(self._context, partial(_store_failure, job, answer)):
                report.errors[job.claim.note_id] = error
        elif isinstance(answer, BaseException):
            raise answer
        else:
            changes = applying.check(self._context, one_line(self._model.name), job.shown, answer.value)
            stored = edit(self._context, partial(_store_changes, job, answer, changes))
            report = replace(report, enriched=report.enriched + stored)
        self._held.remove(job.claim.worker)
        self._report = replace(
            report,
            failed=len(report.errors),
            calls=report.calls + answer.calls,
            input_tokens=report.input_tokens + answer.usage.input_tokens,
            output_tokens=report.output_tokens + answer.usage.output_tokens,
        )


def _still_wanted(job: _Job, answer: Structured[prompt.Analysis] | CallError, editor: Editor) -> bool:
    """Not if the note was deleted or rewritten, or another worker took it over. The cost counts either way."""
    usage = answer.usage
    queue.spend(editor.transaction, job.claim.note_id, answer.calls, usage.input_tokens, usage.output_tokens)
    return queue.renew(editor.transaction, [job.claim.worker]) > 0


def _store_changes(
    job: _Job, answer: Structured[prompt.Analysis], changes: list[applying.Change], editor: Editor
) -> bool:
    if not _still_wanted(job, answer, editor):
        return False
    gone = applying.missing(editor.transaction, job.shown)
    if not gone.isdisjoint(changes[0].origin.sources):
        queue.release(editor.transaction, [job.claim.worker])
        return False
    applying.apply(editor, changes, gone)
    queue.finish(editor.transaction, job.claim)
    return True


def _store_failure(job: _Job, failure: CallError, editor: Editor) -> str | None:
    if not _still_wanted(job, failure, editor):
        return None
    error = one_line(str(failure), _ERROR_CHARS)
    sources = borrowed_from(error, [job.shown.note], job.shown.neighbours)
    if not applying.missing(editor.transaction, job.shown).isdisjoint(sources):
        error, sources = queue.WITHHELD_ERROR, ()
    queue.fail(editor.transaction, job.claim, error, sources, outage=isinstance(failure, UnavailableError))
    return error
