"""Propose all the tidying of a scope's notes, and apply one step of it."""

from dataclasses import replace

from casenote.context import Context
from casenote.records.upkeep import Proposal
from casenote.store import tidying
from casenote.upkeep import merging, retiring, summaries


def propose(context: Context, unused_days: int) -> list[Proposal]:
    """No proposal depends on another, so any of them can be applied alone. The model is not called."""
    context.retrievals.save()
    with context.read() as transaction:
        retirements = retiring.propose(transaction, unused_days)
        left_out = tidying.retired_or_outdated(transaction) | {step.ids[0] for step in retirements}
        merges = merging.propose(transaction, left_out)
    left_out.update(note_id for merge in merges for note_id in merge.ids)
    return [*merges, *retirements, *(summaries.propose(context, left_out) if context.model else ())]


def apply(context: Context, step: Proposal) -> Proposal:
    if step.kind == "summarize":
        summary_id, revision_id = summaries.apply(context, step)
        return replace(step, keep=summary_id, revision_id=revision_id)
    work = merging.apply if step.kind == "merge" else retiring.apply
    return replace(step, revision_id=work(context, step))
