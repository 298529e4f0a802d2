"""A sentence embedding model on ONNX Runtime."""

import math
import os
import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from casenote.embedding.base import Encoding, WordEmbedder
from casenote.embedding.model_files import find_model_files, is_downloaded
from casenote.embedding.tokens import Tokens
from casenote.errors import EmbedderError

_THREADS_FROM = 16  # texts
_COURTESY_SECONDS = 1.0
# By model, the node of its pinned graph that gives `Encoding.inner_vectors`.
_INNER_STATES = {"Xenova/all-MiniLM-L6-v2": b"/encoder/layer.3/output/LayerNorm/Add_1_output_0"}


class OnnxEmbedder(WordEmbedder):
    """Texts are run one at a time: an int8 model's output would otherwise depend on the rest of the batch."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.Lock()
        self._model: _Model | None = None
        self._dim = 0
        self._long_jobs: set[object] = set()
        self._interrupted = -math.inf  # when a short job last came during a long one

    @property
    def dim(self) -> int:
        if not self._dim:
            self.encode(["a"])
        return self._dim

    def load_in_background(self) -> None:
        """Loading frees the interpreter, so a short process can do its imports meanwhile. Nothing is downloaded."""

        def load() -> None:
            with suppress(EmbedderError):  # The first real call meets it again.
                self.encode(["a"])

        if is_downloaded(self.name):
            _runtime()
            threading.Thread(target=load, daemon=True).start()

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        with self._lock:
            if self._model is None:
                self._model = _Model(self.name)
        model = self._model
        if len(texts) < _THREADS_FROM or _cores() == 1:
            if busy := bool(self._long_jobs):
                self._interrupted = time.monotonic()
            session = model.session(1 if busy else _cores())
            encodings = [model.encode(text, session) for text in texts]
        else:
            encodings = self._encode_many(model, texts)
        if encodings:
            self._dim = len(encodings[0].vector)
        return encodings

    def _encode_many(self, model: "_Model", texts: Sequence[str]) -> list[Encoding]:
        """One text on each core beats all cores on one text. While other callers come, one core is left to them."""
        from concurrent.futures import ThreadPoolExecutor

        session, all_but_one = model.session(1), threading.Semaphore(_cores() - 1)

        def encode_one(text: str) -> Encoding:
            with all_but_one if time.monotonic() - self._interrupted < _COURTESY_SECONDS else nullcontext():
                return model.encode(text, session)

        self._long_jobs.add(all_but_one)
        try:
            with ThreadPoolExecutor(_cores()) as workers:
                return list(workers.map(encode_one, texts))
        finally:
            self._long_jobs.discard(all_but_one)


def _runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


class _Model:
    def __init__(self, name: str) -> None:
        self._name = name
        self._files = find_model_files(name)
        self._sessions: dict[int, Any] = {}
        self._inputs: list[str] = []
        self._lock = threading.Lock()
        self._tokens = Tokens(self._files)

    def session(self, threads: int) -> Any:
        with self._lock:
            if threads not in self._sessions:
                onnxruntime = _runtime()
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = threads
                options.log_severity_level = 3
                # Idle workers would otherwise spin, and take the cores from whatever runs next.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                try:
                    session = onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])
                except Exception as error:  # The runtime's errors share no base class.
                    raise EmbedderError(f"cannot load {self._files.weights}: {error}") from error
                self._inputs = [argument.name for argument in session.get_inputs()]
                self._sessions[threads] = session
            return self._sessions[threads]

    @cached_property
    def _graph(self) -> Path | bytes:
        if not (output := _INNER_STATES.get(self._name)):
            return self._files.weights
        # Protobuf merges messages that lie end to end, and this one is `graph { output { name } }`.
        for field in (1, 12, 7):
            output = bytes([field << 3 | 2, len(output)]) + output
        return self._files.weights.read_bytes() + output

    def encode(self, text: str, session: Any) -> Encoding:
        ids = self._tokens.ids(text)
        row = np.array([ids], np.int64)
        feed = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        try:
            outputs = session.run(None, {name: feed[name] for name in self._inputs})
        except Exception as error:
            raise EmbedderError(f"the embedder {self._name!r} failed: {error}") from error
        return self._tokens.encoding(ids, outputs[0][0], outputs[-1][0] if self._name in _INNER_STATES else None)


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, 4)
