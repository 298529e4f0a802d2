"""Match each word of a query with the closest word of a passage, by the signs of their vectors."""

from collections.abc import Collection, Sequence
from itertools import accumulate

import numpy as np

from casenote.embedding.base import Encoding
from casenote.search.english import STOP_WORDS
from casenote.store.index import Floats
from casenote.store.index.vectors import as_words

_LARGE = 0.7  # of the mean size, which keeps a little over half of the dimensions
_AGREEMENT_TO_COSINE = 0.8


def content_positions(words: Sequence[str], skip: Collection[str] = ()) -> list[int]:
    """Where each word that carries meaning first stands."""
    positions: dict[str, int] = {}
    for position, word in enumerate(words):
        if word[:1].isalnum() and word.lower() not in STOP_WORDS and word not in skip:
            positions.setdefault(word, position)
    return list(positions.values())


def pack_words(encoding: Encoding, skip: Collection[str] = ()) -> bytes:
    if encoding.word_vectors is None:
        return b""
    return np.packbits(encoding.word_vectors[content_positions(encoding.words, skip)] > 0, axis=1).tobytes()


def best_matches(query_vectors: Floats, packed: Sequence[bytes]) -> Floats:
    """For each query word and each passage, about the best cosine with one of the passage's words.

    Only the query word's larger dimensions are compared: their signs are the least likely to be noise.
    """
    count, dim = query_vectors.shape
    width = -(-dim // 8)
    stored = as_words(np.frombuffer(b"".join(packed), np.uint8).reshape(-1, width)).T.copy()
    bounds = np.fromiter(accumulate(map(len, packed), initial=0), np.intp, len(packed) + 1) // width
    sizes = np.abs(query_vectors)
    large = sizes * (dim / _LARGE) >= sizes.sum(axis=1, keepdims=True)
    compared = large.sum(axis=1, keepdims=True, dtype=np.float32)
    bits = as_words(np.packbits(np.concatenate([large, query_vectors > 0]), axis=1))[:, :, None]
    # One word at a time, to stay in the processor's cache. The last column is for passages without words.
    kind = np.uint8 if compared.max() < 255 else np.uint16
    differing, changed = np.full((count, stored.shape[1] + 1), np.iinfo(kind).max, kind), np.empty_like(stored)
    for row, mask, signs in zip(differing, bits[:count], bits[count:], strict=True):
        np.bitwise_xor(stored, signs, out=changed)
        changed &= mask
        np.add.reduce(np.bitwise_count(changed), axis=0, dtype=kind, out=row[:-1])
    fewest = np.minimum.reduceat(differing, bounds[:-1], axis=1)
    matches: Floats = _AGREEMENT_TO_COSINE - fewest * (2 * _AGREEMENT_TO_COSINE / compared)
    return matches if all(packed) else matches * (bounds[1:] > bounds[:-1])
