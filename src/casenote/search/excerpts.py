"""The part of a note that a query matched, and a window of any size around it."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from casenote.records.notes import Hit
from casenote.search.splitting import spans
from casenote.search.terms import text_terms

_GAP = "..."
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=\S)){1,200}.?", re.DOTALL)


class Focus(NamedTuple):
    """Offsets in a note's text: the passage that matched, and the best sentence within it."""

    start: int = 0
    end: int = 0
    best_start: int = 0
    best_end: int = 0


def passage_text(text: str, part: int) -> str:
    return text[slice(*next(islice(spans(text), part, None), (0, len(text))))]


def find_focus(hit: Hit, query: str) -> Focus:
    start = max(hit.note.full_text.find(hit.excerpt), 0)
    end = start + len(hit.excerpt)
    wanted = set(text_terms(query))
    sentences = list(_SENTENCE.finditer(hit.note.full_text, start, end))
    held = [wanted.intersection(text_terms(sentence[0])) for sentence in sentences]
    doc_freq = Counter(term for terms in held for term in terms)
    scores = [sum(1 / doc_freq[term] for term in terms) for terms in held]
    best = sentences[scores.index(max(scores))].span() if sentences else (start, end)
    return Focus(start, end, *best)


def shorten_hit(hit: Hit, query: str, max_chars: int) -> str:
    text = hit.note.full_text
    return text if len(text) <= max_chars else window(text, find_focus(hit, query), max_chars)


def window(text: str, focus: Focus, max_bytes: int) -> str:
    """As much of the text as fits: the best sentence first, then its passage, then what surrounds that."""
    if len(text) <= max_bytes and len(text.encode()) <= max_bytes:
        return text
    room = max(max_bytes - 2 * len(_GAP), 0)
    start = end = focus.best_start
    for first, last in ((start, focus.best_end), (focus.start, focus.end), (0, len(text))):
        before, after = text[max(first, start - room) : start].encode(), text[end : min(last, end + room)].encode()
        # What follows a match is the likelier to hold the answer.
        after = after[: max(room * 2 // 3, room - len(before))]
        before = before[max(len(before) + len(after) - room, 0) :]
        room -= len(before) + len(after)
        start -= len(before.decode(errors="ignore"))
        end += len(after.decode(errors="ignore"))
    # A word cut in two, such as half a code, would mislead.
    if start and not text[start - 1].isspace():
        start = text.find(" ", start, min(start + 30, focus.best_start + 1)) + 1 or start
    if end < len(text) and not text[end].isspace() and (space := text.rfind(" ", max(start, end - 30), end)) > 0:
        end = space
    return (_GAP * (start > 0) + text[start:end] + _GAP * (end < len(text))) if start < end else _GAP[:max_bytes]
