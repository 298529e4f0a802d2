"""Work through a scope's queue. This loads pydantic.

The calling thread does everything in the store. Other threads only wait for the model, so they can be abandoned.
"""

import os
import platform
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from casenote.context import Context
from casenote.errors import StoreError
from casenote.jobs.job import Job, job_types
from casenote.llm import CallError, UnavailableError, require_model
from casenote.llm.structured import Structured
from casenote.llm.text import one_line
from casenote.records.upkeep import EnrichReport
from casenote.store import queue
from casenote.store.database import Transaction
from casenote.store.values import digest, new_id

_POLL_SECONDS = 0.1
_ERROR_CHARS = 600

_Answer = Structured[Any] | BaseException


@dataclass(frozen=True, slots=True)
class _Request:
    kind: str
    worker: str
    job: Job


class Drain:
    """One run. It tries each earlier failure once more; if `unattended`, only those whose wait is over.

    `only` keeps it to one kind of work on one item.
    """

    def __init__(self, context: Context, *, only: tuple[str, str] | None = None, unattended: bool = False) -> None:
        self.outage = False
        self._context = context
        self._model = require_model(context.model)
        self._types = job_types()
        sizes = {kind: job_type.size for kind, job_type in self._types.items() if not only or kind == only[0]}
        self._wanted = queue.Wanted(sizes, None if unattended else queue.clock(), only[1] if only else None)
        self._report = EnrichReport()
        self._finished: set[str] = set()
        self._held: set[str] = set()
        self._answers: SimpleQueue[tuple[_Request, _Answer]] = SimpleQueue()
        self._renewed = time.monotonic()

    def queue_backlog(self) -> int:
        """Queue what was stored while no model was named, and return how many items are now unfinished."""
        with self._context.write() as transaction:
            for job_type in self._types.values():
                if job_type.is_enabled(self._context.settings):
                    job_type.queue_backlog(transaction)
            return queue.unfinished(transaction)

    def run(
        self,
        workers: int,
        limit: int | None = None,
        progress: Callable[[int], object] | None = None,
        stop: threading.Event | None = None,
    ) -> EnrichReport:
        """Until nothing is due, `limit` requests were made, the model is unavailable or `stop` is set."""
        self._release_orphans()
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

    def _release_orphans(self) -> None:
        with self._context.read() as transaction:
            dead = list(filter(_has_died, queue.workers(transaction)))
        if dead:
            with self._context.write() as transaction:
                queue.release(transaction, dead)

    def _start(self) -> bool:
        while True:
            with self._context.read() as transaction:
                if not queue.next_due(transaction, self._wanted):
                    return False
            worker = f"{_machine()}:{os.getpid()}:{new_id()}"
            with self._context.write() as transaction:
                items = queue.claim(transaction, worker, self._wanted)
            if not items:
                return False
            self._held.add(worker)
            job = self._types[items[0].kind].read(self._context, items)
            if job is None or len(job.ids) < len(items):
                with self._context.write() as transaction:
                    if job is None:
                        queue.drop(transaction, worker)
                    else:
                        queue.release(transaction, [worker], but=job.ids)
            if job is not None:
                request = _Request(items[0].kind, worker, job)
                threading.Thread(target=self._ask, args=(request,), name="casenote-model", daemon=True).start()
                return True
            self._held.remove(worker)

    def _ask(self, request: _Request) -> None:
        try:
            self._answers.put((request, request.job.ask(self._model)))
        except BaseException as error:  # noqa: BLE001 - carried over to the thread that waits for it
            self._answers.put((request, error))

    def _wait(self, stop: threading.Event | None) -> tuple[_Request, _Answer] | None:
        while not (stop and stop.is_set()):
            if time.monotonic() - self._renewed > queue.LEASE_SECONDS / 4:
                with self._context.write() as transaction:
                    queue.renew(transaction, list(self._held))
                self._renewed = time.monotonic()
            with suppress(Empty):
                return self._answers.get(timeout=_POLL_SECONDS)
        return None

    def _settle(self, request: _Request, answer: _Answer) -> None:
        report, job = self._report, request.job
        if isinstance(answer, CallError):
            self.outage |= isinstance(answer, UnavailableError)
        elif isinstance(answer, BaseException):
            raise answer
        else:
            job.prepare(answer.value)
        usage = answer.usage
        with self._context.write() as transaction:
            queue.spend(transaction, request.kind, job.ids[0], answer.calls, usage.input_tokens, usage.output_tokens)
            # Not if an item was deleted or rewritten, or another worker took it over. The cost counts either way.
            wanted = queue.renew(transaction, [request.worker]) == len(job.ids)
            if wanted and isinstance(answer, CallError):
                report.errors.update(dict.fromkeys(job.ids, _store_failure(transaction, request, answer)))
            elif wanted and job.commit(transaction):
                queue.finish(transaction, request.worker)
                self._finished.update(job.ids)
            else:
                queue.release(transaction, [request.worker])
        self._held.remove(request.worker)
        self._report = replace(
            report,
            enriched=len(self._finished - report.errors.keys()),
            failed=len(report.errors),
            calls=report.calls + answer.calls,
            input_tokens=report.input_tokens + usage.input_tokens,
            output_tokens=report.output_tokens + usage.output_tokens,
        )


def _store_failure(transaction: Transaction, request: _Request, failure: CallError) -> str:
    error = one_line(str(failure), _ERROR_CHARS)
    sources = request.job.quoted_in(transaction, error)
    if sources is None:
        error = queue.WITHHELD_ERROR
    queue.fail(transaction, request.worker, error, sources or (), outage=isinstance(failure, UnavailableError))
    return error


def _has_died(worker: str) -> bool:
    """False where it cannot be told. The claim then comes back when its lease lapses."""
    machine, _, rest = worker.partition(":")
    process = rest.partition(":")[0]
    # On Windows, signal 0 is not a probe.
    if os.name != "posix" or machine != _machine() or not process.isdecimal():
        return False
    try:
        os.kill(int(process), 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return False


@cache
def _machine() -> str:
    """Containers may share a host name and yet number their processes apart."""
    marks: list[object] = [platform.node()]
    with suppress(OSError):
        marks += [Path("/proc/self/ns/pid").stat().st_ino, Path("/proc/sys/kernel/random/boot_id").read_text()]
    return f"{digest(*marks) % 2**48:012x}"
