"""Search one scope's notes."""

from collections.abc import Collection

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.records.notes import Hit, Note
from casenote.search.candidates import find_candidates
from casenote.search.query import clean, read_query
from casenote.search.results import Result, Results
from casenote.store import notes
from casenote.store.filters import Filters
from casenote.store.passages import Corpus


def search(
    context: Context,
    text: str,
    k: int,
    filters: Filters,
    *,
    count: bool = True,
    encoding: Encoding | None = None,
    relevant_only: bool = False,
    without: Collection[str] = (),
) -> list[Hit]:
    """`count` says that the hits are being served, and so add to their notes' retrieval counts.

    `encoding` is the text's, if the caller has it. With `relevant_only`, unrelated notes do not fill up `k`.
    `without` names groups of signals to leave out, for ablations.
    """
    restriction = filters.restriction(context.scope)
    text = clean(text)
    if not text.strip():
        return []
    encoding = encoding or context.encode([text])[0]
    # With `as_of`, every note that passes the filter held at that time.
    at_present = filters.as_of is None
    with context.index(Corpus.NOTES) as (transaction, index):
        if restriction:
            index.restrict(restriction)
        weighed, candidates = find_candidates(index, read_query(text, encoding), k)
        if not len(candidates):
            return []
        results = Results(transaction, index, weighed, candidates, k=k, relevant_only=relevant_only, without=without)
        if at_present:
            results.prefer_current()
        best = results.best()
    stored = [results.stored[result.seq] for result in best]
    if count:
        context.retrievals.count(context.scope, stored)
        context.retrievals.save_if_due()
    reasons = iter(results.ranking.reasons([result.position for result in best if result.position is not None]))
    return [
        _hit(
            result,
            notes.record(note, results.links[note.id]),
            [] if result.position is None else next(reasons),
            at_present,
        )
        for result, note in zip(best, stored, strict=True)
    ]


def _hit(result: Result, note: Note, reasons: list[str], at_present: bool) -> Hit:
    if result.via:
        reasons.insert(0, f"through a link from {result.via} ({result.link_reason})")
    outdated = at_present and note.superseded_by is not None
    if outdated:
        reasons.insert(0, f"outdated, superseded by {note.superseded_by}")
    return Hit(note, result.score, "; ".join(reasons), result.via, outdated)
