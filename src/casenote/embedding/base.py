"""The embedder protocol, and the one way that casenote calls it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from casenote.errors import CasenoteError, EmbedderError

# Combining marks are not word characters, but for the two half-width ones.
_MARK_RUN = re.compile(r"(?:[^\w\s\0-\x7f]|[\uff9e\uff9f]){30}")


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Stored with the vectors, to tell when the embedder has changed."""

    @property
    def dim(self) -> int: ...

    def embed(self, texts: list[str]) -> NDArray[Any]:
        """One row of unit length for each text."""


@dataclass(frozen=True, slots=True)
class Encoding:
    """A text's unit vector and, from embedders that can give them, a vector for each of its words.

    `inner_vectors` are the words' too, from a middle layer. That knows more of tense and mood than the last one does.
    """

    vector: NDArray[np.float32]
    words: list[str] = field(default_factory=list)
    word_vectors: NDArray[np.float32] | None = None
    inner_vectors: NDArray[np.float32] | None = None


class WordEmbedder(ABC):
    """Base of the embedders whose forward pass also yields word vectors."""

    @abstractmethod
    def encode(self, texts: Sequence[str]) -> list[Encoding]: ...

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        return np.array([encoding.vector for encoding in self.encode(texts)], np.float32)


def break_mark_runs(text: str) -> str:
    """Normalising sorts each run of combining marks, in quadratic time. Unicode lets runs be cut at 30."""
    return _MARK_RUN.sub(r"\g<0> ", text)


def encode(embedder: Embedder, texts: Sequence[str]) -> list[Encoding]:
    if not texts:
        return []
    if isinstance(embedder, WordEmbedder):
        return embedder.encode(texts)
    try:
        vectors = np.array(embedder.embed(list(texts)), np.float32)
    except CasenoteError:
        raise
    except Exception as error:  # The caller's own object can raise anything.
        raise EmbedderError(f"the embedder {embedder.name!r} failed: {error}") from error
    if vectors.shape != (len(texts), embedder.dim):
        raise EmbedderError(
            f"the embedder {embedder.name!r} returned shape {vectors.shape}, not {(len(texts), embedder.dim)}"
        )
    if not np.isfinite(vectors).all():
        raise EmbedderError(f"the embedder {embedder.name!r} returned values that are not finite")
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return [Encoding(vector) for vector in vectors]
