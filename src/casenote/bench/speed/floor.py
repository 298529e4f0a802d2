"""The floor: the bare embedding model. As a script, it loads the model and embeds one query.

Usage: python floor.py MODEL.onnx TOKENIZER.json QUERY

This file also runs in the peers' environment, so it imports nothing of casenote's.
"""

import os
import sys
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

_BATCH = 16


class BareModel:
    def __init__(self, weights: str, tokenizer_file: str) -> None:
        self._session = onnxruntime.InferenceSession(weights)
        tokenizer: Any = Tokenizer.from_file(tokenizer_file)
        if hasattr(tokenizer, "compile"):
            tokenizer.padding = None
            tokenizer = tokenizer.compile()
        else:
            tokenizer.no_padding()
        self._tokenizer = tokenizer

    def embed(self, texts: list[str]) -> Any:
        """Batches hold texts of like length, which wastes the least on padding."""
        rows = [self._tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(rows)), key=lambda position: len(rows[position]))
        sums = []
        for start in range(0, len(order), _BATCH):
            batch = [rows[position] for position in order[start : start + _BATCH]]
            ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch], np.int64)
            mask = (ids > 0).astype(np.int64)
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            sums.append(np.einsum("btd,bt->bd", self._session.run(None, feed)[0], mask.astype(np.float32)))
        vectors = np.concatenate(sums)[np.argsort(order)]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    print(BareModel(sys.argv[1], sys.argv[2]).embed([sys.argv[3]]).shape)
