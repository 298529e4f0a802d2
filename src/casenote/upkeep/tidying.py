"""Propose the tidying of a scope's notes and cases, and make the steps that were picked."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from casenote.context import Context
from casenote.errors import ConflictError, InputError, ModelError, NotFoundError
from casenote.limits import check_count, check_names
from casenote.llm import UnavailableError
from casenote.records.upkeep import Proposal
from casenote.statements.profile import standing_notes
from casenote.store import blocks, tidying
from casenote.upkeep import compression, merging, retiring, summaries
from casenote.upkeep.proposals import MAX_PROPOSALS, proposal


def tidy(
    context: Context,
    *,
    apply: bool,
    only: Iterable[str] | None,
    reject: Iterable[str] | None,
    restore: Iterable[str] | None,
    unused_days: int,
) -> list[Proposal]:
    check_count(unused_days, "unused_days", least=0, most=100_000)
    picked, rejected = check_names(only, "only"), check_names(reject, "reject")
    if restored := check_names(restore, "restore"):
        with context.write() as transaction:
            if not all(tidying.take_back(transaction, proposal_id) for proposal_id in restored):
                raise NotFoundError("no such proposal is rejected now; list the rejections again")
    proposals = {step.id: step for step in (*_propose(context, unused_days), *_compressions(context))}
    for proposal_id in (*picked, *rejected):
        if proposal_id not in proposals:
            raise NotFoundError(f"no proposal has the id {proposal_id!r} now; list the proposals again")
    if rejected:
        with context.write() as transaction:
            for step in map(proposals.pop, rejected):
                # Which case is kept changes with their outcomes, so the kept one must be left out too.
                kept = [step.keep] if step.keep and step.kind == "compress" else []
                tidying.reject(transaction, step.kind, [*step.ids, *kept], step.id)
    steps = [step for step in proposals.values() if only is None or step.id in picked]
    return list(_applied(context, steps)) if apply else steps


def rejections(context: Context) -> list[Proposal]:
    with context.read() as transaction:
        found = tidying.rejections(transaction)
    return [Proposal(proposal_id, kind, tuple(ids), None, "rejected") for proposal_id, (kind, ids) in found.items()]


def _propose(context: Context, unused_days: int) -> list[Proposal]:
    """No proposal depends on another, so any of them can be applied alone. The model is not called."""
    context.retrievals.save()
    with context.read() as transaction:
        retirements = retiring.propose(transaction, unused_days)
        left_out = tidying.retired_or_outdated(transaction) | {step.ids[0] for step in retirements}
        # Or their words would be served again, in another note.
        left_out.update(effect.id for effect in blocks.in_force(transaction, "note"))
        merges = merging.propose(transaction, left_out)
        left_out |= standing_notes(transaction)
    left_out.update(note_id for merge in merges for note_id in merge.ids)
    return [*merges, *retirements, *(summaries.propose(context, left_out) if context.model else ())]


def _compressions(context: Context) -> Iterator[Proposal]:
    with context.read() as transaction:
        rejected = tidying.rejected(transaction, "compress")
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
                yield _apply(context, step)
        except (ConflictError, InputError, ModelError, NotFoundError) as error:
            outage = str(error) if isinstance(error, UnavailableError) else outage
            yield replace(step, error=str(error))


def _apply(context: Context, step: Proposal) -> Proposal:
    if step.kind == "summarize":
        summary_id, revision_id = summaries.apply(context, step)
        return replace(step, keep=summary_id, revision_id=revision_id)
    work = merging.apply if step.kind == "merge" else retiring.apply
    return replace(step, revision_id=work(context, step))
