"""Search one scope's notes: rank passages, follow links, and put current facts before outdated ones."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.records.notes import SUPERSEDES, Hit, Link, Note
from casenote.search.candidates import WeighedQuery, find_candidates
from casenote.search.query import clean, read_query
from casenote.search.ranker import rank
from casenote.store import links, notes, revisions
from casenote.store.database import Transaction
from casenote.store.filters import Filters
from casenote.store.index import Ids, Index
from casenote.store.notes import StoredNote
from casenote.store.passages import PART_BITS, Corpus

_LEADERS = 3
_LINKS_WEIGHED = 40
_LINKS_PER_LEADER = 8
# A link of full strength closes this share of the gap between a leader's score and the linked note's.
_LIFT = 0.8
_BACKWARDS = 0.6  # A note that points at a leader is a weaker lead than one that the leader points at.
_PROPOSED = 0.25  # A weak model links nearly every note, and is sure of each link.
_WORTH_FETCHING = 0.4  # the least lift for which a note from outside the candidates is ranked too
_NOTABLE_GAIN = 0.5
_OUTDATED_PENALTY = 0.01
_MAX_SUCCESSORS = 50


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


def _hit(result: "Result", note: Note, reasons: list[str], at_present: bool) -> Hit:
    if result.via:
        reasons.insert(0, f"through a link from {result.via} ({result.link_reason})")
    outdated = at_present and note.superseded_by is not None
    if outdated:
        reasons.insert(0, f"outdated, superseded by {note.superseded_by}")
    return Hit(note, result.score, "; ".join(reasons), result.via, outdated)


@dataclass(slots=True)
class Result:
    """`position` is that of the note's best passage in the ranking; a note brought in as a successor has none."""

    seq: int
    score: float
    position: int | None
    via: str | None = None
    link_reason: str | None = None


@dataclass(frozen=True, slots=True)
class _Lead:
    leader: StoredNote
    link: Link
    lift: float


class Results:
    def __init__(
        self,
        transaction: Transaction,
        index: Index,
        weighed: WeighedQuery,
        candidates: Ids,
        *,
        k: int,
        relevant_only: bool,
        without: Collection[str],
    ) -> None:
        self._transaction, self._index, self._weighed = transaction, index, weighed
        self._k, self._relevant_only, self._without = k, relevant_only, without
        self.stored: dict[int, StoredNote] = {}
        self.links: dict[str, list[Link]] = {}
        self._rank(candidates)
        if "links" not in without:
            self._follow_links(candidates)

    def best(self) -> list[Result]:
        chosen = sorted(self._results.values(), key=lambda result: -result.score)[: self._k]
        self._load([result.seq for result in chosen])
        return chosen

    def prefer_current(self) -> None:
        """Give an outdated note's place to the note that now holds, and put the outdated one next."""
        for result in self.best():
            outdated = self.stored[result.seq]
            current = self._current(outdated)
            if current is outdated or not len(self._index.passages_of([current.seq], 1)):
                continue
            successor = self._results.setdefault(current.seq, Result(current.seq, -np.inf, None))
            if successor.score < result.score:
                successor.score, successor.via, successor.link_reason = result.score, outdated.id, "supersedes it"
            result.score -= _OUTDATED_PENALTY

    def _rank(self, candidates: Ids) -> None:
        self.ranking = ranking = rank(self._index, self._weighed, candidates, self._without)
        allowed = np.flatnonzero(ranking.pool.allowed)
        # Worst first, so that each note ends up with its best passage.
        order = allowed[np.argsort(-ranking.scores[allowed], kind="stable")][::-1]
        self._positions = dict(zip((ranking.pool.ids[order] >> PART_BITS).tolist(), order.tolist(), strict=True))
        self._results: dict[int, Result] = {}
        for position in order[::-1].tolist():
            if not self._relevant_only or ranking.is_related(position):
                self._admit(int(ranking.pool.ids[position]) >> PART_BITS)
                if len(self._results) == self._k:
                    break

    def _admit(self, seq: int) -> Result:
        position = self._positions[seq]
        return self._results.setdefault(seq, Result(seq, float(self.ranking.scores[position]), position))

    def _follow_links(self, candidates: Ids) -> None:
        leads = [lead for result in self.best()[:_LEADERS] for lead in self._leads(self.stored[result.seq])]
        if not leads:
            return
        seqs = notes.seqs_of(self._transaction, [lead.link.target for lead in leads])
        strong = {seqs[lead.link.target] for lead in leads if lead.lift >= _WORTH_FETCHING}
        if len(outside := self._index.passages_of(sorted(strong - self._positions.keys()), 1)):
            self._rank(np.concatenate([candidates, outside]))
        for lead in leads:
            seq = seqs[lead.link.target]
            if seq not in self._positions:
                continue
            own, leading = (float(self.ranking.scores[self._positions[end]]) for end in (seq, lead.leader.seq))
            gain = lead.lift * (leading - own)
            was_a_hit = seq in self._results
            if self._relevant_only and not was_a_hit and lead.lift < _WORTH_FETCHING:
                continue
            result = self._admit(seq)
            if own + gain > result.score:
                result.score = own + gain
                if gain >= _NOTABLE_GAIN or result.via or not was_a_hit:
                    result.via, result.link_reason = lead.leader.id, lead.link.reason or lead.link.kind

    def _leads(self, leader: StoredNote) -> list[_Lead]:
        # Nearness only repeats what the ranker knows, and supersession has its own step.
        useful = [link for link in self.links[leader.id] if link.kind not in (links.SIMILAR, SUPERSEDES)]
        leads = [_Lead(leader, link, self._lift(leader, link)) for link in useful[:_LINKS_WEIGHED]]
        return sorted(leads, key=lambda lead: -lead.lift)[:_LINKS_PER_LEADER]

    def _lift(self, leader: StoredNote, link: Link) -> float:
        proposed = link.kind != links.NAME and revisions.is_a_models_link(self._transaction, leader.id, link)
        return _LIFT * link.strength * (_BACKWARDS if link.incoming else 1) * (_PROPOSED if proposed else 1)

    def _current(self, note: StoredNote) -> StoredNote:
        seen = {note.id}
        while len(seen) < _MAX_SUCCESSORS and (newer := notes.successor(self.links[note.id])) and newer not in seen:
            seen.add(newer)
            seq = notes.seqs_of(self._transaction, [newer])[newer]
            self._load([seq])
            note = self.stored[seq]
        return note

    def _load(self, seqs: list[int]) -> None:
        if missing := [seq for seq in seqs if seq not in self.stored]:
            loaded = notes.by_seq(self._transaction, missing)
            linked = links.of_notes(self._transaction, [note.id for note in loaded.values()])
            self.stored |= loaded
            self.links |= {note.id: linked[note.id] for note in loaded.values()}
