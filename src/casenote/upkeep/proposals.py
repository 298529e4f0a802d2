"""What the kinds of tidying share."""

from collections.abc import Iterable, Sequence

from casenote.errors import ConflictError
from casenote.records.upkeep import Proposal, ProposalKind
from casenote.store import notes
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


def out_of_date() -> ConflictError:
    return ConflictError("its notes have changed since it was proposed; run tidy again")
