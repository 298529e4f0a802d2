"""Any number of chat-like notes, with vectors that are cheap but distributed like real ones.

Each note joins three sentences of a real corpus. Its vector is the sum of theirs, which were embedded once.
"""

import random
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from casenote.embedding.base import Embedder, Encoding, WordEmbedder, encode

_SENTENCES = 4_000
_SENTENCES_PER_NOTE = 3
_MAX_SENTENCE_CHARS = 160
_TURNS_PER_THREAD = 20
_START = datetime(2020, 1, 1, tzinfo=UTC)
COMMON_AUTHOR, COMMON_TAG = "Robin", "common"


class Filler(WordEmbedder):
    """Stands in for the real embedder, under its name, so that the real one can then search the store."""

    def __init__(self, real: Embedder, turns: Sequence[dict[str, Any]]) -> None:
        self.name, self.dim, self._real = real.name, real.dim, real
        found = (sentence for turn in turns for sentence in re.split(r"(?<=[.!?])\s+", turn["text"]))
        usable = sorted({sentence for sentence in found if 15 < len(sentence) <= _MAX_SENTENCE_CHARS})
        self._random = random.Random(0)
        sentences = self._random.sample(usable, min(len(usable), _SENTENCES))
        self._sentences = list(zip(sentences, encode(real, sentences), strict=True))
        self._authors = sorted({turn["author"] for turn in turns})
        self._parts: dict[str, list[Encoding]] = {}
        self._known = dict(self._sentences)

    def _text(self) -> str:
        """A new text, which can be encoded cheaply."""
        chosen = self._random.sample(self._sentences, _SENTENCES_PER_NOTE)
        text = " ".join(sentence for sentence, _ in chosen)
        self._parts[text] = [encoding for _, encoding in chosen]
        return text

    def notes(self, start: int, stop: int) -> Iterator[dict[str, Any]]:
        for number in range(start, stop):
            thread = number // _TURNS_PER_THREAD
            yield {
                "text": self._text(),
                "author": self._authors[thread % len(self._authors)] if number % 2 else COMMON_AUTHOR,
                "tags": [COMMON_TAG] * (number % 3 > 0),
                "metadata": {"kind": "ab"[number // 2 % 2], "n": number % 1_000},
                "thread": f"thread-{thread}",
                "time": _START + timedelta(hours=thread),
            }

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """Other texts are mostly the sentences' clauses, which come again and again."""
        unknown = [text for text in dict.fromkeys(texts) if text not in self._parts and text not in self._known]
        self._known.update(zip(unknown, encode(self._real, unknown), strict=True))
        return [_joined(self._parts[text]) if text in self._parts else self._known[text] for text in texts]


def _joined(parts: list[Encoding]) -> Encoding:
    vector = np.sum([part.vector * len(part.words) for part in parts], axis=0)
    word_vectors = np.concatenate([part.word_vectors for part in parts if part.word_vectors is not None])
    inner_vectors = np.concatenate([part.inner_vectors for part in parts if part.inner_vectors is not None])
    words = [word for part in parts for word in part.words]
    return Encoding(vector / np.linalg.norm(vector), words, word_vectors, inner_vectors)
