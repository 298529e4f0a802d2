"""Text to index terms. Terms are stored as hashes, so changing these rules needs a re-index."""

import re
import threading
import unicodedata
import zlib
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
import Stemmer

from casenote.embedding.base import break_mark_runs
from casenote.search.english import BASE_FORMS, STOP_WORDS
from casenote.store.index import Terms
from casenote.store.passages import TERM_TYPE

# Scripts without spaces, or that join particles to words: Thai, Lao, Tibetan, Burmese, Khmer, kana, Han and Hangul.
UNSPACED = (
    "\u0e00-\u0eff\u0f40-\u0fbc\u1000-\u1049\u1780-\u17d3\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0002ffff"
)
_WORD = f"[{UNSPACED}]+|(?:[^\\W{UNSPACED}]|[\u0900-\u0963\u0981-\u0dff])+|[\U0001f300-\U0001faff]"
# What writers may leave out: accents, Hebrew and Arabic vowel marks, the Arabic stretching stroke, and soft hyphens.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u06d6-\u06ed\xad]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'", "\u2010": "-", "\u2212": "-"}
    | {"ٱ": "ا", "ى": "ي", "ی": "ي", "ک": "ك", "ة": "ه"}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
)
_ARABIC_ARTICLE = re.compile("^(?:[وبفك]?ال|لل)(?=..)")
_JOINED = re.compile(r"(?<![a-z0-9_])[a-z0-9_]++(?:[-.:/@+][a-z0-9_]++)++")
_DOTTED_NUMBER = re.compile(r"(?<!\d)\d++(?:\.\d++)++")
_JOINED_WORDS = re.compile(r"^[a-z]++(?:[-/][a-z]++|\.[a-z]\b)++").fullmatch  # "well-known", "and/or", "e.g"
_INNER = re.compile(r"[:/@]")
_CONTRACTION = re.compile(r"\b\w+n't\b|'(?:s|re|ve|ll|d|m)\b")
_PARTS = re.compile(r"[^\W\d_]+|\d+")
_MAX_STEMMED = 64  # letters
_MAX_CACHED = 24  # A run of Chinese has two terms for each character, and seldom comes again.
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def pattern_for(text: str, pattern: str) -> re.Pattern[str]:
    """A class of whole scripts takes milliseconds to compile, which a short process saves if its text is ASCII."""
    return _compile(pattern, text.isascii())


@cache
def _compile(pattern: str, for_ascii: bool) -> re.Pattern[str]:
    return re.compile(re.sub("[^\0-\x7f]", "\x80", pattern) if for_ascii else pattern)


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(pattern_for(word, f"[{UNSPACED}]").match(word))


def fold(text: str) -> str:
    """Without case, width or accents."""
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", break_mark_runs(text).replace("´", "'")).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def words(text: str) -> list[str]:
    """Folded words, stop words included."""
    folded = _CONTRACTION.sub(" ", fold(text))
    return pattern_for(folded, _WORD).findall(folded)


def identifiers(folded: str) -> list[str]:
    """What punctuation joins into one name, such as 2.1.3, cn-b7712 or app.py, and the like parts within it."""
    found: list[str] = []
    for joined in _JOINED.findall(folded):
        if not _JOINED_WORDS(joined):
            inner = (part for part in _INNER.split(joined) if "." in part or "-" in part)
            found += dict.fromkeys([joined, *inner, *_DOTTED_NUMBER.findall(joined)])
    return found


def term_of(token: str) -> int:
    return zlib.crc32(token.encode()) - 2**31


def word_tokens(word: str) -> list[tuple[int, str]]:
    """The terms of one folded word, each with what it stands for. That of the whole word, if it has one, is first."""
    if word in STOP_WORDS:
        return []
    if is_unspaced(word):
        return [(term_of(token), token) for token in (*(word[i : i + 2] for i in range(len(word) - 1)), *word)]
    if word.isalpha():
        return [(_stem_term(word[:_MAX_STEMMED]), word)]
    parts = _PARTS.findall(word)
    return [(term_of(word), word), *(token for part in parts if part != word for token in word_tokens(part))]


def word_terms(word: str) -> tuple[int, ...]:
    return _cached_terms(word) if len(word) <= _MAX_CACHED else _cached_terms.__wrapped__(word)


@lru_cache(maxsize=65_536)
def _cached_terms(word: str) -> tuple[int, ...]:
    return tuple([term for term, _ in word_tokens(word)])


def _stem_term(word: str) -> int:
    word = word if word.isascii() else _ARABIC_ARTICLE.sub("", word)
    with _stemmer_lock:
        return term_of(_stemmer.stemWord(BASE_FORMS.get(word, word)))


def text_terms(text: str) -> list[int]:
    return [*(term for word in words(text) for term in word_terms(word)), *map(term_of, identifiers(fold(text)))]


def as_array(terms: Iterable[int]) -> Terms:
    return np.fromiter(terms, TERM_TYPE)
