"""The measurements that the ranker weighs, one array over the candidates for each."""

from dataclasses import dataclass
from datetime import date
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from casenote.search import traits
from casenote.search.candidates import WeighedQuery, focus
from casenote.search.dates import Period
from casenote.search.query import Query, named_authors
from casenote.search.terms import as_array, fold, word_terms
from casenote.search.traits import has_trait
from casenote.search.word_match import best_matches
from casenote.store.index import Floats, Index, Pool, Terms

_DAY = 86_400_000_000  # microseconds
_EPOCH = date(1970, 1, 1).toordinal()
_DAYS_TO_FADE = 7
_EXACT_MATCH = 0.5
_ANSWERS = {"answer.time": traits.TELLS_TIME, "answer.name": traits.HAS_NAME, "answer.number": traits.HAS_NUMBER}
Signals = dict[str, Floats]


@dataclass(frozen=True, slots=True)
class Measured:
    signals: Signals
    cosines: Floats
    held: NDArray[np.bool_]  # which of the query's terms each passage holds, by term and passage
    names: list[str]  # the query's words that name an author
    has_words: bool


def measure(index: Index, weighed: WeighedQuery, pool: Pool, *, use_words: bool = True) -> Measured:
    query = weighed.query
    named = named_authors(query, pool.author_names)
    names = sorted({word for found in named.values() for word in found})
    counts = _count_terms(pool, weighed.terms)
    held = counts > 0
    # A named author is matched as an author, so the name must not also count as a topic.
    idf = weighed.idf * np.array([word not in names for word in query.terms.values()], np.bool_)
    shares = idf / (idf.sum() + 1)
    word_weights = weighed.word_idf * np.array(
        [fold(query.encoding.words[position]) not in names for position in query.word_positions], np.bool_
    )
    spread = _spread(pool.vectors)
    cosines = pool.vectors @ query.encoding.vector
    focused = pool.vectors @ focus(query, word_weights) / spread
    thread = ThreadSignals(pool)
    length = pool.term_counts / max(weighed.mean_terms, 1)
    signals = {
        "meaning.whole": cosines / spread,
        "meaning.standalone": _standalone(pool, cosines / spread),
        "meaning.rare_words": focused,
        "terms.bm25": shares @ (counts * 2.2 / (counts + 0.6 + 0.6 * length)),
        "terms.share": shares @ held,
        "literal.share": _literal_share(weighed, held),
        "subject.share": _subject_share(pool, query, shares),
        "author.named": _about(pool, named, names),
        **_date_signals(pool, query.periods),
        **{name: has_trait(pool.traits, trait) for name, trait in _ANSWERS.items() if query.wanted_traits & trait},
        **thread.of_turns(focused),
    }
    has_words = use_words and bool(word_weights.any())
    if has_words:
        assert query.encoding.word_vectors is not None
        kept = word_weights > 0
        vectors = query.encoding.word_vectors[query.word_positions][kept]
        matches = best_matches(vectors, index.word_bits(pool.ids)) / spread
        # The very word counts even where it has no vector, as in a tag, or an odd one.
        for row, position in enumerate(compress(weighed.word_terms, kept)):
            if position >= 0:
                np.maximum(matches[row], held[position] * np.float32(_EXACT_MATCH), out=matches[row])
        weights = word_weights[kept] / word_weights.sum()
        signals["words.rare"] = weights @ matches
        signals["words.all"] = matches.mean(axis=0)
        signals |= thread.of_windows(matches, weights)
    else:
        signals |= thread.of_windows(held.astype(np.float32), shares)
    return Measured(signals, cosines, held, names, has_words)


def _spread(vectors: Floats) -> float:
    """Some embedders crowd all cosines near 1. Dividing by this puts them on one scale."""
    count = len(vectors)
    total = vectors.sum(axis=0)
    mean_cosine = (float(total @ total) - count) / max(count * (count - 1), 1)
    return min(1.0, max(0.2, (1 - mean_cosine) / 0.6))


def _count_terms(pool: Pool, terms: Terms) -> Floats:
    """How often each term stands in each passage."""
    size = len(pool.ids)
    rows, positions = np.divmod(np.flatnonzero(terms[:, None] == pool.terms), max(len(pool.terms), 1))
    owners = np.searchsorted(np.cumsum(pool.term_counts), positions, side="right")
    return np.bincount(rows * size + owners, minlength=len(terms) * size).reshape(-1, size).astype(np.float32)


def _standalone(pool: Pool, cosines: Floats) -> Floats:
    """A note outside any thread says all that it means, so its cosine deserves more trust than a turn's.

    It is measured from the level of the best few, so that such notes gain nothing on turns as a class.
    """
    level = np.sort(cosines)[-5:].mean()
    relative: Floats = (cosines - level) * (pool.threads == 0)
    return relative


def _literal_share(weighed: WeighedQuery, held: NDArray[np.bool_]) -> Floats:
    literal = set(weighed.query.literal_terms)
    idf = weighed.idf * np.array([term in literal for term in weighed.query.terms], np.bool_)
    share: Floats = idf @ held / (idf.sum() + 0.5)
    return share


