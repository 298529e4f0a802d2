"""Tell whether two texts say the same thing.

An embedder cannot: to it "5 mg" is "50 mg", and "safe" is nearly "not safe". So two texts agree here only if they
have the same words, numbers and signs, once differences that never change a meaning are set aside.
"""

import re
import unicodedata
from collections.abc import Hashable
from functools import lru_cache

from casenote.search.english import BASE_FORMS

_TOKEN = re.compile(r"\w+(?:[.,:'/-]\w+)*|[^\w\s]")
_CONTRACTIONS = [
    (re.compile(pattern, re.IGNORECASE), full)
    for pattern, full in (
        (r"\b(?:can't|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"\b(it|he|she|that|there)'s\b", r"\1 is"),
        (r"'m\b", " am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
    )
]
_BRITISH = re.compile(r"(?<=\w{3})our(?=(?:s|ed|ite|ites)?$)|(?<=\w{4})is(?=(?:e|es|ed|ing|ation)$)")
_PUNCTUATION = re.compile(r"(?<=[\w)\"'])[.,;!]+(?=[\s\"]|$)|[\"。，！]")
_ARTICLES = {"a", "an", "the"}
_FILLERS = {"really", "please", "currently", "actually", "also", "btw", "fyi"}
_COPULAS = {"is", "are"}
_PREPOSITIONS = {"at", "on", "in", "every", "for", "with", "from", "to"}
# With these, the order of phrases matters.
_JOINING = {"not", "no", "never", "and", "or", "but", "if", "then", "than", "before", "after", "only", "?"}
_DATED = {"today", "tonight", "tomorrow", "yesterday", "ago", "last", "next", "this", "was", "were", "had", "did"}


def gist(text: str) -> Hashable:
    """Equal for texts that differ only in case, punctuation, articles, spelling, fillers or the order of phrases."""
    words = _words(text)
    prepositions = [word for word in words if word in _PREPOSITIONS]
    copulas = [word for word in words if word in _COPULAS]
    if _JOINING.intersection(words) or len(set(prepositions)) < len(prepositions) or len(copulas) > 1:
        return tuple(words)
    phrases: list[list[str]] = [[]]
    for word in words:
        if word in _PREPOSITIONS or word in _COPULAS:
            phrases.append([])
        if word not in _COPULAS:
            phrases[-1].append(word)
    # "Blue is my colour" may be turned around, but "the cup in the box is on the shelf" may not.
    if copulas and _PREPOSITIONS.intersection(words[: words.index(copulas[0])]):
        return tuple(words)
    return (*copulas, *sorted(tuple(phrase) for phrase in phrases if phrase)) or text


def depends_on_its_date(text: str) -> bool:
    """ "I took my pill" on two days tells of two events."""
    return any(word in _DATED or word in BASE_FORMS or word.endswith("ed") for word in _words(text))


@lru_cache(maxsize=1)  # Each text is read twice in a row.
def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text).replace("’", "'").replace("“", '"').replace("”", '"')
    if "'" in text or "cannot" in text:
        for pattern, full in _CONTRACTIONS:
            text = pattern.sub(full, text)
    shouted = text.isupper()
    words: list[str] = []
    for position, token in enumerate(_TOKEN.findall(_PUNCTUATION.sub(" ", text))):
        # Case tells "MB" from "Mb", "vitamin A" from "a vitamin", and one password from another.
        plain = token.replace("'", "").replace("-", "").isalpha() and (token[1:].islower() or position == 0 or shouted)
        word = token.lower() if plain and not (words and words[-1][-1].isdigit() and not shouted) else token
        if word not in _ARTICLES and not (word in _FILLERS and words[-1:] != ["not"]):
            words.append(_BRITISH.sub(lambda match: "or" if match[0] == "our" else "iz", word))
    return words or [text]
