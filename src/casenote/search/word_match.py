"""Match each word of a query with the closest word of a passage, by the signs of their vectors."""

from collections.abc import Collection, Sequence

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
    dim = query_vectors.shape[1]
    width = -(-dim // 8)
    counts = np.fromiter(map(len, packed), np.int64, len(packed)) // width
    matches = np.zeros((len(query_vectors), len(packed)), np.float32)
    if not counts.any():
        return matches
    sizes = np.abs(query_vectors)
    large = sizes >= _LARGE * sizes.mean(axis=1, keepdims=True)
    masks, signs = (as_words(np.packbits(bits, axis=1)).T[:, :, None] for bits in (large, query_vectors > 0))
    stored = np.ascontiguousarray(as_words(np.frombuffer(b"".join(packed), np.uint8).reshape(-1, width)).T)
    differing = np.zeros((len(query_vectors), stored.shape[1]), np.uint16)
    for column, sign, mask in zip(stored, signs, masks, strict=True):
        changed = column ^ sign
        changed &= mask
        differing += np.bitwise_count(changed)
    filled = counts > 0
    fewest = np.minimum.reduceat(differing, (np.cumsum(counts) - counts)[filled], axis=1)
    matches[:, filled] = _AGREEMENT_TO_COSINE * (1 - 2 * fewest / large.sum(axis=1, keepdims=True))
    return matches
