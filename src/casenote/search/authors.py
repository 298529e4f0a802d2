"""Which authors a query names, allowing for nicknames and slips."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from casenote.search.english import MONTHS, STOP_WORDS
from casenote.search.query import Query
from casenote.search.terms import fold, words

_CAPITALISED = re.compile(r"\b[^\W\d_a-z]\w{2,}")


def named_authors(query: Query, authors: Sequence[str | None]) -> dict[int, list[str]]:
    """The places of the named authors, each with the query's words that name it."""
    present = set(query.words)
    capitalised = [fold(word) for word in _CAPITALISED.findall(query.text)[:16]]
    names = [_name_words(author) for author in authors]
    exact = {position: [w for w in name if w in present] for position, name in enumerate(names)}
    taken = {word for found in exact.values() for word in found}
    spare = [word for word in capitalised if word not in taken and word not in STOP_WORDS and word not in MONTHS]
    named = {}
    for position, name in enumerate(names):
        found = exact[position] or [word for word in spare if name and _stands_for(word, name[0])]
        # "Ana Lima" does not name Ana Costa, if Ana Lima is an author too.
        if found and not any(set(found) < set(other) for other in exact.values() if other):
            named[position] = found
    return named


@lru_cache(maxsize=4096)
def _name_words(author: str | None) -> tuple[str, ...]:
    spaced = re.sub(r"_|@.*(?<=\w@).*", " ", author or "")
    return tuple(word for word in words(spaced) if len(word) > 1 and word not in STOP_WORDS)


@lru_cache(maxsize=4096)
def _stands_for(word: str, name: str) -> bool:
    if name.startswith(word) or (len(name) > 2 and word.startswith(name) and len(word) - len(name) <= 5):
        return True
    return len(name) > 4 and word[0] == name[0] and SequenceMatcher(None, word, name).ratio() >= 0.82
