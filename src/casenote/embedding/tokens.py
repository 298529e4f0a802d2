"""The two ends of a local model: text to token ids, and its token states to an encoding."""

import math
import unicodedata
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote.embedding.base import Encoding, break_mark_runs
from casenote.embedding.model_files import ModelFiles
from casenote.errors import EmbedderError

_MAX_TOKENS = 512
_MAX_CHARS = 16 * _MAX_TOKENS


class Tokens:
    def __init__(self, files: ModelFiles) -> None:
        from tokenizers import Tokenizer

        self._pools_first_token = files.pools_first_token
        try:
            tokenizer: Any = Tokenizer.from_file(str(files.tokenizer))
        except Exception as error:  # The library raises a bare Exception.
            raise EmbedderError(f"cannot read {files.tokenizer}: {error}") from error
        if hasattr(tokenizer, "compile"):  # tokenizers 1.0 and later
            tokenizer.padding = tokenizer.truncation = None
            tokenizer = tokenizer.compile()
        else:
            tokenizer.no_padding()
            tokenizer.no_truncation()
        self._tokenizer = tokenizer

    def ids(self, text: str) -> list[int]:
        text = text[:_MAX_CHARS]
        if not text.isascii():  # To a WordPiece model, full-width letters are unknown words.
            text = unicodedata.normalize("NFKC", break_mark_runs(text))
        ids: list[int] = self._tokenizer.encode(text).ids
        return ids if len(ids) <= _MAX_TOKENS else [*ids[: _MAX_TOKENS - 1], ids[-1]]

    def encoding(
        self, ids: list[int], states: NDArray[np.float32], inner: NDArray[np.float32] | None = None
    ) -> Encoding:
        if states.ndim == 1:
            return Encoding(states / np.linalg.norm(states))
        vector = states[0] if self._pools_first_token else states.sum(axis=0)
        words, starts = _words([self._tokenizer.id_to_token(token) for token in ids[1:-1]])
        by_word = [_sum_pieces(layer[1:-1], starts) for layer in (states, inner) if words and layer is not None]
        return Encoding(vector / math.sqrt(vector.dot(vector)), words, *by_word)


def _sum_pieces(states: NDArray[np.float32], starts: list[int]) -> NDArray[np.float32]:
    """Most words are one piece, and for those `np.add.reduceat` is slow."""
    sums = states.take(starts, axis=0)
    for word, (start, end) in enumerate(pairwise([*starts, len(states)])):
        for piece in range(start + 1, end):
            sums[word] += states[piece]
    return sums


def _words(pieces: list[str]) -> tuple[list[str], list[int]]:
    """Join word pieces, and say where each word starts. WordPiece marks continuations; others mark starts."""
    marks_starts = bool(pieces) and pieces[0].startswith(("▁", "Ġ"))
    words: list[str] = []
    starts = []
    for position, piece in enumerate(pieces):
        if words and (_continues(words[-1], piece[0]) if marks_starts else piece.startswith("##")):
            words[-1] += piece.removeprefix("##")
        else:
            words.append(piece.lstrip("▁Ġ"))
            starts.append(position)
    return words, starts


def _continues(word: str, letter: str) -> bool:
    # In a script without spaces, each piece is the nearest thing to a word.
    unspaced = "\u0e00" <= letter <= "\u0eff" or "\u3040" <= letter <= "\u9fff"
    return unicodedata.category(letter)[0] in "LMN" and letter != "Ġ" and not (word and unspaced)
