"""Check a model's claim that one note makes another outdated. Only a model makes the claim; this can only refuse it."""

import re
from dataclasses import dataclass

from casenote.context import Context
from casenote.notes.excerpts import Excerpt
from casenote.records.notes import SUPERSEDES
from casenote.search.names import find_names
from casenote.search.terms import fold, text_terms
from casenote.store import links, statements
from casenote.store.database import Transaction

_SAME_MATTER = 0.3  # cosine of two sentences
_SAME_FRAME = 0.5  # share of the longer sentence's terms
_SENTENCE = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_CLAUSE = re.compile(r",? but |, (?:so|and|though) |; | [-–] |—")
_UNASSERTED = re.compile(
    r"[?？]\W*$|^(?:who|what|where|why|how|should i|do you|did you|is it)\b"
    r"|\b(?:if|whether|maybe|perhaps|might|wish|wonder\w*|hop(?:e|es|ing) to|someday|one day|would (?:like|love)"
    r"|(?:think|dream)\w* (?:of|about)|considering|plan(?:s|ning)? to|wants? to|still|used to|remember\w*)\b"
)
_CHANGE = re.compile(
    r"\b(?:now(?! and (?:then|again))|nowadays|these days|no longer|anymore|any more|instead|new|actually"
    r"|correction|from now on|as of"
    r"|(?:mov|relocat|chang|replac|updat|upgrad|downgrad|migrat|reschedul|postpon|renam|rais|increas|decreas|reduc"
    r"|promot|retir|resign|divorc|graduat|clos|expir)(?:ed|es)|switched|quit|left|stopped|started|joined|became|sold"
    r"|ended|finished|cancell?ed|lowered|dropped|doubled|halved|extended|transferred|married|died|hired|fired|turned"
    r"|(?:gave|given) up|(?:broke|broken|split) up|(?:took|taken) over|passed away|(?:went|gone) (?:up|down))\b"
)
_ADDITION = re.compile(r"\b(?:also|as well|another|in addition)\b|\btoo\W*$")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot)\b|n't\b")
_FIRST_PERSON = re.compile(r"\b(?:i|we|my|our)\b")
_RELATION = re.compile(
    r"\b(?:my|our) (?:\w+ )?(sister|brother|mother|father|mum|mom|dad|parents|son|daughter|kids|wife|husband|partner"
    r"|(?:boy|girl)?friend|cousin|aunt|uncle|neighbou?r|colleague|boss|grand\w+)\b"
)
_ROLE = re.compile(r"\b(?:is|was) (?:the|our|my)\b")


@dataclass(frozen=True, slots=True)
class _Statement:
    text: str  # folded
    person: str | None  # whom it is about: a name, "i" for an unnamed author, or None for a thing
    terms: frozenset[int]
    names: frozenset[int]  # the terms that belong to names


def in_time_order(a: Excerpt, b: Excerpt) -> tuple[Excerpt, Excerpt]:
    """The older note, then the newer. Time decides which is outdated, whichever was stored first."""
    older, newer = sorted((a, b), key=lambda shown: (shown.note.time, shown.note.seq))
    return older, newer


def could_replace(context: Context, older: Excerpt, newer: Excerpt) -> bool:
    """Whether a sentence of `newer` states something else on the matter of a sentence of `older`."""
    old, new = _statements(older), [said for said in _statements(newer) if not _UNASSERTED.search(said.text)]
    pairs = [(a, b) for a in old for b in new if not a.text.endswith("?") and _same_subject(a, b) and _differs(a, b)]
    texts = list({said.text for pair in pairs for said in pair})
    vectors = {text: encoding.vector for text, encoding in zip(texts, context.encode(texts), strict=True)}
    return any(float(vectors[a.text] @ vectors[b.text]) >= _SAME_MATTER for a, b in pairs)


def says_more(context: Context, older: Excerpt) -> bool:
    """Whether it has several statements. A link would outdate them all, so each is left to be replaced on its own."""
    with context.read() as transaction:
        own = statements.of_notes(transaction, [older.note.seq])
    return sum(one.span_end > 0 for one in own) > 1


def would_loop(transaction: Transaction, older: str, newer: str) -> bool:
    """Whether `older` already supersedes `newer`, by any chain of links."""
    seen, frontier = {older}, [older]
    while frontier:
        linked = links.of_notes(transaction, frontier).values()
        reached = {link.target for own in linked for link in own if link.kind == SUPERSEDES and not link.incoming}
        frontier = list(reached - seen)
        seen |= reached
    return newer in seen


def _statements(shown: Excerpt) -> list[_Statement]:
    statements = []
    for sentence in filter(None, _SENTENCE.split(shown.text)):
        person = None
        for clause in [sentence] if sentence.endswith(("?", "？")) else _CLAUSE.split(sentence):
            text, names = fold(clause).replace("’", "'"), find_names(clause).mentioned
            person = _person(text, names, fold(shown.author)) or person
            name_terms = frozenset(text_terms(" ".join(names)))
            statements.append(_Statement(text, person, frozenset(text_terms(text)), name_terms))
    return statements


def _person(text: str, names: tuple[str, ...], author: str) -> str | None:
    speaker = author or "i"
    if opening := next((name for name in names if text.startswith(name)), None):
        return opening
    if not (first := _FIRST_PERSON.search(text)):
        return None
    if relation := _RELATION.match(text, first.start()):
        return f"{speaker}'s-{relation[1]}"
    # What is "ours" may be restated by any of us.
    return None if first[0] == "our" else speaker


def _same_subject(old: _Statement, new: _Statement) -> bool:
    if old.person is None or new.person is None:
        shared = old.terms & new.terms
        return bool(shared - old.names - new.names or shared.intersection(text_terms(old.person or "")))
    if f"{old.person} ".startswith(f"{new.person} ") or f"{new.person} ".startswith(f"{old.person} "):
        return True
    # "Ben is now the team lead" replaces "Ana is the team lead".
    role = old.terms - old.names
    return bool(role and role <= new.terms and _ROLE.search(old.text) and _CHANGE.search(new.text))


def _differs(old: _Statement, new: _Statement) -> bool:
    """A change is announced, or denies the old fact, or puts another value in the same frame."""
    shared = old.terms & new.terms
    if _CHANGE.search(new.text) and new.text != old.text:
        return True
    if bool(_NEGATION.search(old.text)) != bool(_NEGATION.search(new.text)):
        return len(shared) >= _SAME_FRAME * len(old.terms)
    frame = shared - old.names - new.names
    if _ADDITION.search(new.text) or not (frame and old.terms - shared and new.terms - shared):
        return False
    return len(shared) >= _SAME_FRAME * max(map(_size, (old, new)))


def _size(said: _Statement) -> int:
    """Its terms, with all names and numbers counted as one value."""
    plain = set(text_terms(re.sub(r"(?<!\S)[^\s\d@]*+[\d@]\S*", "", said.text))) - said.names
    return len(plain) + (plain != said.terms)
