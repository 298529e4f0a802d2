"""The measurements that the ranker weighs: a row for each signal, a column for each candidate passage.

A search is mostly the overhead of small NumPy calls, so signals are computed together where they can be.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from casenote.search import traits
from casenote.search.candidates import WeighedQuery, unit
from casenote.search.dates import Period
from casenote.search.query import Query, named_authors
from casenote.search.terms import as_array, word_terms
from casenote.search.topics import LEVELS
from casenote.search.word_match import best_matches
from casenote.store.index import Floats, Index, Pool
from casenote.store.index.vectors import product

# A name is a group, a dot, and the signal's own name. Each line is filled at once.
SIGNALS = (
    "meaning.whole", "meaning.rare_words", "meaning.typical", "meaning.expected", "words.rare", "terms.bm25",
    "meaning.whole_gap", "meaning.rare_words_gap", "meaning.typical_gap", "meaning.expected_gap", "words.rare_gap",
    "terms.bm25_gap",
    "terms.share", "words.all", "words.standing_out", "words.expected", "literal.share", "subject.share",
    "topic.told", "topic.share",
    "author.named", "author.mentioned", "author.asked",
    "date.within", "date.soon_after", "date.soon_before",
    "wording.time", "wording.asks", "wording.first_person", "wording.name", "wording.number",
    "role.assistant", "role.user", "standing.instruction", "standing.preference",
    "answer.time", "answer.name", "answer.number", "role.assistant_asked", "role.user_unasked",
    "wording.length", "wording.rare_terms", "wording.new_terms", "role.lead",
    "thread.member", "thread.previous", "thread.second_previous", "thread.following", "thread.answers",
    "thread.answers_words", "thread.like_previous", "thread.like_following",
    "thread.with_previous", "thread.before", "thread.around", "thread.wide", "thread.best", "thread.new",
)  # fmt: skip
ROW = {name: row for row, name in enumerate(SIGNALS)}

_DAY = 86_400  # seconds
_DAYS_TO_FADE = 7
_OFF_TOPIC = 0.2
_EXACT_MATCH = 0.5
_BUCKETS = 1 << 14  # for counting the candidates' terms, where a few collisions do no harm
_TRAIT_ROWS = (np.arange(1 << traits.COUNT) >> np.arange(traits.COUNT)[:, None] & 1).astype(np.float32)
_ANSWERS = (
    (traits.TELLS_TIME, "answer.time", "wording.time"),
    (traits.HAS_NAME, "answer.name", "wording.name"),
    (traits.HAS_NUMBER, "answer.number", "wording.number"),
)


@dataclass(frozen=True, slots=True)
class Measured:
    signals: Floats
    cosines: Floats  # with the query, as the embedder gives them
    counts: Floats  # of each of the query's terms in each passage
    topical: list[bool]  # which of those terms are not an author's name or a day's
    matches: Floats | None  # how well each passage matches each of the query's topical words, if words have vectors
    word_weights: Floats


def measure(index: Index, weighed: WeighedQuery, pool: Pool, *, use_words: bool = True) -> Measured:
    query = weighed.query
    signals = np.zeros((len(SIGNALS), len(pool.ids)), np.float32)
    named = named_authors(query, pool.author_names)
    names = sorted({word for found in named.values() for word in found})
    # An author is matched as an author and "yesterday" as a date, so neither must also count as a topic.
    spent = {*names, *(query.date_words if query.periods and _measure_dates(signals, pool, query) else ())}
    topical = [word not in spent for word in query.terms.values()]
    counts, shares = _measure_terms(signals, pool, weighed, topical, names)
    if named:
        wrote = np.zeros(len(pool.author_names), np.float32)
        wrote[list(named)] = 1
        signals[ROW["author.named"]] = wrote[pool.authors]
        signals[ROW["author.mentioned"]] *= 1 - signals[ROW["author.named"]]
        signals[ROW["author.asked"]] = 1

    kept = [row for row, word in enumerate(query.vector_words) if word not in spent] if use_words else []
    vectors, focus, matches, weights = pool.vectors, query.encoding.vector, None, shares
    if kept:
        units = weighed.word_units.take(kept, axis=0)
        weights = np.array([weighed.word_idf[row] for row in kept], np.float32)
        weights /= weights.sum()
        focus, on_topic = unit(weights @ units), math.sqrt(query.expected.dot(query.expected))
        if on_topic > _OFF_TOPIC:  # One telling word can be lost in a long turn's vector.
            units = np.concatenate([units, query.expected[None]])
        matches = best_matches(units, index.word_bits(pool.ids))
        if on_topic > _OFF_TOPIC:
            signals[ROW["words.expected"]], matches = on_topic * matches[-1], matches[:-1]
    mean = np.full(len(vectors), 1 / len(vectors), np.float32) @ vectors
    signals[:4] = product(np.array([query.encoding.vector, focus, mean, query.expected]), vectors.T)
    cosines = signals[0].copy()
    if (spread := 1.0 if query.preset else _spread(mean, len(vectors))) < 1:
        signals[:3] = 1 - (1 - signals[:3]) / spread
    if matches is None:  # An embedder that nothing was fitted on is not second-guessed.
        signals[2:4] = 0

    coverage = np.minimum(counts, 1)
    if matches is not None:
        # The very word counts even where it has no vector, as in a tag, or an odd one.
        padded = np.concatenate([coverage, signals[-1:]])
        np.maximum(matches, _EXACT_MATCH * padded.take([weighed.word_terms[row] for row in kept], axis=0), out=matches)
        coverage = matches
    if len(coverage):
        signals[ROW["words.rare"]] = weights @ coverage
        signals[ROW["words.all"]] = coverage.sum(axis=0) / len(coverage)
        peaks = np.exp(8 * coverage if kept else 3 * coverage)
        peaks *= len(vectors) / peaks.sum(axis=1, keepdims=True)
        signals[ROW["words.standing_out"]] = weights @ np.log1p(peaks)
    signals[6:12] = signals[:6] - signals[:6].max(axis=1, keepdims=True)
    _measure_traits(signals, pool, query)
    if pool.threads.any():
        _measure_threads(signals, pool, coverage, weights, spread)
    return Measured(signals, cosines, counts, topical, matches, weights)


def _spread(mean: Floats, count: int) -> float:
    """Some embedders crowd all cosines near 1. This is by how much, from the mean of `count` unit vectors."""
    mean_cosine = (float(mean.dot(mean)) * count - 1) / max(count - 1, 1)
    return min(1.0, max(0.15, (1 - mean_cosine) / 0.55))


def _measure_terms(
    signals: Floats, pool: Pool, weighed: WeighedQuery, topical: list[bool], names: list[str]
) -> tuple[Floats, Floats]:
    """Returns how often each passage holds each of the query's terms, and each term's share of the query."""
    query, size = weighed.query, len(pool.ids)
    owners = np.arange(size).repeat(pool.term_counts)
    buckets = (pool.terms & (_BUCKETS - 1)).astype(np.intp)
    name_terms = [word_terms(name)[0] for name in names]
    wanted = as_array([*query.terms, *name_terms, *query.topics, *query.phrases])
    counts = _count_terms(pool, wanted, owners, buckets)
    own, topics, phrases = len(query.terms), len(query.terms) + len(names), len(wanted) - len(query.phrases)

    idf = [value * known * topic for value, known, topic in zip(weighed.idf, weighed.known, topical, strict=True)]
    total = sum(idf) + 1
    shares = np.array([value / total for value in idf], np.float32)
    lengths = pool.term_counts.astype(np.float32)
    frequency, held = counts[:own], np.minimum(counts, 1)
    saturation = frequency + (0.6 + lengths * (0.6 / max(weighed.mean_terms, 1)))
    signals[ROW["terms.bm25"]] = (2.2 * shares) @ (frequency / saturation)
    signals[ROW["terms.share"]] = shares @ held[:own]
    if query.literal_terms:
        literal = [value * (term in query.literal_terms) for term, value in zip(query.terms, idf, strict=True)]
        signals[ROW["literal.share"]] = np.array(literal, np.float32) @ held[:own] / (sum(literal) + 0.5)
    if names:
        signals[ROW["author.mentioned"]] = held[own:topics].min(axis=0)
    if query.topics:
        chances, told = np.array(list(query.topics.values()), np.float32), counts[topics:phrases] / len(LEVELS)
        signals[ROW["topic.told"]] = chances @ told
        # A topic that many passages tell of singles out none of them.
        signals[ROW["topic.share"]] = (chances / np.maximum(np.vecdot(told, told), 1)) @ np.square(told)
    # How much of the query is the very name that a passage is about.
    for row in np.flatnonzero(held[phrases:].any(axis=1)).tolist():
        phrase = query.phrases[int(wanted[phrases + row])]
        covered = sum(value for word, value in zip(query.terms.values(), idf, strict=True) if word in phrase)
        signals[ROW["subject.share"]] += math.sqrt(covered / total) * held[phrases + row]

    signals[ROW["wording.length"]] = np.log1p(lengths)
    if pool.threads.any():  # A turn that brings words of its own tells more than one that echoes others.
        first_owner = np.empty(_BUCKETS, np.intp)
        first_owner[buckets[::-1]] = owners[::-1]
        rare = np.bincount(owners, 1 / np.bincount(buckets)[buckets], size)
        new = np.bincount(owners, first_owner[buckets] == owners, size)
        signals[ROW["wording.rare_terms"] : ROW["wording.new_terms"] + 1] = np.log1p([rare, new]) * (pool.threads != 0)
    return frequency, shares


def _count_terms(pool: Pool, wanted: NDArray[np.int32], owners: NDArray[np.intp], buckets: NDArray[np.intp]) -> Floats:
    """By term and passage. Only the few terms that share a bucket with a wanted one are compared."""
    size = len(pool.ids)
    likely = np.zeros(_BUCKETS, np.bool_)
    likely[wanted & (_BUCKETS - 1)] = True
    positions = likely[buckets].nonzero()[0]
    rows, columns = np.divmod((wanted[:, None] == pool.terms[positions]).ravel().nonzero()[0], max(len(positions), 1))
    counts = np.bincount(rows * size + owners[positions[columns]], minlength=len(wanted) * size)
    return counts.reshape(-1, size).astype(np.float32)


def _measure_traits(signals: Floats, pool: Pool, query: Query) -> None:
    first = ROW["wording.time"]
    signals[first : first + traits.COUNT] = _TRAIT_ROWS.take(pool.traits, axis=1, mode="wrap")
    for trait, name, source in _ANSWERS:
        if query.wanted_traits & trait:
            signals[ROW[name]] = signals[ROW[source]]
    # Wording tells a turn that informs from small talk. A note outside any thread was written to inform.
    signals[first : ROW["wording.number"] + 1] *= pool.threads != 0
    by_assistant = signals[ROW["role.assistant"]]
    if by_assistant.any():
        # By how much the assistant's passage is closer than any of the others.
        closeness = signals[ROW["meaning.rare_words"]] + signals[ROW["words.rare"]]
        signals[ROW["role.lead"]] = by_assistant * np.maximum(closeness - (closeness * (1 - by_assistant)).max(), -0.1)
        if query.asks_assistant:
            signals[[ROW["role.assistant_asked"], ROW["role.user_unasked"]]] = by_assistant, signals[ROW["role.user"]]
            signals[ROW["role.assistant"] : ROW["role.user"] + 1] = 0


def _measure_threads(signals: Floats, pool: Pool, coverage: Floats, weights: Floats, spread: float) -> None:
    own = np.arange(len(pool.ids))
    member, has_previous, has_following = pool.threads != 0, pool.previous >= 0, pool.following >= 0
    previous, following = np.where(has_previous, pool.previous, own), np.where(has_following, pool.following, own)
    two_back, two_on = previous[previous], following[following]
    focused, covered = signals[ROW["meaning.rare_words"]], signals[ROW["words.rare"]]
    focused = focused - focused.sum() / len(own)
    before = focused[previous] * has_previous
    asked = signals[ROW["wording.asks"]][previous] * has_previous
    like_previous = (1 - (1 - np.vecdot(pool.vectors, pool.vectors.take(previous, axis=0))) / spread) * has_previous
    signals[ROW["thread.member"] : ROW["thread.like_following"] + 1] = (
        member,
        before,
        before[previous] * has_previous,
        focused[following] * has_following,
        before * asked,
        (covered[previous] - covered.sum() / len(own)) * asked,
        like_previous,
        like_previous[following] * has_following,
    )
    # How much better the query is covered when nearby passages may each match a part of it.
    windows = np.empty((4, *coverage.shape), np.float32)
    with_previous, with_two, around, wide = windows
    one_back = coverage.take(previous, axis=1)
    earlier = np.maximum(one_back, coverage.take(two_back, axis=1))
    np.maximum(coverage, one_back, out=with_previous)
    np.maximum(coverage, earlier, out=with_two)
    np.maximum(with_two, with_two.take(two_on, axis=1), out=around)
    np.maximum(around.take(two_back, axis=1), around.take(two_on, axis=1), out=wide)
    signals[ROW["thread.with_previous"] : ROW["thread.wide"] + 1] = weights @ windows - covered
    groups = np.sort(pool.threads).searchsorted(pool.threads)
    best_in_thread = np.zeros(len(own), np.float32)
    np.maximum.at(best_in_thread, groups, covered)
    signals[ROW["thread.best"]] = (best_in_thread[groups] - covered) * member
    signals[ROW["thread.new"]] = weights @ np.maximum(coverage - earlier * has_previous, 0) * member


def _measure_dates(signals: Floats, pool: Pool, query: Query) -> bool:
    """Returns whether any passage is from a period that was counted back from today."""
    seconds = pool.times / 1e6
    within, after, before = signals[ROW["date.within"] : ROW["date.soon_before"] + 1]
    found = False
    for period in query.periods:
        for one in _occurrences(period, seconds):
            start, end = one.bounds(query.zone)
            inside = (start <= seconds) & (seconds < end)
            fading = np.exp(np.minimum(np.minimum(seconds - start, end - seconds), 0) / (_DAY * _DAYS_TO_FADE))
            np.maximum(within, inside, out=within)
            np.maximum(after, fading * (seconds >= end), out=after)
            np.maximum(before, fading * (seconds < start), out=before)
            found |= period.relative and bool(inside.any())
    signals[ROW["date.soon_after"] : ROW["date.soon_before"] + 1] *= 1 - within
    return found


def _occurrences(period: Period, seconds: NDArray[np.float64]) -> Sequence[Period]:
    """A period without a year, in each of the years that the candidates are from."""
    if not period.recurs:
        return [period]
    years = {1970 + year for year in (seconds // (365.2425 * _DAY)).astype(int).tolist()}
    month, days = period.first.month, timedelta(period.first.day - 1)
    starts = (date(year, month, 1) + days for year in years if 1970 < year < 9999)
    return [Period(start, start + (period.last - period.first)) for start in starts]
