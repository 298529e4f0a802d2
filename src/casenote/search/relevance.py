"""The chance that a note holds what a query asks for.

It is the chance that the scope holds an answer at all, times the chance that this note is then part of it. So it
falls with the score, and means the same on every query.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from casenote.embedding.loading import DEFAULT_EMBEDDER, MULTILINGUAL
from casenote.search.candidates import WeighedQuery
from casenote.search.ranker import Network, Ranking, fitted_weights
from casenote.search.signals import ROW, Measured
from casenote.search.topics import PRESETS
from casenote.store.index import Floats

# Each preset's cosines have a scale of their own. Any other embedder is judged by its candidates' contrast.
OTHER_MODEL = "other"

_OF_THE_BEST = (
    "meaning.rare_words", "words.rare", "words.standing_out", "words.expected", "author.named",
    "role.assistant_asked", "wording.length", "topic.told",
)  # fmt: skip
_ROWS = [ROW[name] for name in _OF_THE_BEST]
INPUTS = (
    "best_cosine", "best_lead", "passages", "terms", "terms_held", "first_person",
    "best_rare_words", "worst_word", "last_word", "on_topic", "best_expanded",
    "worst_but_one_word", "worst_word_in_best", "closest_word_in_best", "best_stated", "unstated",
    "needs_topic", "best_told", *_OF_THE_BEST,
)  # fmt: skip
# These rest on English stop words.
_ENGLISH_ONLY = (
    "terms", "first_person", "worst_word", "last_word", "worst_but_one_word", "worst_word_in_best", "words.rare",
    "wording.length",
)  # fmt: skip
_EXPECTED = 1.5  # the weight of the expected answer beside the query
_ON_TOPIC = 0.25
_SURE = 0.9  # for an exact identifier
_LIKELY = 0.6  # for a passage that is close, has every word of the query, or is from the day asked about
_CLOSE = 0.6  # cosine
_NEARLY_ALL = 0.9
_WORTH_SHOWING = 0.08  # a note's share, in a scope that has an answer
_NEAR_THE_BEST = 1.0  # in score. Where many notes answer, each has a small share.


@dataclass(frozen=True, slots=True)
class Relevance:
    answered: float  # the chance that the scope holds an answer
    threshold: float  # below which a recall takes it to hold none
    share_weights: list[float]
    best_score: float
    total: float  # the log of the sum of the exponentials of all scores

    def of(self, score: float) -> float:
        return self.answered * self._share(score)

    def is_worth_showing(self, score: float) -> bool:
        likely = self._share(score) >= _WORTH_SHOWING or score >= self.best_score - _NEAR_THE_BEST
        return likely and self.answered >= self.threshold

    def _share(self, score: float) -> float:
        by_odds, by_gap, bias = self.share_weights
        return logistic(by_odds * odds_of(score - self.total) + by_gap * (score - self.best_score) + bias)


def odds_of(log_share: float) -> float:
    """The log odds of a share, which is never taken to be certain."""
    log_share = min(log_share, -0.005)
    return log_share - math.log(-math.expm1(log_share))


def logistic(value: float) -> float:
    return 0.5 + 0.5 * math.tanh(value / 2)


def estimate(ranking: Ranking, embedder: str, stated: float | None) -> Relevance:
    """`stated` is the chance that one of the user's statements answers, if any was weighed."""
    model = PRESETS.get(embedder, OTHER_MODEL)
    fitted, weighed, signals = fitted_weights()["relevance"][model], ranking.weighed, ranking.measured.signals
    best, total = best_and_total(ranking.scores, ranking.pool.allowed)
    values = inputs(weighed, ranking.measured, best, model, stated)
    answered = logistic(_network(model)(np.array(values, np.float32)[:, None]).item())
    if weighed.query.preset and values[INPUTS.index("best_cosine")] >= _CLOSE:
        answered = max(answered, _LIKELY)
    if weighed.query.unreadable:  # Its vector says little but which language it is in.
        answered = min(answered, 2 * values[INPUTS.index("terms_held")] ** 2)
    if weighed.query.literal_terms and _holds_literals(weighed, ranking.measured, best):
        answered = max(answered, _SURE)
    every_word = values[INPUTS.index("terms_held")] > _NEARLY_ALL
    if every_word or (weighed.query.date_words and signals[ROW["date.within"], best]):
        answered = max(answered, _LIKELY)
    threshold = fitted["thresholds"][is_personal(values)]
    return Relevance(answered, threshold, fitted["share"], ranking.scores.item(best), total)