def _subject_share(pool: Pool, query: Query, shares: Floats) -> Floats:
    """How much of the query is the very name that a passage is about."""
    result = np.zeros(len(pool.ids), np.float32)
    phrases = as_array(query.phrases)
    if found := phrases[(phrases[:, None] == pool.terms).any(axis=1)].tolist():
        covered = np.array([[word in query.phrases[term] for word in query.terms.values()] for term in found])
        result = np.sqrt(covered @ shares) @ (_count_terms(pool, as_array(found)) > 0)
    return result


def _about(pool: Pool, named: dict[int, list[str]], names: list[str]) -> Floats:
    """Whether a named author wrote a passage, or is spoken of in it, not merely spoken to."""
    wrote = np.zeros(len(pool.author_names), np.bool_)
    wrote[list(named)] = True
    about = wrote[pool.authors]
    if names:
        terms = as_array([*(word_terms(name)[0] for name in names), *map(traits.address_term, names)])
        mentions, addresses = np.split(_count_terms(pool, terms), 2)
        about |= (mentions > addresses).all(axis=0)
    return about.astype(np.float32)


def _date_signals(pool: Pool, periods: list[Period]) -> Signals:
    if not periods:
        return {}
    days = np.clip(pool.times // _DAY + _EPOCH, 1, date.max.toordinal())
    distinct, positions = np.unique(days, return_inverse=True)
    years = [date.fromordinal(day).year for day in distinct.tolist()]
    within, after, before = np.zeros((3, len(distinct)), np.float32)
    for period in periods:
        bounds = {year: [day.toordinal() for day in period.bounds(year)] for year in set(years)}
        first, last = np.array([bounds[year] for year in years]).T
        within = np.maximum(within, (first <= distinct) & (distinct <= last))
        after = np.maximum(after, (distinct > last) * np.exp(-np.abs(distinct - last) / _DAYS_TO_FADE))
        before = np.maximum(before, (distinct < first) * np.exp(-np.abs(distinct - first) / _DAYS_TO_FADE))
    outside = 1 - within
    return {
        "date.within": within[positions],
        "date.soon_after": (after * outside)[positions],
        "date.soon_before": (before * outside)[positions],
    }


class ThreadSignals:
    """A passage with no thread gets the others' average, so that it is not at a disadvantage."""

    def __init__(self, pool: Pool) -> None:
        own = np.arange(len(pool.ids))
        self._traits = pool.traits
        self._has_following = pool.following >= 0
        self._has_previous = pool.previous >= 0
        self._previous = np.where(self._has_previous, pool.previous, own)
        self._following = np.where(self._has_following, pool.following, own)
        self._threaded = pool.threads != 0
        self._count = int(self._threaded.sum())
        self._order = np.argsort(pool.threads, kind="stable")
        ordered = pool.threads[self._order]
        begins = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        self._starts = np.flatnonzero(begins)
        self._groups = np.empty_like(own)
        self._groups[self._order] = np.cumsum(begins) - 1

    def of_turns(self, scores: Floats) -> Signals:
        """The scores of the turns on each side, and the kind of turn that this one is."""
        if not self._count:
            return {}
        asks = has_trait(self._traits, traits.ASKS)
        centred = scores - scores.mean()
        previous = centred[self._previous] * self._has_previous
        return self._even_out(
            {
                "thread.previous": previous,
                "thread.answers": previous * asks[self._previous],
                "thread.second_previous": previous[self._previous] * self._has_previous,
                "thread.following": centred[self._following] * self._has_following,
                "wording.asks": asks,
                "wording.first_person": has_trait(self._traits, traits.FIRST_PERSON),
                "wording.time": has_trait(self._traits, traits.TELLS_TIME),
                "wording.name": has_trait(self._traits, traits.HAS_NAME),
                "wording.number": has_trait(self._traits, traits.HAS_NUMBER),
            }
        )

    def of_windows(self, matches: Floats, weights: Floats) -> Signals:
        """How much better the query is covered when nearby passages may each match a part of it."""
        if not self._count:
            return {}
        with_previous = np.maximum(matches, matches.take(self._previous, axis=1))
        before = np.maximum(matches, with_previous.take(self._previous, axis=1))
        two_back, two_on = self._previous[self._previous], self._following[self._following]
        around = np.maximum(before, before.take(two_on, axis=1))
        wide = np.maximum(around.take(two_back, axis=1), around.take(two_on, axis=1))
        own = weights @ matches
        best_in_thread = np.maximum.reduceat(own[self._order], self._starts)[self._groups]
        return self._even_out(
            {
                "thread.with_previous": weights @ with_previous - own,
                "thread.before": weights @ before - own,
                "thread.around": weights @ around - own,
                "thread.wide": weights @ wide - own,
                "thread.best": best_in_thread - own,
            }
        )

    def _even_out(self, signals: Signals) -> Signals:
        if self._count < len(self._threaded):
            for values in signals.values():
                values[~self._threaded] = values[self._threaded].mean()
        return signals
