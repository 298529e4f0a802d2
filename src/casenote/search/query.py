"""What can be read from a query: its terms, its dates and the authors that it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from difflib import SequenceMatcher
from functools import lru_cache

from casenote.embedding.base import Encoding
from casenote.search import traits
from casenote.search.dates import Period, find_periods
from casenote.search.english import MONTHS, STOP_WORDS
from casenote.search.names import subject_term
from casenote.search.terms import UNSPACED, fold, word_terms, words
from casenote.search.word_match import content_positions

_MAX_TERMS = 96
_MAX_WORDS = 32
_MAX_PHRASE_WORDS = 6
# The kind of answer that a question asks for, as the trait of a passage that could hold it.
_ASKS_FOR = {
    traits.TELLS_TIME: re.compile(
        r"\bwhen (?:did|was|were|is|are|will|do|does|has|have)\b|^when\b|\bhow long\b"
        r"|\b(?:what|which) (?:year|month|week|date|day|time)\b"
    ),
    traits.HAS_NAME: re.compile(r"^(?:in |to )?(?:where|who|which)\b|\b(?:names?|called)\b"),
    traits.HAS_NUMBER: re.compile(r"\bhow (?:many|much|old|long)\b"),
}
# An embedding model blurs identifiers together, and an English one barely reads unspaced scripts.
_LITERAL = re.compile(f"[{UNSPACED}]|[^\\W\\d_]\\w*(?:_\\w|\\d)|\\d+[a-z]+\\d|\\d{{3,}}$(?<!^19\\d\\d)(?<!^20\\d\\d)")
_CAPITALISED = re.compile(r"\b[^\W\d_a-z]\w{2,}")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    encoding: Encoding
    words: list[str]
    terms: dict[int, str]  # each term and the word that it came from
    literal_terms: list[int]  # those that only an exact match satisfies
    phrases: dict[int, list[str]]  # the subject term that each short run of words would have, and those words
    word_positions: list[int]  # in the encoding's words
    periods: list[Period]
    wanted_traits: int


def clean(text: str) -> str:
    """Without what no tokenizer or database takes."""
    return text.encode(errors="replace").decode().replace("\0", " ")


def read_query(text: str, encoding: Encoding) -> Query:
    folded = fold(text).strip()
    own_words = words(text)
    terms: dict[int, str] = {}
    literal = []
    for word in own_words:
        found = [term for term in word_terms(word)[: _MAX_TERMS - len(terms)] if term not in terms]
        terms.update(dict.fromkeys(found, word))
        if found and _LITERAL.match(word):
            literal += found[:1] if word.isascii() else found
    return Query(
        text=text,
        encoding=encoding,
        words=own_words,
        terms=terms,
        literal_terms=literal,
        phrases=_phrases(own_words[:_MAX_WORDS]),
        word_positions=content_positions(encoding.words)[:_MAX_WORDS] if encoding.word_vectors is not None else [],
        periods=find_periods(folded, date.today()),
        wanted_traits=sum(trait for trait, pattern in _ASKS_FOR.items() if pattern.search(folded)),
    )


def _phrases(own_words: list[str]) -> dict[int, list[str]]:
    edges = [position for position, word in enumerate(own_words) if word not in STOP_WORDS]
    runs = (own_words[first : last + 1] for first in edges for last in edges if 0 <= last - first < _MAX_PHRASE_WORDS)
    return {subject_term(run): run for run in runs}


def named_authors(query: Query, authors: Sequence[str | None]) -> dict[int, list[str]]:
    """The positions of the named authors, each with the query's words that name it."""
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
    spaced = re.sub(r"_|(?<=\w)@.*", " ", author or "")
    return tuple(word for word in words(spaced) if len(word) > 1 and word not in STOP_WORDS)


@lru_cache(maxsize=4096)
def _stands_for(word: str, name: str) -> bool:
    if name.startswith(word) or (len(name) > 2 and word.startswith(name) and len(word) - len(name) <= 5):
        return True
    return len(name) > 4 and word[0] == name[0] and SequenceMatcher(None, word, name).ratio() >= 0.82
