"""Find a local model's files in a folder, in the Hugging Face cache, or by downloading them once."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from casenote.errors import EmbedderError

_ONNX_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
# A hub branch can move, and stored vectors would then meet another model's.
_PINNED = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


@dataclass(frozen=True, slots=True)
class ModelFiles:
    weights: Path
    tokenizer: Path
    pools_first_token: bool


def find_model_files(name: str, choices: tuple[str, ...] = _ONNX_WEIGHTS) -> ModelFiles:
    """`choices` are the files that may hold the weights, the preferred one first."""
    if Path(name).is_absolute():
        files = _in_folder(Path(name), choices)
        if files is None:
            raise EmbedderError(f"{name} is not a folder with tokenizer.json and model.onnx or onnx/model.onnx")
        return files
    return _in_cache(name, choices) or _download(name, choices)


def is_downloaded(name: str) -> bool:
    return _in_cache(name, _ONNX_WEIGHTS) is not None


def _in_folder(folder: Path, choices: tuple[str, ...]) -> ModelFiles | None:
    weights = next((folder / file for file in choices if (folder / file).is_file()), None)
    if weights is None or not (folder / _TOKENIZER).is_file():
        return None
    return ModelFiles(weights, folder / _TOKENIZER, _pools_first_token(folder / _POOLING))


def _pools_first_token(file: Path) -> bool:
    try:
        pooling = json.loads(file.read_bytes()) if file.is_file() else {}
        return bool(pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls")
    except (OSError, ValueError, AttributeError) as error:
        raise EmbedderError(f"cannot read {file}: {error}") from None


def _in_cache(name: str, choices: tuple[str, ...]) -> ModelFiles | None:
    """Reads the hub's documented cache layout, since importing its client would double start-up time."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or Path(caches, "huggingface")
    cache = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
    repository = cache / f"models--{name.replace('/', '--')}"
    try:
        revision = _PINNED.get(name) or (repository / "refs" / "main").read_text().strip()
    except OSError:
        return None
    return _in_folder(repository / "snapshots" / revision, choices)


def _download(name: str, choices: tuple[str, ...]) -> ModelFiles:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    def fetch(file: str) -> bool:
        try:
            hf_hub_download(name, file, revision=folder.name)  # All from one commit.
        except LocalEntryNotFoundError:
            raise
        except EntryNotFoundError:
            return False
        return True

    def fetch_weights(file: str) -> bool:
        """A large model's weights lie beside its graph. They come first, since a cached graph counts as whole."""
        if file.endswith(".onnx") and name not in _PINNED and not fetch(f"{file}.data"):
            part = 0
            while fetch(f"{file}_data_{part}" if part else f"{file}_data"):
                part += 1
        return fetch(file)

    print(f"Downloading the embedding model {name}, once.", file=sys.stderr)
    try:
        folder = Path(hf_hub_download(name, _TOKENIZER, revision=_PINNED.get(name))).parent
        if not name.startswith("Xenova/"):  # These conversions carry no pooling settings.
            fetch(_POOLING)
        any(map(fetch_weights, choices))
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise EmbedderError(
            f"cannot download the embedding model {name!r} ({cause}); check the "
            "name and the network, or name a folder that holds the model with --embedder"
        ) from error
    files = _in_folder(folder, choices)
    if files is None:
        raise EmbedderError(f"{name!r} has no ONNX weights; try the embedder 'sentence-transformers:{name}'")
    return files