def best_and_total(scores: Floats, allowed: NDArray[np.bool_]) -> tuple[int, float]:
    """The position of the best allowed passage, and the log of the sum of all their scores' exponentials."""
    scores = np.where(allowed, scores, np.float32(-1e4))
    best = int(scores.argmax())
    return best, scores.item(best) + math.log(np.exp(scores - scores[best]).sum())


def inputs(weighed: WeighedQuery, measured: Measured, best: int, model: str, stated: float | None) -> list[float]:
    """The values of INPUTS. Unlike the ranker's signals, they count what the query asks for and no passage has."""
    cosines, signals, expected = measured.cosines, measured.signals, weighed.query.expected
    closeness = [float(cosines.max()), 0.0]
    of_the_best: list[float] = signals[:, best].take(_ROWS).tolist()
    by_words = [0.0] * 8
    if model == OTHER_MODEL:
        # The farthest candidate shows what "unrelated" looks like, less surely the fewer they are.
        floor = float(cosines.min())
        floor -= (1 - floor) * 0.8 / len(cosines) + 1e-4
        closeness = [(closeness[0] - level) / (1 - floor) for level in (floor, float(cosines.mean()))]
        of_the_best[:4] = [0.0] * 4
    elif measured.matches is not None:
        anywhere = measured.matches.max(axis=1).tolist()
        length = math.sqrt(1 + _EXPECTED**2 * expected.dot(expected))
        expanded = float((cosines + _EXPECTED * signals[ROW["meaning.expected"]]).max()) / length
        rare_words = signals.item(ROW["meaning.rare_words"], best) - signals.item(ROW["meaning.rare_words_gap"], best)
        worst, in_best = sorted(anywhere)[:2], measured.matches[:, best].tolist()
        by_words = [rare_words, worst[0], anywhere[-1], length - 1, expanded, worst[-1], min(in_best), max(in_best)]
    idf = [value * topic for value, topic in zip(weighed.idf, measured.topical, strict=True)]
    total = sum(idf) or 1.0
    held = sum(value for value, count in zip(idf, measured.counts[:, best].tolist(), strict=True) if count)
    sizes = [math.log(min(max(weighed.passages, 1), 1_000)), math.log(min(sum(measured.topical), 12) + 1)]
    first_person = float(not {"i", "my", "me"}.isdisjoint(weighed.query.words))
    # Other embedders' statements are read by their words alone, which tells too little.
    by_statements = (
        [math.sqrt(stated), 0.0] if stated is not None and model == PRESETS[DEFAULT_EMBEDDER] else [0.0, 1.0]
    )
    by_topics = [sum(weighed.query.topics.values()), float(signals[ROW["topic.told"]].max())]
    values = [*closeness, *sizes, held / total, first_person, *by_words, *by_statements, *by_topics, *of_the_best]
    for name in _ENGLISH_ONLY if model == PRESETS[MULTILINGUAL] else ():
        values[INPUTS.index(name)] = 0.0
    return values


def is_personal(values: list[float]) -> bool:
    """Answers to such queries are worded less like them, so they have a threshold of their own."""
    return values[INPUTS.index("on_topic")] > _ON_TOPIC


def _holds_literals(weighed: WeighedQuery, measured: Measured, best: int) -> bool:
    query, counts = weighed.query, measured.counts[:, best].tolist()
    held = [count > 0 for term, count in zip(query.terms, counts, strict=True) if term in query.literal_terms]
    return 2 * sum(held) > len(held)


@cache
def _network(model: str) -> Network:
    return Network.from_json(fitted_weights()["relevance"][model], INPUTS)
