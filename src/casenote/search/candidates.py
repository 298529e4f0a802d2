"""A bounded set of passages worth ranking: near vectors, matching terms, and their neighbours in threads."""

import math
from dataclasses import dataclass

import numpy as np

from casenote.search.query import Query
from casenote.search.terms import as_array, word_terms
from casenote.search.traits import BY_ASSISTANT
from casenote.store.index import Floats, Ids, Index, Pool
from casenote.store.passages import PART_BITS

_BY_VECTOR = 16
_BY_TERMS = 16
_FARTHER = 80  # the nearest passages that are ranked at all; past _BY_VECTOR, without their neighbours
_ASSISTANTS = 10
_REACH = 2
_MAX_PASSAGES = 100_000
_WHOLE_QUERY = 0.3  # its weight beside its rare words


@dataclass(frozen=True, slots=True)
class WeighedQuery:
    """A query, with what this scope's statistics say of its terms and words."""

    query: Query
    idf: list[float]  # of each term
    known: list[bool]  # whether any passage holds each term
    word_idf: list[float]  # of each of the query's `word_positions`
    word_terms: list[int]  # the position in the query's terms of each of those words, or -1
    word_units: Floats  # their vectors, of unit length
    passages: int
    mean_terms: float


@dataclass(frozen=True, slots=True)
class Candidates:
    best: Ids
    farther: Ids

    def pool(self, index: Index) -> Pool:
        return index.pool(self.best, _REACH, self.farther)


def find_candidates(index: Index, query: Query, k: int) -> tuple[WeighedQuery, Candidates]:
    dated = (term for period in query.periods for term in period.terms(query.zone))
    terms = as_array([*query.terms, *dict.fromkeys(dated), *query.topics])
    statistics = index.statistics(terms)
    doc_freq, own = statistics.doc_freq.tolist(), len(query.terms)
    idf = [math.log1p((statistics.passages - count + 0.5) / (count + 0.5)) for count in doc_freq]
    term_positions = dict(zip(query.terms, range(own), strict=True))
    positions = [term_positions.get((word_terms(word) or (0,))[0], -1) for word in query.vector_words]
    word_idf = [idf[position] if position >= 0 else 1.0 for position in positions]
    vector, units = query.encoding.vector, np.empty((0, 0), np.float32)
    if positions and query.encoding.word_vectors is not None:
        units = query.encoding.word_vectors.take(query.word_positions, axis=0)
        units /= np.sqrt(np.vecdot(units, units) + 1e-12)[:, None]
        vector = unit(_WHOLE_QUERY * vector + query.expected + unit(np.array(word_idf, np.float32) @ units))
    known = [count > 0 for count in doc_freq]
    weighed = WeighedQuery(
        query, idf[:own], known[:own], word_idf, positions, units, statistics.passages, statistics.mean_terms
    )
    weights = np.array(idf, np.float32)
    weights[len(idf) - len(query.topics) :] *= list(query.topics.values())
    terms, weights = terms[known], weights[known]
    # An assistant writes ten times as much as its user, and would crowd the user's turns out.
    avoid = BY_ASSISTANT & statistics.traits
    near = _nearest(index, vector, k, avoid)
    best = [near[: max(_BY_VECTOR, k)], index.matching(terms, weights, max(_BY_TERMS, k), avoid)]
    if avoid:
        count = max(_BY_VECTOR, k) if query.asks_assistant else _ASSISTANTS
        wanting = len(near) < max(_FARTHER, k) or query.asks_assistant
        best += [_nearest(index, vector, k, 0, count) if wanting else index.nearest(vector, count)[0]]
        best += [index.matching(terms, weights, count)]
    return weighed, Candidates(np.concatenate(best), near)


def unit(vector: Floats) -> Floats:
    return vector / (math.sqrt(vector.dot(vector)) or 1.0)


def _nearest(index: Index, vector: Floats, k: int, avoid: int, wanted: int = _FARTHER) -> Ids:
    """The nearest passages, from at least `k` notes if there are that many."""
    count = max(wanted, k)
    near, _ = index.nearest(vector, count, avoid)
    # One long note can fill the list with its own passages.
    while len(near) == count < _MAX_PASSAGES and len(set((near >> PART_BITS).tolist())) < k:
        count *= 4
        near, _ = index.nearest(vector, count, avoid)
    if count > max(wanted, k):
        _, firsts = np.unique(near >> PART_BITS, return_index=True)
        near = np.concatenate([near[:wanted], near[np.sort(firsts)[:k]]])
    return near
