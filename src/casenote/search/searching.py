"""Search notes: rank passages, follow links, and put current facts before outdated ones."""

import heapq
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.errors import InputError
from casenote.limits import check_names, check_share
from casenote.records.notes import SUPERSEDES, Hit, Link
from casenote.search.candidates import Candidates, WeighedQuery, find_candidates
from casenote.search.duplicates import without_duplicates
from casenote.search.excerpts import passage_text
from casenote.search.query import Query, clean, read_query
from casenote.search.ranker import rank
from casenote.search.relevance import estimate
from casenote.search.signals import ROW
from casenote.statements.answering import HITS_WEIGHED, Answers, Match
from casenote.statements.currency import Currency, Question, Timeline
from casenote.store import blocks, links, notes, revisions
from casenote.store.database import Transaction
from casenote.store.filters import Filters
from casenote.store.index import Floats, Index
from casenote.store.notes import StoredNote
from casenote.store.passages import PART_BITS, Corpus
from casenote.store.selection import Selection

_ROOM_FOR_DUPLICATES = 3
_LEADERS = 3
_LINKS_WEIGHED = 40
_LINKS_PER_LEADER = 8
# A link of full strength closes this share of the gap between a leader's score and the linked note's.
_LIFT = 0.8
_BACKWARDS = 0.6  # A note that points at a leader is a weaker lead than one that the leader points at.
_PROPOSED = 0.25  # A weak model links nearly every note, and is sure of each link.
_WORTH_FETCHING = 0.4  # the least lift for which a note from outside the candidates is ranked too
_NOTABLE_GAIN = 0.5
_NEAR_THE_BEST = 1.5
_OUTDATED_PENALTY = 0.01
_MAX_SUCCESSORS = 50
_ANSWER_GAIN = 1.0
_MATCH_ROWS = [ROW[name] for name in ("topic.told", "words.rare", "terms.share")]


def search(
    context: Context,
    text: str,
    k: int,
    filters: Filters,
    *,
    min_relevance: float | None = None,
    scopes: Iterable[str] | None = None,
    for_prompt: bool = False,
    count: bool = True,
    encoding: Encoding | None = None,
    without: Collection[str] = (),
) -> list[Hit]:
    """`for_prompt` leaves out near-duplicates and, unless `min_relevance` is given, what is unlikely to help.

    `count` adds the hits to their notes' retrieval counts. `encoding` is the text's, if the caller has it.
    `without` names groups of signals to leave out, for ablations.
    """
    least = 0.0 if min_relevance is None else check_share(min_relevance, "min_relevance")
    contexts = [context] if scopes is None else [context.scoped(name) for name in check_scopes(scopes)]
    restrictions = [filters.restriction(one.scope, one.settings) for one in contexts]
    text = clean(text)
    if not text.strip():
        return []
    query = read_query(context, text, filters.zone(context.settings), encoding)
    options = _Options(
        k=k * _ROOM_FOR_DUPLICATES if for_prompt else k,
        relevant_only=for_prompt and min_relevance is None,
        at_present=filters.as_of is None,  # With `as_of`, every note that passes the filter held at that time.
        as_of=filters.moment(context.settings),
        without=without,
    )
    each = [_search_scope(*pair, query, options) for pair in zip(contexts, restrictions, strict=True)]
    found = [one for one in (each[0] if len(each) == 1 else _merge(each)) if one.relevance >= least]
    if for_prompt:
        return without_duplicates([(one.hit(options.at_present), one.vector) for one in found])[:k]
    for one in contexts if count else ():
        one.retrievals.count(one.scope, [own.stored for own in found[:k] if own.scope == one.scope])
        one.retrievals.save_if_due()
    return [one.hit(options.at_present) for one in found[:k]]


def check_scopes(scopes: Iterable[str]) -> tuple[str, ...]:
    if names := check_names(scopes, "scopes"):
        return names
    raise InputError("scopes is empty; name at least one, or leave it out to use the memory's own")


@dataclass(frozen=True, slots=True)
class _Options:
    k: int
    relevant_only: bool
    at_present: bool
    as_of: int | None
    without: Collection[str]


