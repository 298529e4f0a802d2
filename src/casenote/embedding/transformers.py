"""Any sentence-transformers model, such as SimCSE or a multilingual one."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote.errors import EmbedderError, missing_extra


class TransformersEmbedder:
    def __init__(self, name: str, model: str) -> None:
        self.name = name
        self._model_name = model
        self._lock = threading.Lock()  # Its tokenizers are not thread-safe.

    @cached_property
    def dim(self) -> int:
        return int(self.embed(["a"]).shape[1])

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        with self._lock:
            return np.asarray(self._model.encode(texts, normalize_embeddings=True, show_progress_bar=False))

    @cached_property
    def _model(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise missing_extra(f"the embedder {self.name!r}", "sentence-transformers") from None
        try:
            return SentenceTransformer(self._model_name)
        except (OSError, ValueError) as error:
            raise EmbedderError(f"cannot load {self._model_name!r}: {str(error).splitlines()[0]}") from error
