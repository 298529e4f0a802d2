"""The names in a text: runs of capitalised words, and identifiers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from casenote.search.english import BASE_FORMS, MONTHS, STOP_WORDS, WEEKDAYS
from casenote.search.terms import fold, term_of, words

_READ_CHARS = 20_000
_SUBJECT_CHARS = 120
_MAX_NAMES = 60
_MAX_TITLE_CHARS = 100
_TOKEN = re.compile(r"\w+(?:[-'’]\w+)*|\n|[^\w\s]")
_POSSESSIVE = re.compile(r"['’]s$")
_IDENTIFIER = re.compile(r"[^\W\d_].*(?:_\w|\d\d)")
_JOINERS = {"of", "the", "and", "de", "del", "da", "van", "von", "la", "in", "on", "for", "a", "to", "&"}
_CALENDAR = {*MONTHS, *WEEKDAYS}
_DEFINING = {"is", "was", "are", "were", "has", "had", "(", ":"}


@dataclass(frozen=True, slots=True)
class Names:
    """Folded. `head` is the name that the text is about: its title, or the subject that it opens with."""

    mentioned: tuple[str, ...]
    head: str | None


def find_names(text: str) -> Names:
    text = text[:_READ_CHARS].strip()
    tokens = _TOKEN.findall(text)
    names = [fold(token) for token in tokens if _IDENTIFIER.match(token)]
    head = _title(text)
    for start, end in _runs(tokens):
        found = _names_of_run(tokens, start, end)
        names += found
        if head is None and found and start == 0 and "".join(tokens[end : end + 1]) in _DEFINING:
            head = found[0]
    return Names(tuple(dict.fromkeys([head, *names] if head else names))[:_MAX_NAMES], head)


def subject_term(subject_words: Sequence[str]) -> int:
    """The index term of a note that is about the name with these words."""
    return term_of("^" + " ".join(subject_words))


def subject_terms(text: str) -> list[int]:
    head = find_names(text[:_SUBJECT_CHARS]).head
    return [subject_term(words(head))] if head else []


def _title(text: str) -> str | None:
    line, more, _ = text.partition("\n")
    if not more or len(line) > _MAX_TITLE_CHARS or line.rstrip().endswith((",", ":", "?", "!")):
        return None
    # "Mercury (planet)" and "Paris, Texas" are mentioned without what qualifies them.
    return _key([token for token in _TOKEN.findall(re.split(r" \(|, ", line)[0]) if token[0].isalnum()])


def _runs(tokens: list[str]) -> list[tuple[int, int]]:
    """Stretches that begin and end with a capitalised word, and have only such words or joiners between."""
    runs: list[tuple[int, int]] = []
    for position, token in enumerate(tokens):
        if not token[0].isupper():
            continue
        if runs and _continues(tokens, runs[-1][1], position):
            runs[-1] = (runs[-1][0], position + 1)
        else:
            runs.append((position, position + 1))
    return runs


def _continues(tokens: list[str], end: int, position: int) -> bool:
    if position - end > 2:
        return False
    between = tokens[end:position]
    after_initial = between == ["."] and len(tokens[end - 1]) <= 2
    return after_initial or all(token in _JOINERS for token in between)


def _names_of_run(tokens: list[str], start: int, end: int) -> list[str]:
    """The whole run, and each of its unbroken parts: "Ana Lima of Acme" names Ana Lima and Acme too."""
    run = [token for token in tokens[start:end] if token not in (".", "&")]
    parts: list[list[str]] = [[]]
    for token in run:
        if token in _JOINERS:
            parts.append([])
        else:
            parts[-1].append(token)
            if _POSSESSIVE.search(token):
                parts.append([])
    opens_sentence = start == 0 or tokens[start - 1] in ".!?\n:-–—*#>[" or not tokens[start - 1].isascii()
    if opens_sentence and len(parts[0]) == 1 and not _is_subject(tokens[start], "".join(tokens[start + 1 : start + 2])):
        parts = parts[1:]
    keys = [_key(part) for part in ([run, *parts] if len(run) > 1 else parts)]
    return [key for key in keys if key]


def _is_subject(word: str, following: str) -> bool:
    """Any word is capitalised at the start of a sentence; take it for a name only where it acts as one."""
    if word.endswith(("ing", "ly")):
        return False
    verb_like = following.endswith(("s", "ed")) and following not in STOP_WORDS or following in BASE_FORMS
    return bool(_POSSESSIVE.search(word)) or following in _DEFINING or verb_like


def _key(tokens: list[str]) -> str | None:
    parts = [fold(token) for token in tokens]
    while parts and parts[0].partition("'")[0] in STOP_WORDS:
        parts.pop(0)
    key = _POSSESSIVE.sub("", " ".join(parts))
    return key if len(key) > 2 and key not in _CALENDAR else None