@dataclass(slots=True)
class _Found:
    """A note that may become a hit. `part` and `vector` are those of its best passage."""

    scope: str
    result: "Result"
    stored: StoredNote
    links: list[Link]
    relevance: float
    reasons: list[str]
    part: int = 0
    vector: Floats | None = None
    currency: Currency = Currency()
    blocked: bool = False

    def hit(self, at_present: bool) -> Hit:
        result, note, reasons = self.result, notes.record(self.stored, self.links, blocked=self.blocked), self.reasons
        if result.promoted:
            reasons = ["the likeliest present answer among the user's statements", *reasons]
        if result.via:
            reasons = [f"through a link from {result.via} ({result.link_reason})", *reasons]
        if outdated := at_present and note.superseded_by is not None:
            reasons = [f"outdated, superseded by {note.superseded_by}", *reasons]
        elif self.currency.replaced_by:
            outdated = self.currency.whole
            reasons = [f"outdated{'' if outdated else ' in part'}, replaced by {self.currency.replaced_by}", *reasons]
        excerpt = passage_text(note.full_text, self.part)
        why, parts = "; ".join(reasons), self.currency.outdated
        return Hit(note, result.score, why, result.via, outdated, excerpt, self.relevance, self.scope, parts)


def _search_scope(context: Context, restriction: Selection, query: Query, options: _Options) -> list[_Found]:
    with context.index(Corpus.NOTES) as (transaction, index):
        index.restrict(restriction)
        weighed, candidates = find_candidates(index, query, options.k)
        if not len(candidates.best):
            return []
        results = Results(transaction, index, weighed, candidates, options)
        question = Question(context, Timeline(transaction, options.as_of), query.text, query.encoding)
        currencies = results.prefer_latest(question)
        if options.at_present:
            results.prefer_current()
        best = results.best()
        blocked = blocks.blocked_among(transaction, [results.stored[result.seq].id for result in best])
    ranking = results.ranking
    relevance = estimate(ranking, context.embedding.embedder.name, results.stated)
    if options.relevant_only:
        worthy = [result for result in best if relevance.is_worth_showing(result.score)]
        # A request that matches is of little use without what came of it.
        reply = ranking.reply_to(worthy[0].position) if worthy else None
        best = [result for result in best if result in worthy or result.seq == reply]
    all_reasons = iter(ranking.reasons([result.position for result in best if result.position is not None]))
    found = []
    for result in best:
        stored, position = results.stored[result.seq], result.position
        one = _Found(context.scope, result, stored, results.links[stored.id], relevance.of(result.score), [])
        one.currency = currencies.get(result.seq, one.currency)
        if position is not None:
            one.reasons, one.vector = next(all_reasons), ranking.pool.vectors[position]
            one.part = int(ranking.pool.ids[position]) % (1 << PART_BITS)
        one.blocked = stored.id in blocked
        found.append(one)
    return found


def _merge(each: list[list[_Found]]) -> list[_Found]:
    """Scores of different scopes share no scale, so the log odds of relevance take their place."""
    merged = list(heapq.merge(*each, key=lambda one: -one.relevance))
    for one in merged:
        one.result.score = math.log((one.relevance + 1e-9) / (1 - one.relevance + 1e-9))
    return merged


@dataclass(slots=True)
class Result:
    """`position` is that of the note's best passage in the ranking; a note brought in as a successor has none."""

    seq: int
    score: float
    position: int | None
    via: str | None = None
    link_reason: str | None = None
    promoted: bool = False  # for its statement, over notes that the ranker put higher


@dataclass(frozen=True, slots=True)
class _Lead:
    leader: StoredNote
    link: Link
    lift: float


