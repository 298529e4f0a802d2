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
from casenote.store.index import Floats

# Each preset's cosines have a scale of their own. Any other embedder is judged by its candidates' contrast.
MODELS = {DEFAULT_EMBEDDER: "default", MULTILINGUAL: "multilingual"}
OTHER_MODEL = "other"

_OF_THE_BEST = (
    "meaning.rare_words", "words.rare", "words.all", "words.standing_out", "thread.around", "author.named",
    "author.asked", "role.assistant", "role.assistant_asked", "wording.length", "wording.asks", "wording.first_person",
)  # fmt: skip
_ROWS = [ROW[name] for name in _OF_THE_BEST]
INPUTS = (
    "cosine", "best_cosine", "mean_cosine", "confidence", "passages", "terms", "terms_held", "terms_known",
    "word_best", "word_worst", "word_worst_anywhere", "personal", *_OF_THE_BEST,
)  # fmt: skip
_SURE = 0.9  # for an exact identifier
_LIKELY = 0.6  # for a day that was named and has notes
_WORTH_SHOWING = 0.02  # a note's share, in a scope that has an answer


@dataclass(frozen=True, slots=True)
class Relevance:
    answered: float  # the chance that the scope holds an answer
    threshold: float  # below which a recall takes it to hold none
    slope: float
    offset: float

    def of(self, score: float) -> float:
        return self.answered * self._share(score)

    def is_worth_showing(self, score: float) -> bool:
        return self.answered >= self.threshold and self._share(score) >= _WORTH_SHOWING

    def _share(self, score: float) -> float:
        return logistic(self.slope * score + self.offset)


def logistic(value: float) -> float:
    return 0.5 + 0.5 * math.tanh(value / 2)


def estimate(ranking: Ranking, embedder: str) -> Relevance:
    model = MODELS.get(embedder, OTHER_MODEL)
    fitted, weighed, signals = fitted_weights()["relevance"][model], ranking.weighed, ranking.measured.signals
    best, total = best_and_total(ranking.scores, ranking.pool.allowed)
    values = inputs(weighed, ranking.measured, best, ranking.scores.item(best) - total, model)
    answered = logistic(_network(model)(np.array(values, np.float32)[:, None]).item())
    if weighed.query.unreadable:  # Its vector says little but which language it is in.
        answered = min(answered, 2 * values[INPUTS.index("terms_held")] ** 2)
    if weighed.query.literal_terms and _holds_literals(weighed, ranking.measured, best):
        answered = max(answered, _SURE)
    if weighed.query.date_words and signals[ROW["date.within"], best]:
        answered = max(answered, _LIKELY)
    to_total, to_best, bias = fitted["share"]
    offset = bias - to_total * total - to_best * ranking.scores.item(best)
    return Relevance(answered, fitted["threshold"], to_total + to_best, offset)


def best_and_total(scores: Floats, allowed: NDArray[np.bool_]) -> tuple[int, float]:
    """The position of the best allowed passage, and the log of the sum of all their scores' exponentials."""
    scores = np.where(allowed, scores, np.float32(-1e4))
    best = int(scores.argmax())
    return best, scores.item(best) + math.log(np.exp(scores - scores[best]).sum())


def inputs(weighed: WeighedQuery, measured: Measured, best: int, confidence: float, model: str) -> list[float]:
    """The values of INPUTS. Unlike the ranker's signals, they count what the query asks for and no passage has."""
    cosines = measured.cosines
    closeness = [cosines.item(best), float(cosines.max()), float(cosines.sum()) / len(cosines)]
    of_the_best: list[float] = measured.signals[:, best].take(_ROWS).tolist()
    words = [0.0, 0.0, 0.0]
    if model == OTHER_MODEL:
        # The farthest candidate shows what "unrelated" looks like, less surely the fewer they are.
        floor = float(cosines.min())
        floor -= (1 - floor) * 0.8 / len(cosines) + 1e-4
        closeness = [(cosine - floor) / (1 - floor) for cosine in closeness]
        of_the_best[:5] = [0.0] * 5
    elif measured.matches is not None:
        own = measured.matches[:, best].tolist()
        words = [max(own), min(own), min(measured.matches.max(axis=1).tolist())]
    idf = [value * topic for value, topic in zip(weighed.idf, measured.topical, strict=True)]
    total = sum(idf) or 1.0
    held = sum(value for value, count in zip(idf, measured.counts[:, best].tolist(), strict=True) if count)
    known = sum(value for value, is_known in zip(idf, weighed.known, strict=True) if is_known)
    sizes = [math.log(min(max(weighed.passages, 1), 1_000)), math.log(min(sum(measured.topical), 12) + 1)]
    personal = float(not {"i", "my", "me"}.isdisjoint(weighed.query.words))
    return [*closeness, confidence, *sizes, held / total, known / total, *words, personal, *of_the_best]


def _holds_literals(weighed: WeighedQuery, measured: Measured, best: int) -> bool:
    query, counts = weighed.query, measured.counts[:, best].tolist()
    held = [count > 0 for term, count in zip(query.terms, counts, strict=True) if term in query.literal_terms]
    return 2 * sum(held) > len(held)


@cache
def _network(model: str) -> Network:
    return Network.from_json(fitted_weights()["relevance"][model], INPUTS)
