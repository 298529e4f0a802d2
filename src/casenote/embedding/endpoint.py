"""Embeddings from an OpenAI-compatible endpoint."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from casenote.errors import EmbedderError
from casenote.llm.endpoint import Endpoint, Refusal, post
from casenote.llm.model import CallError
from casenote.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

_TEXTS_PER_REQUEST = 64
_TIMEOUT_SECONDS = 120


class EndpointEmbedder:
    def __init__(self, name: str, model: str, settings: Settings) -> None:
        self.name = name
        self._model = model
        url_name = "CASENOTE_EMBEDDER_URL" if settings.embedder_url else "OPENAI_BASE_URL"
        self._endpoint = Endpoint(settings, settings.embedder_url, timeout=_TIMEOUT_SECONDS, url_name=url_name)
        self._batch_size = _TEXTS_PER_REQUEST
        self._dim = 0

    @property
    def dim(self) -> int:
        return self._dim or self.embed(["a"]).shape[1]

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        try:
            vectors = self._endpoint.request(self._model, lambda client: self._in_batches(client, texts))
        except CallError as error:
            raise EmbedderError(f"the embedder {self.name!r} failed: {error}") from None
        self._dim = self._dim or vectors.shape[-1]
        return vectors

    def _in_batches(self, client: "OpenAI", texts: list[str]) -> NDArray[np.float32]:
        """A batch that is refused for its size is halved. The size that worked is remembered."""
        size = self._batch_size
        rows: list[Any] = []
        while batch := texts[len(rows) : len(rows) + size]:
            try:
                create = client.embeddings.with_raw_response.create
                items = post(create, model=self._model, input=batch, encoding_format="float")["data"]
            except Refusal as refusal:
                if len(batch) == 1 or not (refusal.status == 413 or refusal.is_about("batch", "too many", "at most")):
                    raise
                size = len(batch) // 2
                continue
            if len(items) != len(batch):
                raise ValueError(f"it gave {len(items)} vectors for {len(batch)} texts")
            # Gemini leaves out `index`, or only an `index` of 0.
            rows += [item["embedding"] for item in sorted(items, key=lambda item: item.get("index") or 0)]
        self._batch_size = size
        return np.array(rows, np.float32)
