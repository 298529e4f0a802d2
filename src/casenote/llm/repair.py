"""Find the JSON in a reply that has fences, prose, reasoning or sloppy syntax."""

import json
import re
from collections.abc import Iterator
from itertools import islice

import json_repair

from casenote.llm.text import storable_json, without_thinking

MAX_CANDIDATES = 20
# Repair takes more than linear time on some input.
MAX_REPAIR_CHARS = 20_000

_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.?)*+"?|[{}]', re.DOTALL)


def json_objects(text: str) -> Iterator[str]:
    """Each outermost object in `text` as valid JSON, the longest first.

    An object that never closes is left out: repair would invent its end.
    """
    spans = islice(_closed_spans(without_thinking(text)), MAX_CANDIDATES)
    for span in sorted(spans, key=len, reverse=True):
        try:
            value = _load(span)
            if isinstance(value, dict):
                yield json.dumps(storable_json(value))
        except (ValueError, RecursionError):
            continue


def _closed_spans(text: str) -> Iterator[str]:
    start = text.find("{")
    while start >= 0:
        depth = 0
        for token in _STRING_OR_BRACE.finditer(text, start):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                break
        if depth:
            return
        yield text[start : token.end()]
        start = text.find("{", token.end())


def _load(span: str) -> object:
    try:
        return json.loads(span, strict=False)
    except ValueError:
        if len(span) > MAX_REPAIR_CHARS:
            raise
    value = json_repair.loads(span)
    # Braces in prose "repair" to an empty object, which a type with defaults would accept.
    return value or None
