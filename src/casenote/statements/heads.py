"""The small fitted networks that read a clause and compare two. `scripts/fit_statements.py` fits them.

A network reads the embedder's word vectors, so each is tied to one embedder. Under any other, one that reads only
the words themselves stands in.
"""

import re
import zlib
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.search.terms import UNSPACED, fold, pattern_for
from casenote.store.index import Floats
from casenote.store.index.vectors import product

# The columns of a clause's chances: what it is, how it is put, whether it is a hard limit, and then what it is about.
CHATTER, FACT, PREFERENCE, INSTRUCTION, QUESTION, PASTES, INTRODUCES = range(7)
PLAIN, CHANGES, ENDS, ADDS = range(7, 11)
CONSTRAINT = 11
SLOTS = 12  # The first slot is for matters that have none of their own.
# The part that a word plays: "<My sister> moved from {Leeds} to [York]".
KEY, VALUE, OLD_VALUE, SUBJECT = range(4)

BUCKETS = 8_192
MAX_WORDS = 80
WORDS_ONLY = "words"
_FITTED = {DEFAULT_EMBEDDER: "default"}
_WORD = f"[{UNSPACED}]|[^\\W{UNSPACED}]+|\\S"
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True, slots=True)
class Heads:
    weights: dict[str, Floats]

    @property
    def dim(self) -> int:
        """Of the vectors that it reads; 0 if it reads none."""
        return len(self.weights["context"])

    def read(self, words: list[str], vectors: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """A clause's chances, and the part that each word plays."""
        w = self.weights
        spelled = product(w["table"][buckets(words)].sum(axis=1), w["word"])
        hidden = np.maximum(product(vectors, w["context"]) + spelled + w["bias"], 0)
        hidden = np.maximum(product(hidden, w["own"]) + hidden.mean(axis=0) @ w["others"] + w["mixed_bias"], 0)
        pooled = np.concatenate([hidden.max(axis=0), hidden.mean(axis=0), vectors.mean(axis=0)])
        logits = pooled @ w["out"] + w["out_bias"]
        groups = (logits[:PLAIN], logits[PLAIN:CONSTRAINT], np.array([logits[CONSTRAINT], 0]), logits[SLOTS:])
        kind, mode, constraint, slot = map(_softmax, groups)
        chances = np.concatenate([kind, mode, constraint[:1], slot], dtype=np.float32)
        return chances, (hidden @ w["part"] + w["part_bias"]).argmax(axis=1)

    def compare(self, features: Floats) -> Floats:
        """By pair, the chances that they are unrelated, that the newer repeats the older, and that it replaces it."""
        return self._judge("pair", features)

    def answers(self, features: Floats) -> Floats:
        """By pair, the chance that the statement gives what the question asks for, or once did."""
        return self._judge("answer", features)[:, 1]

    def _judge(self, name: str, features: Floats) -> Floats:
        hidden, bias, out, out_bias = (self.weights[f"{name}_{part}"] for part in ("hidden", "bias", "out", "out_bias"))
        return _softmax(np.maximum(features @ hidden + bias, 0) @ out + out_bias)


def heads_of(context: Context) -> Heads:
    return load(_FITTED.get(context.embedding.embedder.name, WORDS_ONLY))


@cache
def load(name: str) -> Heads:
    with np.load(Path(__file__).with_name("weights") / f"{name}.npz") as arrays:
        return Heads({key: arrays[key].astype(np.float32) for key in arrays})


def words_of(clause: str) -> list[str]:
    """Folded, with the marks between them."""
    folded = fold(clause)
    return pattern_for(folded, _WORD).findall(folded)[:MAX_WORDS] or ["."]


def buckets(words: list[str]) -> NDArray[np.intp]:
    """Rows of the table for each word: itself, its ending, and its pairs with the words on either side."""
    padded = ["^", *(_DIGITS.sub("0", word) for word in words), "$"]
    triples = zip(padded, padded[1:], padded[2:], strict=False)
    keys = [(word, f"-{word[-3:]}", f"{before}<{word}", f"{word}>{after}") for before, word, after in triples]
    return np.array([[zlib.crc32(key.encode()) % BUCKETS for key in own] for own in keys], np.intp)


def word_vectors(words: list[str], encoding: Encoding | None, dim: int, before: str = "") -> Floats:
    """For each word, two unit vectors end to end: from the embedder's middle layer, and from its last.

    The embedder cuts words its own way, so each of ours takes the vectors of the one that it starts in.
    `before` is the part of the encoded text that comes before these words.
    """
    if encoding is None or encoding.word_vectors is None or encoding.inner_vectors is None or not dim:
        return np.zeros((len(words), dim), np.float32)
    ends = list(accumulate(1 if word == "[UNK]" else len(word) for word in encoding.words))
    starts = list(accumulate(map(len, words[:-1]), initial=len("".join(fold(before).split()))))
    rows = [min(bisect_right(ends, start), len(ends) - 1) for start in starts]
    vectors = np.hstack([encoding.inner_vectors.take(rows, axis=0), encoding.word_vectors.take(rows, axis=0)])
    halves = vectors.reshape(-1, dim // 2)
    halves /= np.sqrt(np.vecdot(halves, halves) + 1e-12)[:, None]
    return vectors


def _softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True), np.float32)
