"""What can be read from a query: its terms, its dates, whose words it asks for and the authors that it names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from difflib import SequenceMatcher
from functools import lru_cache

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.embedding.loading import DEFAULT_EMBEDDER, MULTILINGUAL
from casenote.search import traits
from casenote.search.dates import Period, find_periods
from casenote.search.english import BASE_FORMS, MONTHS, STOP_WORDS
from casenote.search.language import is_foreign
from casenote.search.names import subject_term
from casenote.search.terms import fold, identifiers, is_unspaced, term_of, word_tokens, words
from casenote.search.topics import PRESETS, asked_topics
from casenote.search.word_match import content_positions
from casenote.store.index import Floats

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
# An embedding model blurs identifiers together.
_LITERAL = re.compile(r"[^\W\d_]\w*(?:_\w|\d)|\d++[a-z]++\d|\d{3,}+$(?<!^19\d\d)(?<!^20\d\d)")
_CAPITALISED = re.compile(r"\b[^\W\d_a-z]\w{2,}")

_PAST = "|".join([r"[a-z]{2,}ed(?<!eed)", "had", "did", "were", "put", "laid", "set", "read", *BASE_FORMS])
_ADVICE = "advice|advise|recommendation|recommend|suggestion|suggest|tip|proposal|propose"
# The assistant's own earlier words: "you" with a past tense, "your", or advice with nobody named as its giver.
_ASKS_ASSISTANT = re.compile(
    r"\b(?:(?:did|didn't|had|have|haven't|were|weren't) (?:you|u)"
    rf"|(?:you|u)(?:'ve|'d| have| just| also| once| already| earlier| previously| originally)* (?:{_PAST})"
    r"|your|yours|from you"
    r"|the (?:assistant|ai|bot|chatbot)(?:'s| say| said| tell| told| give| gave)"
    rf"|(?:assistant|ai|bot|chatbot) (?:{_ADVICE})\w*"
    r"|(?:was|were|been|got)(?: i| we)? (?:recommended|suggested|advised|proposed|told|given|supposed)"
    rf"|(?:(?:was|were) (?:the|that|those)|earlier|previous|last|that|those)(?: \w+)? (?:{_ADVICE})s?"
    rf"|(?:{_ADVICE})s? (?:did )?(?:i|we) (?:get|got|receive|received)"
    r"|hast du|hattest du|haben sie|as-tu|avez-vous|m'as|m'avez|recomendaste|sugeriste|dijiste)\b"
    r"|你.{0,12}(?:推荐|建议|说过|提到)"
)
# These speak of the conversation, and not of its subject.
_ABOUT_TALK = frozenset("again earlier mention mentioned recall remember remind said say tell told".split())  # noqa: SIM905
_ABOUT_ADVICE = re.compile(rf"(?:{_ADVICE}|assistant|give|gave)(?:e?d|s)?").fullmatch


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    encoding: Encoding
    expected: Floats  # what its answer should be near
    topics: dict[int, float]  # the term of each topic of a life that it may need, and the chance that it does
    words: list[str]
    terms: dict[int, str]  # each term, and the word, part of a word or identifier that it stands for
    literal_terms: set[int]  # those that only an exact match satisfies
    phrases: dict[int, list[str]]  # the subject term that each short run of words would have, and those words
    word_positions: list[int]  # in the encoding's words
    vector_words: list[str]  # the words at those positions, folded
    periods: list[Period]
    date_words: list[str]  # those that count back from today
    zone: tzinfo
    wanted_traits: int
    asks_assistant: bool
    asks_past: bool
    preset: bool  # whether the embedder is one that the ranker was fitted with
    unreadable: bool  # in a language that the embedder does not know


def clean(text: str) -> str:
    """Without what no tokenizer or database takes."""
    return text.encode(errors="replace").decode().replace("\0", " ")


def read_query(context: Context, text: str, zone: tzinfo = UTC, encoding: Encoding | None = None) -> Query:
    """Calls the embedder, unless the text's `encoding` is given."""
    encoding, embedder = encoding or context.encode([text])[0], context.embedding.embedder.name
    folded = fold(text).strip()
    own_words = words(folded)
    asks_assistant = bool(_ASKS_ASSISTANT.search(folded))
    framing = {word for word in own_words if word in _ABOUT_TALK or (asks_assistant and _ABOUT_ADVICE(word))}
    if all(word in framing or word in STOP_WORDS for word in own_words):
        framing = set()
    terms = {term_of(name): name for name in identifiers(folded)[: _MAX_TERMS // 3]}
    literal = set(terms)
    for word in own_words:
        if word not in framing and (room := _MAX_TERMS - len(terms)):
            tokens = word_tokens(word[:_MAX_TERMS] if is_unspaced(word) else word)[:room]
            for term, token in tokens:
                terms.setdefault(term, token)
            if is_unspaced(word) and embedder != MULTILINGUAL:  # Most others can hardly read these scripts.
                literal.update(term for term, _ in tokens)
            elif tokens and not word.isalpha() and _LITERAL.match(word):
                literal.add(tokens[0][0])
    positions = content_positions(encoding.words, framing)[:_MAX_WORDS] if encoding.word_vectors is not None else []
    periods, date_words = find_periods(folded, zone)
    asked = asked_topics(encoding.vector, embedder)
    return Query(
        text=text,
        encoding=encoding,
        expected=asked.expected,
        topics={} if asks_assistant else asked.chances,
        words=own_words,
        terms=terms,
        literal_terms=literal,
        phrases=_phrases(own_words[:_MAX_WORDS]),
        word_positions=positions,
        vector_words=[fold(encoding.words[position]) for position in positions],
        periods=periods,
        date_words=date_words,
        zone=zone,
        wanted_traits=sum(trait for trait, pattern in _ASKS_FOR.items() if pattern.search(folded)),
        asks_assistant=asks_assistant,
        asks_past=not {"did", "was", "were"}.isdisjoint(own_words) and _ABOUT_TALK.isdisjoint(own_words),
        preset=embedder in PRESETS,
        unreadable=embedder == DEFAULT_EMBEDDER and is_foreign(text),
    )


def _phrases(own_words: list[str]) -> dict[int, list[str]]:
    edges = [position for position, word in enumerate(own_words) if word not in STOP_WORDS]
    runs = (own_words[first : last + 1] for first in edges for last in edges if 0 <= last - first < _MAX_PHRASE_WORDS)
    return {subject_term(run): run for run in runs}


def named_authors(query: Query, authors: Sequence[str | None]) -> dict[int, list[str]]:
    """The positions of the named authors, each with the query's words that name it."""
    if not any(names := [_name_words(author) for author in authors]):
        return {}
    present = set(query.words)
    capitalised = [fold(word) for word in _CAPITALISED.findall(query.text)[:16]]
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
    """A role is no name: "user accounts" does not ask for the user's turns."""
    if author is None or author.lower() in ("user", "assistant", "tool", "system"):
        return ()
    spaced = author.partition("@")[0] or author
    return tuple(word for word in words(spaced.replace("_", " ")) if len(word) > 1 and word not in STOP_WORDS)


@lru_cache(maxsize=4096)
def _stands_for(word: str, name: str) -> bool:
    if name.startswith(word) or (len(name) > 2 and word.startswith(name) and len(word) - len(name) <= 5):
        return True
    return len(name) > 4 and word[0] == name[0] and SequenceMatcher(None, word, name).ratio() >= 0.82
