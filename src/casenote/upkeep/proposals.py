"""What the kinds of tidying share."""

from collections.abc import Iterable, Sequence

from casenote.errors import ConflictError
from casenote.records.upkeep import Proposal, ProposalKind
from casenote.store import blocks, notes, tidying
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.values import digest

ACTOR = "tidy"
MAX_PROPOSALS = 500  # of each kind, in one run


def proposal(kind: ProposalKind, ids: Iterable[str], keep: str | None, reason: str) -> Proposal:
    ids = tuple(ids)
    return Proposal(f"{digest(kind, sorted(ids), keep) % 2**48:012x}", kind, ids, keep, reason)


def still_searchable(transaction: Transaction, ids: Sequence[str]) -> list[StoredNote]:
    found = notes.by_id(transaction, list(ids))
    if any(note_id not in found or found[note_id].fields.retired for note_id in ids):
        raise out_of_date()
    return [found[note_id] for note_id in ids]


def still_wanted(transaction: Transaction, step: Proposal) -> None:
    """It may have been rejected, or one of its notes blocked, while it was being prepared."""
    if not tidying.rejected(transaction, step.kind).isdisjoint(step.ids):
        raise ConflictError("it was rejected meanwhile")
    if step.kind != "retire" and blocks.blocked_among(transaction, [*step.ids, step.keep or ""]):
        raise out_of_date()


def out_of_date() -> ConflictError:
    return ConflictError("its notes have changed since it was proposed; list the proposals again")
