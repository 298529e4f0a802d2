"""Choose what the model is shown for a note."""

from dataclasses import dataclass

from casenote.context import Context
from casenote.notes.excerpts import Excerpt, excerpt
from casenote.store import notes, upkeep
from casenote.store.database import Transaction
from casenote.store.index import Floats, Index
from casenote.store.notes import StoredNote
from casenote.store.passages import PART_BITS, Corpus

NEIGHBOURS = 5
# Together with the instructions and six authors, these stay under 2,500 characters.
_TEXT_CHARS = 1_300
_NEIGHBOUR_CHARS = 160
_CANDIDATES = 60


@dataclass(frozen=True, slots=True)
class Shown:
    note: Excerpt
    neighbours: tuple[Excerpt, ...]


def alone(note: StoredNote) -> Excerpt:
    return excerpt(note, _TEXT_CHARS)


def show(context: Context, note: StoredNote, before: int) -> Shown:
    """The note and its nearest among those stored `before` that tick of the scope's clock.

    Later notes get their own turn, so a backlog is treated as if each note had been enriched when it came.
    """
    vector = context.encode([alone(note).text or note.text[:_TEXT_CHARS]])[0].vector
    with context.index(Corpus.NOTES) as (transaction, index):
        nearest = _nearest(transaction, index, vector, note.seq, before)
        if len(nearest) < NEIGHBOURS:
            index.restrict(upkeep.stored_before(context.scope, before))
            nearest = _nearest(transaction, index, vector, note.seq, before)
    # The nearest goes last, since a small model leans towards the highest number.
    neighbours = tuple(excerpt(other, _NEIGHBOUR_CHARS) for other in reversed(nearest))
    return Shown(excerpt(note, _TEXT_CHARS - _NEIGHBOUR_CHARS * len(neighbours)), neighbours)


def _nearest(transaction: Transaction, index: Index, vector: Floats, own: int, before: int) -> list[StoredNote]:
    ids, _ = index.nearest(vector, _CANDIDATES)
    seqs = [seq for seq in dict.fromkeys((ids >> PART_BITS).tolist()) if seq < before and seq != own]
    seqs = seqs[: 2 * NEIGHBOURS]
    found = notes.by_seq(transaction, seqs)
    return [found[seq] for seq in seqs if not upkeep.is_summary(found[seq])][:NEIGHBOURS]
