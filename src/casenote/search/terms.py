"""Text to index terms. Terms are stored as hashes, so changing these rules needs a re-index."""

import re
import threading
import unicodedata
import zlib
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import Stemmer

from casenote.search.english import BASE_FORMS, STOP_WORDS
from casenote.store.index import Terms
from casenote.store.passages import TERM_TYPE

# Scripts that are written without spaces, or join particles to words: Thai, kana, Han and Hangul.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_WORD = re.compile(f"[{UNSPACED}]+|(?:[^\\W{UNSPACED}]|[\u0900-\u0963\u0981-\u0dff])+|[\U0001f300-\U0001faff]")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_CONTRACTION = re.compile(r"\b\w+n't\b|'(?:s|re|ve|ll|d|m)\b")
_PARTS = re.compile(r"[^\W\d_]+|\d+")
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.replace("´", "'")).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def words(text: str) -> list[str]:
    """Folded words, stop words included."""
    return _WORD.findall(_CONTRACTION.sub(" ", fold(text)))


def term_of(token: str) -> int:
    return zlib.crc32(token.encode()) - 2**31


@lru_cache(maxsize=65_536)
def word_terms(word: str) -> tuple[int, ...]:
    """The terms of one folded word, the one for the whole word first."""
    if word in STOP_WORDS:
        return ()
    if _IS_UNSPACED(word):
        return tuple(map(term_of, [*(word[i : i + 2] for i in range(len(word) - 1)), *word]))
    if word.isalpha():
        with _stemmer_lock:
            return (term_of(_stemmer.stemWord(BASE_FORMS.get(word, word))),)
    parts = _PARTS.findall(word)
    if parts == [word]:
        return (term_of(word),)
    return (term_of(word), *(term for part in parts for term in word_terms(part)))


def text_terms(text: str) -> list[int]:
    return [term for word in words(text) for term in word_terms(word)]


def as_array(terms: Iterable[int]) -> Terms:
    return np.fromiter(terms, TERM_TYPE)
