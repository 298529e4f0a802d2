"""Cut a long text into passages that an embedding model reads whole."""

import re
from collections.abc import Iterator

from casenote.search.terms import UNSPACED, pattern_for

_MAX_TOKENS = 200
_MAX_CHARS = 2_000
# About one repeat for each token of a WordPiece model.
_TOKENS = f"(?:\\s*+(?>[{UNSPACED}]|[a-zA-Z]{{1,8}}|\\w{{1,2}}|\\S)){{0,{_MAX_TOKENS}}}+\\s*+"
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")


def split(text: str) -> list[str]:
    return [text[start:end] for start, end in spans(text)]


def spans(text: str) -> Iterator[tuple[int, int]]:
    if len(text) <= _MAX_TOKENS:
        yield 0, len(text)
        return
    start = 0
    while start < len(text):
        end = _passage_end(text, start)
        if passage := text[start:end].lstrip():
            first = end - len(passage)
            yield first, first + len(passage.rstrip())
        start = end


def _passage_end(text: str, start: int) -> int:
    tokens = pattern_for(text, _TOKENS).match(text, start, start + _MAX_CHARS)
    limit = tokens.end() if tokens else len(text)
    if limit == len(text):
        return limit
    middle = (start + limit) // 2
    sentence_ends = [match.end() for match in _SENTENCE_END.finditer(text, middle, limit)]
    return sentence_ends[-1] if sentence_ends else text.rfind(" ", middle, limit) + 1 or limit