class Results:
    def __init__(
        self, transaction: Transaction, index: Index, weighed: WeighedQuery, candidates: Candidates, options: _Options
    ) -> None:
        self._transaction, self._index, self._weighed = transaction, index, weighed
        self._k, self._without = options.k, options.without
        self.stored: dict[int, StoredNote] = {}
        self.links: dict[str, list[Link]] = {}
        self.stated: float | None = None  # the chance that one of the user's statements answers, if any was weighed
        self._rank(candidates)
        if "links" not in self._without:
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
            if current is not outdated:
                self._give_way(result, current.seq, "supersedes it")

    def prefer_latest(self, question: Question) -> dict[int, Currency]:
        """The same for single statements. Gives what later ones make of each note that they bear on."""
        best = self.best()
        scores = {seq: self.ranking.scores.item(self._positions[seq]) for seq in self._leading}
        answers = Answers(question, scores, self._passing)
        self.stated, answer = answers.stated, answers.current(self._match)
        if answer and (result := self._fetch(answer)) and result is not best[0]:
            result.score = max(result.score + _ANSWER_GAIN, best[0].score + 2 * _OUTDATED_PENALTY)
            result.promoted = True
            best = self.best()
        # A mere guess at a change is worth a place only beside the best answer to a question about the present.
        open_to_guess = not (answer or self._weighed.query.asks_past)
        guessed = [one.seq for one in best if open_to_guess and one.score >= best[0].score - _NEAR_THE_BEST]
        currencies = question.currencies({result.seq: self.stored[result.seq] for result in best}, guessed)
        for result in best:
            if not (currency := currencies.get(result.seq)) or not (successor := currency.successor):
                continue
            # Where a link says what replaced a note, it knows better.
            linked = notes.successor(self.links[self.stored[result.seq].id])
            in_play = not linked and (currency.outdated or result.seq in guessed)
            if in_play and not self.ranking.singles_out(result.position, self._positions.get(successor)):
                self._give_way(result, successor, "a later word on the same matter")
        if fetched := {result.seq for result in self.best()} - {result.seq for result in best}:
            currencies |= question.currencies({seq: self.stored[seq] for seq in fetched})
        return currencies

    def _give_way(self, result: Result, seq: int, reason: str) -> None:
        if successor := self._fetch(seq):
            if successor.score < result.score:
                successor.score, successor.via, successor.link_reason = result.score, self.stored[result.seq].id, reason
            result.score -= _OUTDATED_PENALTY

    def _match(self, seq: int) -> Match:
        if (position := self._positions.get(seq)) is None:
            return Match()
        gap = self.ranking.scores.item(position) - self.ranking.scores.item(self._positions[self._leading[0]])
        return Match(gap, *self.ranking.measured.signals[_MATCH_ROWS, position].tolist())

    def _passing(self, seqs: list[int]) -> list[int]:
        passing: list[int] = (self._index.passages_of(seqs, 1) >> PART_BITS).tolist()
        return passing

    def _fetch(self, seq: int) -> Result | None:
        """None for a note that the filters keep out."""
        if seq in self._positions:
            return self._admit(seq)
        if not self._passing([seq]):
            return None
        return self._results.setdefault(seq, Result(seq, -np.inf, None))

    def _rank(self, candidates: Candidates) -> None:
        self.ranking = ranking = rank(self._index, self._weighed, candidates.pool(self._index), self._without)
        order = (-ranking.scores).argsort(kind="stable")
        order = order.compress(ranking.pool.allowed[order])
        seqs = (ranking.pool.ids[order] >> PART_BITS).tolist()
        # Worst first, so that each note ends up with its best passage.
        self._positions = dict(zip(seqs[::-1], order.tolist()[::-1], strict=True))
        ranked = list(dict.fromkeys(seqs))
        self._leading = ranked[:HITS_WEIGHED]  # Whatever `k` is, so that the first hit does not depend on it.
        self._results: dict[int, Result] = {}
        for seq in ranked[: self._k]:
            self._admit(seq)

    def _admit(self, seq: int) -> Result:
        position = self._positions[seq]
        return self._results.setdefault(seq, Result(seq, self.ranking.scores.item(position), position))

    def _follow_links(self, candidates: Candidates) -> None:
        leads = [lead for result in self.best()[:_LEADERS] for lead in self._leads(self.stored[result.seq])]
        if not leads:
            return
        seqs = notes.seqs_of(self._transaction, [lead.link.target for lead in leads])
        strong = {seqs[lead.link.target] for lead in leads if lead.lift >= _WORTH_FETCHING}
        if len(outside := self._index.passages_of(sorted(strong - self._positions.keys()), 1)):
            self._rank(replace(candidates, farther=np.concatenate([candidates.farther, outside])))
        for lead in leads:
            seq = seqs[lead.link.target]
            if seq not in self._positions:
                continue
            own, leading = (float(self.ranking.scores[self._positions[end]]) for end in (seq, lead.leader.seq))
            gain = lead.lift * (leading - own)
            was_a_hit = seq in self._results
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
