"""Small facts about a passage's wording, noted when it is indexed."""

import re

import numpy as np
from numpy.typing import NDArray

from casenote.search.english import MONTHS, WEEKDAYS
from casenote.search.terms import fold, term_of

TELLS_TIME = 1
ASKS = 2
FIRST_PERSON = 4
HAS_NAME = 8
HAS_NUMBER = 16

_CALENDAR_WORDS = "|".join(word for word in (*MONTHS, *WEEKDAYS) if word != "may")
_PATTERNS = {
    TELLS_TIME: re.compile(
        rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:19|20)\d\d|{_CALENDAR_WORDS}"
        r"|(?:last|next|this|past) (?:night|morning|evening|week|weekend|month|year|spring|summer|autumn|fall|winter"
        r"|mon|tues?|wed|thurs?|fri|sat|sun)|the other day|(?:day|week|month|year)s)\b",
        re.IGNORECASE,
    ),
    ASKS: re.compile(r"[?？]"),
    FIRST_PERSON: re.compile(r"\b(?:i|im|my|we|our)\b", re.IGNORECASE),
    HAS_NAME: re.compile(r"(?<!hey)(?<!anks)(?<=[a-z]) [\"“']?[A-Z][a-z]"),
    HAS_NUMBER: re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice)\b", re.IGNORECASE),
}
_ADDRESSED = re.compile(
    r"(?:\b(?:[Hh]ey|[Hh]i|[Hh]ello|[Tt]hanks|[Tt]hank you|[Ww]ow|[Oo]h|[Dd]ear|[Cc]ongrats),? |, )"
    r"([^\W\d_a-z]\w+)(?=\s*(?:[,.!?–-]|$))|^([^\W\d_a-z]\w+),"
)


def traits_of(text: str) -> int:
    return sum(trait for trait, pattern in _PATTERNS.items() if pattern.search(text))


def has_trait(traits: NDArray[np.int64], trait: int) -> NDArray[np.float32]:
    return (traits & trait > 0).astype(np.float32)


def address_terms(text: str) -> list[int]:
    """Marks for names that a passage speaks to ("Thanks, Ana!") rather than about."""
    return [address_term(fold(greeted or opening)) for greeted, opening in _ADDRESSED.findall(text)]


def address_term(name: str) -> int:
    return term_of(f">{name}")
