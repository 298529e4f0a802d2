"""Tell when two hits say the same thing. Vectors alone cannot: "on the left" is very close to "on the right"."""

import re
from collections.abc import Sequence

from casenote.records.notes import Hit
from casenote.search.english import MONTHS, NEGATIONS, NUMBERS, STOP_WORDS, WEEKDAYS
from casenote.search.terms import fold, is_unspaced
from casenote.store.index import Floats

_ALIKE = 0.75  # cosine, for a text that has no word of its own
_REWORDED = 0.88
_STEM_CHARS = 5  # "allergy" and "allergic" agree this far, which their stems do not
_MAX_NEW_WORDS = 2
_TOKEN = re.compile(r"\w+")
_NAME = re.compile(r"(?<=[\w,] )[^\W\d_a-z]\w+")
_TELLING = {*MONTHS, *WEEKDAYS, *NUMBERS, "before", "after", "above", "below", "off"}
_SLIGHT = {"a", "an", "the", "really", "just", "very", "also", "please", "btw", "actually", "remember", "again"}


def without_duplicates(hits: Sequence[tuple[Hit, Floats | None]]) -> list[Hit]:
    """Each hit comes with its passage's vector. Of two that agree, the newer takes the better place."""
    kept: list[tuple[Hit, Floats | None]] = []
    for hit, vector in hits:
        for position, (other, other_vector) in enumerate(kept):
            cosine = 0.0 if vector is None or other_vector is None else float(vector @ other_vector)
            one_voice = (hit.note.author, hit.note.role) == (other.note.author, other.note.role)
            if cosine >= _ALIKE and one_voice and _same(hit.excerpt, other.excerpt, cosine):
                if (not hit.outdated, hit.note.time) > (not other.outdated, other.note.time):
                    kept[position] = hit, vector
                break
        else:
            kept.append((hit, vector))
    return [hit for hit, _ in kept]


def _same(one: str, other: str, cosine: float) -> bool:
    names = {fold(name) for text in (one, other) for name in _NAME.findall(text)}
    first, second = (
        [word for word in _TOKEN.findall(fold(text).replace("n't", " not")) if word not in _SLIGHT]
        for text in (one, other)
    )
    if _particulars(first, names) != _particulars(second, names):
        return False
    stems, other_stems = ({word[:_STEM_CHARS] for word in own if word not in STOP_WORDS} for own in (first, second))
    if stems == other_stems:
        return True
    # The same sentence with one word changed says something else.
    contrast = len(first) == len(second) and sum(a != b for a, b in zip(first, second, strict=True)) <= _MAX_NEW_WORDS
    new_words = max(len(stems - other_stems), len(other_stems - stems))
    return cosine >= _REWORDED and not contrast and new_words <= _MAX_NEW_WORDS


def _particulars(words: list[str], names: set[str]) -> tuple[list[str], list[str], int]:
    """What a rewording keeps: the names in their order, the figures, and the denials."""
    figures = [word for word in words if word in _TELLING or not word.isalpha() or is_unspaced(word)]
    named = [word for word in words if word in names and word not in _TELLING]
    return named, figures, sum(word in NEGATIONS for word in words)
