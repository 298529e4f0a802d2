"""Tell whether a text is about a subject, by its words. What matches is erased, so a near miss must not."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from casenote.embedding.base import break_mark_runs
from casenote.errors import InputError
from casenote.records.notes import NoteFields
from casenote.search.english import MONTHS, STOP_WORDS, WEEKDAYS
from casenote.search.names import find_names
from casenote.search.terms import UNSPACED, fold, word_terms

_TOKEN = re.compile(f"[{UNSPACED}]+|(?:[^\\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_FRAME = re.compile(
    r"(?:forget )?(?:everything|anything|all)(?: you know)? (?:about|on|regarding) |about ", re.IGNORECASE
)
_NAME = r"[A-ZÀ-ÖØ-Þ][\w&-]{1,30}(?: [A-ZÀ-ÖØ-Þ][\w&-]{1,30}){0,3}"
# After a comma or "is", a name must end its clause: "I told my sister, Tom was there" does not name her.
_NAME_AFTER = re.compile(
    rf"(?:, | \(| is | was )({_NAME})(?=[,.;!)]|$)|(?:(?: is)? called|(?: is)? named)? ({_NAME})(?![\w'’])"
)
_NAME_BEFORE = re.compile(rf"\b({_NAME}) (?:is|was) $")
_WINDOW = 12  # words, within which all of a subject's must stand
_OWNERS = {"my", "our"}
_FORMER = {"old", "former", "previous", "ex"}
_DAYS = "today yesterday tomorrow"
_PEOPLES = """
american british buddhist canadian catholic chinese christian dutch english french german greek hindu indian irish
italian japanese jewish korean mexican muslim polish russian spanish swedish swiss turkish
"""
_NEVER_NAMES = STOP_WORDS.union(MONTHS, WEEKDAYS, _DAYS.split(), _PEOPLES.split())
# Without their capital, these are not names.
_NAMES_AND_WORDS = """
amber angel apple art bill bob brown buck chase chip chuck cliff cook crystal daisy dawn dean drew faith frank grace
grant green guy hazel holly hope hunter ivy jack joy king lance lily mark mason max meta miles nick olive pat penny
ray rich rob robin rose ruby rust sandy shell slack sue summer swift target turkey violet white
"""
_ALSO_WORDS = STOP_WORDS.union(MONTHS, _NAMES_AND_WORDS.split())
_PERSON = re.compile(
    r"\b(?:s?he|him|his|hers?|herself|himself|sie|ihr|ihm|ihn|il|elle|lui|él|ella|ele|ela|lei|она?|е[её]|его|ему|ей)\b"
    "|他|她|彼|그녀",
    re.IGNORECASE,
)
_THING = re.compile(r"\b(?:its?|they|them|theirs?|there)\b", re.IGNORECASE)
# For how many turns each may still mean the subject. "It" is in most turns, so it never renews the count.
_PERSON_REACH, _THING_REACH = 4, 2


class Subject:
    """A name or an identifier must stand as it is written. Other words may be inflected, and in any order."""

    def __init__(self, about: str) -> None:
        about = about.strip()
        self.text = about[framed.end() :] if (framed := _FRAME.match(about)) else about
        tokens = _tokens(self.text)
        if len(tokens) > 1 and fold(tokens[0]) in _OWNERS:
            tokens = _trailing_name(tokens) or tokens
        elif len(tokens) > 1 and tokens[0].istitle() and tokens[1].islower() and fold(tokens[0]) in STOP_WORDS:
            tokens[0] = tokens[0].lower()  # It only starts a sentence.
        self._words = [word for word in tokens if fold(word) not in STOP_WORDS or (_is_name(word) and len(word) > 1)]
        if not self._words or fold(self.text) in ("everything", "anything"):
            raise InputError(f"{about!r:.60} names no subject; give a name, or a few words such as 'my old employer'")
        self.is_name = all(map(_is_name, self._words))
        self.is_description = len(self._words) < len(tokens) and not any(map(_is_name, self._words))
        self._phrase = tokens if self.is_name or (len(tokens) > 1 and " " not in self.text) else None
        self._aliases: list[Subject] = []
        self._parts: set[str] = set()

    def learn(self, texts: Iterable[str]) -> None:
        """Find what else these texts call it: "Initech" for "my old employer", or "Priya" for "Priya Sharma"."""
        own = {fold(word) for word in self._words}
        parts = set(own) if self.is_name and len(own) > 1 and all(map(str.istitle, self._words)) else set()
        aliases: set[str] = set()
        for text in texts:
            if parts and any(part in fold(text) for part in parts):
                # A part stands for the whole only while nothing else goes by it.
                parts -= {word for word in _tokens(text) if word.islower() and not self._in_phrase(text)}
                for name in map(str.split, find_names(text).mentioned):
                    if STOP_WORDS.isdisjoint(name) and not (own >= set(name) or own <= set(name)):
                        parts -= set(name)
            elif self.is_description and self._in_words(text):
                aliases.update(self._names_beside(text))
        self._parts, self._aliases = parts, [Subject(alias) for alias in aliases]

    def is_in(self, text: str) -> bool:
        if self._in_phrase(text) if self._phrase else self._in_words(text):
            return True
        if self._parts and any(part in fold(text) for part in self._parts):
            alone = {fold(text.strip()), *find_names(text).mentioned}
            return not self._parts.isdisjoint(alone)
        return any(alias.is_in(text) for alias in self._aliases)

    def shares_a_word_with(self, text: str) -> bool:
        tokens = set(_tokens(text))
        return any(_same(word, token) for word in self._words if fold(word) not in _FORMER for token in tokens)

    def _in_phrase(self, text: str) -> bool:
        phrase = self._phrase or ()
        if fold(max(phrase, key=len)) not in fold(text):
            return False
        tokens, joined = _tokens(text), fold("".join(phrase))
        return any(
            all(map(_same, phrase, tokens[start : start + len(phrase)]))
            for start in range(len(tokens) + 1 - len(phrase))
        ) or (len(phrase) > 1 and not joined.isdigit() and joined in map(fold, tokens))

    def _in_words(self, text: str) -> bool:
        if all(fold(word)[:3] not in fold(text) for word in self._words):
            return False
        last_seen = [-_WINDOW - len(self._words)] * len(self._words)
        for position, token in enumerate(_tokens(text)):
            last_seen = [
                position if _same(word, token) else at for word, at in zip(self._words, last_seen, strict=True)
            ]
            if position - min(last_seen) < _WINDOW + len(self._words) and min(last_seen) >= 0:
                return True
        return False

    def _names_beside(self, text: str) -> list[str]:
        """As in "my old employer, Initech" and "Initech was my old employer"."""
        spans = list(_TOKEN.finditer(text))
        tokens, size = [span[0] for span in spans], len(self._words)
        found = []
        for start in range(1, len(tokens) + 1 - size):
            if fold(tokens[start - 1]) in _OWNERS and all(map(_same, self._words, tokens[start : start + size])):
                opening, end = spans[start - 1].start(), spans[start + size - 1].end()
                found += [_NAME_AFTER.match(text, end), _NAME_BEFORE.search(text[max(opening - 80, 0) : opening])]
        names = [name[name.lastindex or 0] for name in found if name]
        return [name for name in names if _NEVER_NAMES.isdisjoint(fold(name).split())]


def goes_on(turns: Iterable[tuple[NoteFields, bool]]) -> Iterator[bool]:
    """For each turn, given with whether it names the subject: whether it may be about it, as a reply or by a pronoun.

    This is a guess, so nothing is erased by it.
    """
    since_named = since_meant = math.inf
    before: NoteFields | None = None
    for turn, names_it in turns:
        since_named, since_meant = (0, 0) if names_it else (since_named + 1, since_meant + 1)
        if not names_it and since_meant <= _PERSON_REACH and turn.role != "tool" and find_names(turn.text).head:
            since_named = since_meant = math.inf  # "Tom is my brother. He ..."
        if since_meant <= _PERSON_REACH and _PERSON.search(turn.text):
            since_meant = 0
        is_reply = since_meant == 1 and before is not None and _answers(turn, before)
        meant = since_meant == 0 or (since_named <= _THING_REACH and bool(_THING.search(turn.text)))
        yield meant or is_reply
        before = turn


def has_lapsed(latest_first: Iterable[tuple[NoteFields, bool]]) -> bool:
    """Whether `goes_on` can take no turn after these, until the subject is named again."""
    return not any(names_it or _PERSON.search(turn.text) for turn, names_it in islice(latest_first, _PERSON_REACH))


def _answers(turn: NoteFields, before: NoteFields) -> bool:
    asked = before.role == "user" or before.text.rstrip().endswith(("?", "？"))
    return asked and (turn.role, turn.author) != (before.role, before.author)


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text if text.isascii() else unicodedata.normalize("NFKC", break_mark_runs(text)))


def _is_name(word: str) -> bool:
    return word[0].isupper() or any(map(str.isdigit, word))


def _trailing_name(tokens: list[str]) -> list[str]:
    """Of "my friend Priya", but not of "my trip to Japan"."""
    start = next((index for index, word in enumerate(tokens) if index and word[0].isupper()), 0)
    described = start > 1 and STOP_WORDS.isdisjoint(tokens[1:start])
    return tokens[start:] if described and all(word[0].isupper() for word in tokens[start:]) else []


@lru_cache(maxsize=65_536)
def _same(word: str, token: str) -> bool:
    """Whether a token of a text is this word of the subject."""
    wanted, found = fold(word), fold(token)
    if _IS_UNSPACED(wanted):
        return wanted in found
    if _is_name(word):
        return wanted == found and (not token.islower() or found not in _ALSO_WORDS)
    if found in (wanted, f"{wanted}s") or {wanted, found} <= _FORMER:
        return True
    if not (wanted.isalpha() and found.isalpha()) or token.istitle():
        return False
    # A stemmer keeps "allergy" and "allergic" apart.
    close = (
        min(len(wanted), len(found)) >= 7 and wanted[:-1] == found[: len(wanted) - 1] and len(found) - len(wanted) == 1
    )
    return close or (len(wanted) > 3 and word_terms(wanted) == word_terms(found) != ())
