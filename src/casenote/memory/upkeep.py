"""Memory's methods for upkeep."""

import builtins
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from casenote.context import Context
from casenote.errors import ConflictError, InputError, ModelError, NotFoundError
from casenote.limits import check_count, check_names
from casenote.llm import UnavailableError
from casenote.memory.notes import NoteMethods
from casenote.notes.enrichment.background import Worker
from casenote.records.upkeep import EnrichReport, Proposal, QueueStatus
from casenote.settings import count_setting
from casenote.store import queue, upkeep
from casenote.upkeep import compression, planning
from casenote.upkeep.proposals import MAX_PROPOSALS, proposal

UNUSED_DAYS = 365
_DEFAULT_WORKERS = 4
_MAX_WORKERS = 64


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

    def tidy(
        self,
        apply: bool = False,
        *,
        only: Iterable[str] | None = None,
        reject: Iterable[str] | None = None,
        unused_days: int = UNUSED_DAYS,
    ) -> builtins.list[Proposal]:
        """Propose merges, summaries (with a model), retirements and compression of cases; with `apply`, make them.

        `only` picks proposals by id. Those in `reject` are never made again.
        """
        check_count(unused_days, "unused_days", least=0, most=100_000)
        picked, rejected = check_names(only, "only"), check_names(reject, "reject")
        context = self._context
        proposals = {step.id: step for step in (*planning.propose(context, unused_days), *_compressions(context))}
        for proposal_id in (*picked, *rejected):
            if proposal_id not in proposals:
                raise NotFoundError(f"no proposal has the id {proposal_id!r} now; run tidy to list them again")
        if rejected:
            with context.write() as transaction:
                for step in map(proposals.pop, rejected):
                    upkeep.reject(transaction, step.kind, step.ids)
        steps = [step for step in proposals.values() if only is None or step.id in picked]
        return list(_applied(context, steps)) if apply else steps


def _compressions(context: Context) -> Iterator[Proposal]:
    with context.read() as transaction:
        rejected = upkeep.rejected(transaction, "compress")
    for keep, others, reason in compression.propose(context)[:MAX_PROPOSALS]:
        if ids := [case_id for case_id in others if case_id not in rejected]:
            yield proposal("compress", ids, keep, reason)


def _applied(context: Context, steps: list[Proposal]) -> Iterator[Proposal]:
    outage = None
    for step in steps:
        try:
            if step.kind == "compress":
                assert step.keep
                yield replace(step, revision_id=compression.apply(context, step.keep, step.ids))
            elif outage and step.kind == "summarize":
                yield replace(step, error=outage)
            else:
                yield planning.apply(context, step)
        except (ConflictError, InputError, ModelError, NotFoundError) as error:
            outage = str(error) if isinstance(error, UnavailableError) else outage
            yield replace(step, error=str(error))


def _workers(given: int | None) -> int:
    count = count_setting("CASENOTE_WORKERS", _DEFAULT_WORKERS) if given is None else given
    return check_count(count, "workers", most=_MAX_WORKERS)
