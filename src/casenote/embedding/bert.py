"""A BERT sentence model run in NumPy, straight from the weights that its authors publish."""

import json
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from casenote.embedding.base import Encoding, WordEmbedder
from casenote.embedding.model_files import find_model_files
from casenote.embedding.tokens import Tokens
from casenote.errors import EmbedderError

Floats = NDArray[np.float32]

_TOKENS_AT_ONCE = 512  # A pass reads every weight, so short texts share one.


class BertEmbedder(WordEmbedder):
    def __init__(self, name: str, model: str, *, dim: int, layers: int, heads: int) -> None:
        self.name, self.dim = name, dim
        self._model, self._layers, self._heads = model, layers, heads
        self._lock = threading.Lock()
        self._tokens: Tokens | None = None
        self._weights: dict[str, Floats] = {}

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        with self._lock:
            if self._tokens is None:
                files = find_model_files(self._model, ("model.safetensors",))
                self._weights, self._tokens = _map_weights(files.weights), Tokens(files)
        encodings: list[Encoding] = []
        batch: list[list[int]] = []
        for number, text in enumerate(texts, 1):
            batch.append(self._tokens.ids(text))
            if number == len(texts) or sum(map(len, batch)) >= _TOKENS_AT_ONCE:
                encodings += map(self._tokens.encoding, batch, self._states(batch))
                batch = []
        return encodings

    def _states(self, batch: list[list[int]]) -> list[Floats]:
        """The texts lie end to end, without padding, and attend only to themselves."""
        weights, bounds = self._weights, np.cumsum([len(ids) for ids in batch])[:-1]
        states = weights["embeddings.word_embeddings.weight"][np.concatenate(batch)]
        states += np.concatenate([weights["embeddings.position_embeddings.weight"][: len(ids)] for ids in batch])
        states = self._normalise("embeddings", states + weights["embeddings.token_type_embeddings.weight"][0])
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            parts = (self._linear(f"{layer}.attention.self.{part}", states) for part in ("query", "key", "value"))
            attended = np.concatenate(list(map(self._attend, *(np.split(part, bounds) for part in parts))))
            states += self._linear(f"{layer}.attention.output.dense", attended)
            states = self._normalise(f"{layer}.attention.output", states)
            states += self._linear(f"{layer}.output.dense", _gelu(self._linear(f"{layer}.intermediate.dense", states)))
            states = self._normalise(f"{layer}.output", states)
        return np.split(states, bounds)

    def _attend(self, *parts: Floats) -> Floats:
        query, key, value = (part.reshape(len(part), self._heads, -1).swapaxes(0, 1) for part in parts)
        scores = query @ key.swapaxes(1, 2) * query.shape[2] ** -0.5
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        mixed: Floats = shares @ value / shares.sum(axis=2, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(-1, self.dim)

    def _linear(self, name: str, states: Floats) -> Floats:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalise(self, name: str, states: Floats) -> Floats:
        centred: Floats = states - states.mean(axis=1, keepdims=True)
        centred /= np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + 1e-12)
        return centred * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(values: Floats) -> Floats:
    """The tanh form, since NumPy has no erf."""
    result: Floats = 0.5 * values * (1 + np.tanh(values * (0.7978846 + 0.0356774 * values * values)))
    return result


def _map_weights(file: Path) -> dict[str, Floats]:
    """Mapped and not loaded: four fifths of the file is the vocabulary, of which few rows are ever read."""
    try:
        content = np.asarray(np.memmap(file, np.uint8, "r"))
        start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        return {
            name: content[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
            for name, entry in json.loads(content[8:start].tobytes()).items()
            if entry.get("dtype") == "F32"
        }
    except (OSError, ValueError) as error:
        raise EmbedderError(f"cannot load {file}: {error}") from error
