"""Search one scope's notes."""

from casenote.context import Context
from casenote.records.notes import Hit
from casenote.store import notes
from casenote.store.filters import Filters
from casenote.store.passages import PART_BITS, Shelf


def search(context: Context, text: str, k: int, filters: Filters, *, count: bool = True) -> list[Hit]:
    """`count` says whether the hits are being served, and so add to their notes' retrieval counts."""
    restriction = filters.restriction(context.scope)
    vector = context.encode([text])[0].vector
    with context.index(Shelf.NOTES) as (transaction, index):
        if restriction:
            index.restrict(restriction)
        ids, cosines = index.nearest(vector, 2 * k)
        scores: dict[int, float] = {}
        for seq, cosine in zip((ids >> PART_BITS).tolist(), cosines.tolist(), strict=True):
            scores.setdefault(seq, cosine)
        found = notes.by_seq(transaction, list(scores)[:k])
        stored = [found[seq] for seq in list(scores)[:k]]
        if count:
            context.retrievals.count(context.scope, stored)
        records = notes.records(transaction, stored)
    context.retrievals.save_if_due()
    return [
        Hit(note, score, f"similar meaning ({score:.2f})")
        for note, score in zip(records, scores.values(), strict=False)
    ]
