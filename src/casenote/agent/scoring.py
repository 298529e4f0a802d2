"""Exact match and F1 of an answer, after normalising both sides."""

import re
import unicodedata
from collections import Counter

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, where each character counts as a word.
_TOKEN = re.compile(
    rf"(?P<number>(?:(?<!\w)-)?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?)|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+[+#]*"
)
_ARTICLES = {"a", "an", "the"}


def words(text: str) -> list[str]:
    """Without case, accents, punctuation or articles. A number keeps its sign and point, and loses its commas."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("\u2212", "-"))
    plain = re.sub(r"[\u0300-\u036f]|(?<=[^\W\d])['’.](?=[^\W\d])", "", plain)
    # `re` takes the vowel signs of Indic scripts for punctuation, so they are spelled as letters.
    plain = "".join(chr(0x20000 + ord(c) % 0x8000) if unicodedata.category(c)[0] == "M" else c for c in plain)
    found = [_plain_number(match[0]) if match["number"] else match[0] for match in _TOKEN.finditer(plain)]
    return [word for word in found if word not in _ARTICLES] or found or plain.split()


def exact_match(given: str, expected: str) -> bool:
    return words(given) == words(expected)


def f1(given: str, expected: str) -> float:
    """The harmonic mean of the precision and recall of words."""
    ours, theirs = Counter(words(given)), Counter(words(expected))
    shared = (ours & theirs).total()
    return 2 * shared / (ours.total() + theirs.total()) if shared else 0.0


def _plain_number(number: str) -> str:
    number = number.replace(",", "")
    return number.rstrip("0").removesuffix(".") if "." in number else number
