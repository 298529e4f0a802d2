"""Scripted replies for enrichment."""

import io
import re

from casenote.testing import ScriptedModel

PLAIN = {"keywords": ["kw"], "context": "Described.", "tags": ["tg"]}


def model_for(script):
    """`script` maps words of a new note to what its reply adds to PLAIN, or to a function or an exception.

    In links and updates, `old` may be words of the old note instead of its number.
    """

    def reply(messages):
        place = max(i for i, message in enumerate(messages) if message.text.startswith("NEW note"))
        step = next((step for words, step in script.items() if words in messages[place].text), {})
        step = step(messages) if callable(step) else step
        if not isinstance(step, dict):
            return step
        shown = messages[place - 2].text if place > 2 else ""
        numbered = {key: [_numbered(item, shown) for item in step.get(key, ())] for key in ("links", "updates")}
        return PLAIN | step | numbered

    return ScriptedModel(reply)


def _numbered(item, shown):
    if isinstance(item["old"], int):
        return item
    return item | {"old": int(re.search(rf"^(\d)\. .*{re.escape(item['old'])}", shown, re.MULTILINE)[1])}


def link(old, kind="supersedes", reason="changed", confidence=0.9):
    return {"links": [{"old": old, "kind": kind, "reason": reason, "confidence": confidence}]}


def exported(memory):
    out = io.StringIO()
    memory.export(out)
    return out.getvalue()
