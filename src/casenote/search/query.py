"""What can be read from a query before any note is looked at."""

import re
from dataclasses import dataclass
from datetime import date

from casenote.embedding.base import Encoding
from casenote.search import traits
from casenote.search.dates import Period, find_periods
from casenote.search.english import STOP_WORDS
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
