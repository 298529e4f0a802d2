"""Match each word of a query with the closest word of a passage, by the signs of their vectors."""

from collections.abc import Collection, Sequence

import numpy as np

from casenote.embedding.base import Encoding
from casenote.search.english import STOP_WORDS
from casenote.store.index import Floats


def content_places(words: Sequence[str], skip: Collection[str] = ()) -> list[int]:
    """Where each word that carries meaning first stands."""
    places: dict[str, int] = {}
    for place, word in enumerate(words):
        if word[:1].isalnum() and word.lower() not in STOP_WORDS and word not in skip:
            places.setdefault(word, place)
    return list(places.values())


def pack_words(encoding: Encoding, skip: Collection[str] = ()) -> bytes:
    if encoding.word_vectors is None:
        return b""
    return np.packbits(encoding.word_vectors[content_places(encoding.words, skip)] > 0, axis=1).tobytes()


def best_matches(query_vectors: Floats, packed: Sequence[bytes]) -> Floats:
    """For each passage and each query word, the best cosine with one of the passage's words."""
    dim = query_vectors.shape[1]
    width = -(-dim // 8)
    counts = np.array([len(bits) // width for bits in packed])
    matches = np.zeros((len(packed), len(query_vectors)), np.float32)
    if counts.any():
        bits = np.unpackbits(np.frombuffer(b"".join(packed), np.uint8).reshape(-1, width), axis=1, count=dim)
        scaled = query_vectors / (np.linalg.norm(query_vectors, axis=1, keepdims=True) * dim**0.5)
        sums = np.maximum.reduceat(bits.astype(np.float32) @ scaled.T, (np.cumsum(counts) - counts)[counts > 0])
        matches[counts > 0] = 2 * sums - scaled.sum(axis=1)
    return matches
