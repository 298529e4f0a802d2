"""A cheap embedder, for tests that need thousands of recalls."""

import zlib

import numpy as np


class WordCounts:
    def __init__(self, dim=96):
        self.name, self.dim = f"word-counts-{dim}", dim

    def embed(self, texts):
        counts = np.zeros((len(texts), self.dim))
        for row, text in zip(counts, texts, strict=True):
            for word in text.lower().split():
                code = zlib.crc32(word.encode())
                row[code % self.dim] += 1 if code >> 31 else -1
        return counts / np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1e-9)
