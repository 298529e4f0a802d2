"""Cut a long text into passages that an embedding model reads whole."""

import re

from casenote.search.terms import UNSPACED

_MAX_TOKENS = 200
_MAX_CHARS = 2_000
# About one match for each token of a WordPiece model.
_TOKEN = re.compile(f"[{UNSPACED}]|[a-zA-Z]{{1,8}}|\\w{{1,2}}|\\S")
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")


def split(text: str) -> list[str]:
    if len(text) <= _MAX_TOKENS:
        return [text]
    passages, start = [], 0
    while start < len(text):
        end = _passage_end(text, start)
        if passage := text[start:end].strip():
            passages.append(passage)
        start = end
    return passages


def _passage_end(text: str, start: int) -> int:
    limit = min(len(text), start + _MAX_CHARS)
    for count, token in enumerate(_TOKEN.finditer(text, start, limit)):
        if count == _MAX_TOKENS:
            limit = token.start()
            break
    if limit == len(text):
        return limit
    middle = (start + limit) // 2
    sentence_ends = [match.end() for match in _SENTENCE_END.finditer(text, middle, limit)]
    return sentence_ends[-1] if sentence_ends else text.rfind(" ", middle, limit) + 1 or limit
