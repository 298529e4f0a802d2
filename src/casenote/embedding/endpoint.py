"""Embeddings from an OpenAI-compatible endpoint."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote.errors import EmbedderError
from casenote.settings import Settings

_TEXTS_PER_REQUEST = 64
_TIMEOUT_SECONDS = 120


class EndpointEmbedder:
    def __init__(self, name: str, model: str, settings: Settings) -> None:
        self.name = name
        self._model = model
        self._settings = settings
        self._dim = 0

    @property
    def dim(self) -> int:
        return self._dim or self.embed(["a"]).shape[1]

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        import openai

        replies = []
        for start in range(0, len(texts), _TEXTS_PER_REQUEST):
            try:
                reply = self._client.embeddings.create(
                    model=self._model,
                    input=texts[start : start + _TEXTS_PER_REQUEST],
                    encoding_format="float",
                )
            except (openai.OpenAIError, ValueError) as error:
                cause = f"HTTP {error.status_code}" if isinstance(error, openai.APIStatusError) else error
                raise self._failure(cause) from error
            replies.append(reply)
        try:
            rows = [item.embedding for reply in replies for item in sorted(reply.data, key=lambda item: item.index)]
            vectors = np.array(rows, np.float32)
            self._dim = self._dim or vectors.shape[1]
        except (AttributeError, IndexError, TypeError, ValueError):
            raise self._failure("its reply holds no vectors") from None
        return vectors

    def _failure(self, cause: object) -> EmbedderError:
        return EmbedderError(
            f"the embeddings endpoint failed for {self._model!r} ({cause}); check the model's name, "
            "OPENAI_API_KEY, and CASENOTE_EMBEDDER_URL or OPENAI_BASE_URL"
        )

    @cached_property
    def _client(self) -> Any:
        import openai

        base_url = self._settings.embedder_url or self._settings.openai_url
        key = self._settings.openai_key
        if not (key or base_url):
            raise EmbedderError(f"the embedder {self.name!r} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local one")
        # The SDK demands a key even where the server takes none.
        return openai.OpenAI(base_url=base_url, api_key=key or "none", timeout=_TIMEOUT_SECONDS)
