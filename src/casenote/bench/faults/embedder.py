"""An embedder that costs nothing, so that a writer spends its time inside the store."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class HashEmbedder:
    """The sum of one fixed random vector for each word, so texts that share words are near."""

    name: str = "hashed words"
    dim: int = 64

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        sums = np.array([sum(map(self._word, text.lower().split() or [""])) for text in texts], np.float32)
        units: NDArray[np.float32] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return units

    def _word(self, word: str) -> NDArray[np.float32]:
        return np.frombuffer(hashlib.shake_128(word.encode()).digest(self.dim), np.int8).astype(np.float32) + 0.5
