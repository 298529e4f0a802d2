"""Keep stored text from passing for a part of the prompt that holds it."""

import re

_OWN_TAG = re.compile(r"<(?=\s*+/?\s*+memory)", re.IGNORECASE)


def inert(text: str) -> str:
    """It can then neither close the block nor start a line, as a heading or another entry would."""
    return _OWN_TAG.sub("&lt;", "\n    ".join(text.splitlines()))
