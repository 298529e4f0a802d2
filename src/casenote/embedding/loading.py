"""Find the embedder that a name stands for. Nothing is loaded until it is first used."""

import os
from functools import cache, lru_cache
from pathlib import Path

from casenote.embedding.base import Embedder
from casenote.errors import InputError
from casenote.limits import check_name
from casenote.settings import Settings

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "multilingual"
_DEFAULT_ALIASES = {"default", "all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"}

EmbedderChoice = str | os.PathLike[str] | Embedder


def load_embedder(choice: EmbedderChoice, settings: Settings | None = None) -> Embedder:
    if not isinstance(choice, str | os.PathLike):
        name, dim = getattr(choice, "name", None), getattr(choice, "dim", None)
        if not (isinstance(name, str) and hasattr(dim, "__index__") and callable(getattr(choice, "embed", None))):
            raise InputError("embedder must be a name, a folder, or an object with name, dim and embed(texts)")
        return choice
    name = check_name(os.fspath(choice), "embedder")
    kind, _, model = name.partition(":")
    if kind in ("openai", "sentence-transformers") and not model.strip():
        raise InputError(f"the embedder {name!r} names no model; write {kind}:MODEL")
    if kind == "openai":
        from casenote.embedding.endpoint import EndpointEmbedder

        return EndpointEmbedder(name, model, settings or Settings.read())
    if kind == "sentence-transformers":
        from casenote.embedding.transformers import TransformersEmbedder

        return TransformersEmbedder(name, model)
    if name in _DEFAULT_ALIASES:
        return _onnx(DEFAULT_EMBEDDER)
    if name == MULTILINGUAL and isinstance(choice, str):
        return _multilingual()
    folder = Path(name).expanduser()
    # A folder that is missing must not be looked for on the hub.
    is_folder = isinstance(choice, os.PathLike) or name.startswith((".", "~")) or folder.is_dir()
    return _onnx(str(folder.resolve()) if is_folder else name)


@cache
def _multilingual() -> Embedder:
    from casenote.embedding.bert import BertEmbedder

    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    return BertEmbedder(MULTILINGUAL, model, dim=384, layers=12, heads=12)


@lru_cache(maxsize=4)
def _onnx(name: str) -> Embedder:
    """Shared, so that many stores in one process load a model once."""
    from casenote.embedding.onnx import OnnxEmbedder

    return OnnxEmbedder(name)
