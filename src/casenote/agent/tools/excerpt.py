"""Cut a long text to the passages that bear on a query, or to one page."""

import math
from collections import Counter
from collections.abc import Iterator

from casenote.errors import InputError
from casenote.search.terms import text_terms

PASSAGE_CHARS = 500
FOOTER_CHARS = 80
GAP = "\n[...]\n"


def excerpt(text: str, query: str, page: int, max_chars: int) -> str:
    if len(text) <= max_chars and page <= 1:
        return text
    room = max_chars - FOOTER_CHARS
    if page <= 1 and (best := _best_passages(text, query, room)):
        return f"{best}\n[Only the parts that match the query are shown.]"
    pages = list(_pieces(text, room))
    if (page := max(page, 1)) > len(pages):
        raise InputError(f"The last page is {len(pages)}.")
    more = f" For more, give a query or page={page + 1}." if page < len(pages) else ""
    return f"{pages[page - 1].rstrip()}\n[Page {page} of {len(pages)}.{more}]"


def passages(text: str, query: str, max_chars: int) -> str:
    """An excerpt for a reader who cannot ask for another page."""
    if len(text) <= max_chars:
        return text
    return _best_passages(text, query, max_chars) or text[: max_chars - len(GAP)] + GAP.rstrip()


def _best_passages(text: str, query: str, room: int) -> str:
    if not query.strip():
        return ""
    parts = list(_pieces(text, min(PASSAGE_CHARS, room // 2)))
    scores = _scores(parts, query)
    if not any(scores):
        return ""
    chosen = set()
    # The opening goes second: it holds the title, or a table's header.
    best, *others = sorted(range(len(parts)), key=lambda index: -scores[index])
    for index in [best, 0, *(index for index in others if scores[index] > scores[best] / 4)]:
        if index not in chosen and len(parts[index]) + len(GAP) <= room:
            chosen.add(index)
            room -= len(parts[index]) + len(GAP)
    shown = "".join(("" if index - 1 in chosen or not index else GAP) + parts[index] for index in sorted(chosen))
    return shown.strip()


def _scores(parts: list[str], query: str) -> list[float]:
    """BM25 with no term for length, since passages are of about one size."""
    wanted = set(text_terms(query))
    counts = [Counter(term for term in text_terms(part) if term in wanted) for part in parts]
    spread = Counter(term for count in counts for term in count)
    idf = {term: math.log((len(parts) + 1) / (found + 0.5)) for term, found in spread.items()}
    return [sum(idf[term] * times / (times + 1.2) for term, times in count.items()) for count in counts]


def _pieces(text: str, size: int) -> Iterator[str]:
    """Consecutive slices that end at a line, else a sentence, else a word."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            breaks = (text.rfind(mark, start + size // 2, end) for mark in ("\n", ". ", " "))
            end = next((at + 1 for at in breaks if at >= 0), end)
        yield text[start:end]
        start = end
