"""A bounded set of passages worth ranking: near vectors, matching terms, and their neighbours in threads."""

from dataclasses import dataclass

import numpy as np

from casenote.search.query import Query
from casenote.search.terms import as_array, fold, word_terms
from casenote.store.index import Floats, Ids, Index, Terms
from casenote.store.passages import PART_BITS

BY_VECTOR = 30
BY_TERMS = 30
REACH = 2
_MAX_PASSAGES = 100_000


@dataclass(frozen=True, slots=True)
class WeighedQuery:
    """A query, with what this scope's statistics say of its terms and words."""

    query: Query
    terms: Terms
    idf: Floats  # of each term; 0 for one that no passage holds
    word_idf: Floats  # of each of the query's `word_positions`
    word_terms: list[int]  # the position in `terms` of each of those words, or -1
    mean_terms: float


def find_candidates(index: Index, query: Query, k: int) -> tuple[WeighedQuery, Ids]:
    terms = as_array([*query.terms, *dict.fromkeys(term for period in query.periods for term in period.terms())])
    statistics = index.statistics(terms)
    doc_freq = statistics.doc_freq
    idf = np.log1p((statistics.passages - doc_freq + 0.5) / (doc_freq + 0.5)).astype(np.float32)
    own = len(query.terms)
    term_positions = {term: position for position, term in enumerate(query.terms)}
    words = (fold(query.encoding.words[position]) for position in query.word_positions)
    positions = [term_positions.get((word_terms(word) or (0,))[0], -1) for word in words]
    word_idf = np.array([idf[position] if position >= 0 else 1 for position in positions], np.float32)
    weighed = WeighedQuery(query, terms[:own], (idf * (doc_freq > 0))[:own], word_idf, positions, statistics.mean_terms)
    vector = query.encoding.vector + focus(query, word_idf)
    vector /= max(float(np.linalg.norm(vector)), 1e-9)
    near = _nearest(index, vector, k)
    matching = index.matching(terms[doc_freq > 0], idf[doc_freq > 0], max(BY_TERMS, k))
    return weighed, np.concatenate([near, matching])


def focus(query: Query, word_weights: Floats) -> Floats:
    """The query's vector with its rare words stressed."""
    if query.encoding.word_vectors is None or not word_weights.any():
        return query.encoding.vector
    vectors = query.encoding.word_vectors[query.word_positions]
    vector: Floats = (word_weights / np.linalg.norm(vectors, axis=1)) @ vectors
    return vector / np.linalg.norm(vector)


def _nearest(index: Index, vector: Floats, k: int) -> Ids:
    """The nearest passages, from at least `k` notes if there are that many."""
    count = max(BY_VECTOR, k)
    near, _ = index.nearest(vector, count)
    # One long note can fill the list with its own passages.
    while len(near) == count < _MAX_PASSAGES and len(set((near >> PART_BITS).tolist())) < k:
        count *= 4
        near, _ = index.nearest(vector, count)
    if count > max(BY_VECTOR, k):
        _, firsts = np.unique(near >> PART_BITS, return_index=True)
        near = np.concatenate([near[:BY_VECTOR], near[np.sort(firsts)[:k]]])
    return near
