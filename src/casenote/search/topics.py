"""The topics of a person's life, such as their name, job or car: which a query needs, and which a turn tells of.

"What do I do for a living?" is far from "Twenty years a plumber and I still can't do VAT" for a small embedder. So
small networks tag both with topics, and a passage's tags are indexed as terms. `scripts/fit_topics.py` fits them.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from casenote.embedding.base import Encoding
from casenote.embedding.loading import DEFAULT_EMBEDDER, MULTILINGUAL
from casenote.search.terms import term_of
from casenote.search.word_match import content_positions
from casenote.store.index import Floats
from casenote.store.index.vectors import product, unit_rows

PRESETS = {DEFAULT_EMBEDDER: "default", MULTILINGUAL: "multilingual"}
# A passage holds a topic's term once for each of these log odds that it passes.
LEVELS = np.array([-3.0, -1.7, -0.4, 1.0], np.float32)
_MAX_TOLD = 12
_NEGLIGIBLE = 0.04


@dataclass(frozen=True, slots=True)
class Asked:
    """`expected` is what an answer should be near. Its length is near 1 for a query on a topic, and else near 0."""

    chances: dict[int, float]  # by the topic's term
    expected: Floats


@dataclass(frozen=True, slots=True)
class Tagger:
    weights: dict[str, Floats]
    terms: list[int]

    def needed(self, vector: Floats) -> Floats:
        """The chance of each topic. What they leave is the chance of none."""
        w = self.weights
        logits = np.maximum(vector @ w["query"] + w["query_bias"], 0) @ w["query_out"] + w["query_out_bias"]
        odds = np.exp(logits - logits.max())
        chances: Floats = odds[:-1] / odds.sum()
        return chances

    def told(self, words: Floats) -> Floats:
        """The log odds of each topic, by the word that tells most of it."""
        w = self.weights
        hidden = np.maximum(product(words, w["word"]) + w["word_bias"], 0)
        logits: Floats = product(hidden, w["word_out"]).max(axis=0) + w["word_out_bias"]
        return logits


def asked_topics(vector: Floats, embedder: str) -> Asked:
    if embedder not in PRESETS:
        return Asked({}, np.zeros_like(vector))
    tagger = load(PRESETS[embedder])
    chances = tagger.needed(vector)
    likely = (chances > _NEGLIGIBLE).nonzero()[0]
    by_term = {tagger.terms[topic]: chances.item(topic) for topic in likely.tolist()}
    return Asked(by_term, chances[likely] @ tagger.weights["answers"].take(likely, axis=0))


def topic_terms(encoding: Encoding, embedder: str) -> list[int]:
    if embedder not in PRESETS or not (positions := content_positions(encoding.words)):
        return []
    tagger = load(PRESETS[embedder])
    logits = tagger.told(word_inputs(encoding, positions))
    likeliest = (-logits).argsort()[:_MAX_TOLD]
    return [tagger.terms[topic] for topic in likeliest.repeat(LEVELS.searchsorted(logits[likeliest])).tolist()]


def word_inputs(encoding: Encoding, positions: list[int]) -> Floats:
    """For each of those words, its unit vectors from the embedder's layers, and then those of the words before it.

    These tell "I'm Marta" from "my manager is Marta".
    """
    given = (encoding.inner_vectors, encoding.word_vectors)
    layers = [unit_rows(one) for one in given if one is not None]
    shifted = np.vstack([np.zeros((3, layers[0].shape[1]), np.float32), layers[0]])
    before = (0.7 * shifted[2:-1], 0.4 * (shifted[1:-2] + shifted[:-3]))
    return np.hstack([*layers, *before]).take(positions, axis=0)


def weights_file(preset: str) -> Path:
    return Path(__file__).with_name(f"topics-{preset}.npz")


@cache
def load(preset: str) -> Tagger:
    with np.load(weights_file(preset)) as arrays:
        weights = {key: arrays[key].astype(np.float32) for key in arrays if key != "names"}
        return Tagger(weights, [term_of(f"topic {name}") for name in arrays["names"].tolist()])
