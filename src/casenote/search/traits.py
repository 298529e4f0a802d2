"""Small facts about a passage, noted as bits when it is indexed."""

import re
from collections.abc import Iterable

from casenote.records.statements import INSTRUCTION, PREFERENCE
from casenote.search.english import MONTHS, NUMBERS, WEEKDAYS

TELLS_TIME = 1
ASKS = 2
FIRST_PERSON = 4
HAS_NAME = 8
HAS_NUMBER = 16
BY_ASSISTANT = 32
BY_USER = 64
INSTRUCTS = 128
PREFERS = 256
COUNT = 9

_ROLES: dict[str | None, int] = {"assistant": BY_ASSISTANT, "user": BY_USER}
# A request for now reads much like one for good, and a liking for some way of answering much like an instruction.
_LASTING = re.compile(
    r"\b(?:always|never|whenever|every time|any ?time|from (?:now|here)|going forward|future|stop|do not|don['’]?t)\b",
    re.IGNORECASE,
)
_LIKING = re.compile(r"\b(?:prefer|rather|favou?rite)", re.IGNORECASE)
_CALENDAR_WORDS = "|".join(word for word in (*MONTHS, *WEEKDAYS) if word != "may")
_PATTERNS = {
    TELLS_TIME: re.compile(
        rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:19|20)\d\d|{_CALENDAR_WORDS}"
        r"|(?:last|next|this|past) (?:night|morning|evening|week|weekend|month|year|spring|summer|autumn|fall|winter"
        r"|mon|tues?|wed|thurs?|fri|sat|sun)|the other day|(?:day|week|month|year)s)\b"
    ),
    ASKS: re.compile(r"[?？؟]"),
    FIRST_PERSON: re.compile(r"\b(?:i|im|my|we|our)\b"),
    HAS_NUMBER: re.compile(rf"\d|\b(?:{'|'.join(NUMBERS[1:])}|twice)\b"),
}
# A capital within a sentence. One just before punctuation, after its first word, is likelier a greeting's.
_NAME = re.compile(r"[a-z,] [a-z]++ [\"“']?[A-Z][a-z]|[a-z] [A-Z][a-z]++ [A-Za-z]")


def traits_of(text: str, role: str | None, stated: Iterable[tuple[str, str]]) -> int:
    """`stated` has the kind and the words of each statement in the text."""
    lowered = text.lower()
    found = sum(trait for trait, pattern in _PATTERNS.items() if pattern.search(lowered))
    for kind, words in stated:
        found |= INSTRUCTS * bool(kind == INSTRUCTION and _LASTING.search(words))
        found |= PREFERS * bool(kind == PREFERENCE or _LIKING.search(words))
    return found | _ROLES.get(role, 0) | HAS_NAME * bool(_NAME.search(text))
