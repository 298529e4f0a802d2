"""Clean up text that came from a model or its server."""

import re
from typing import Any

_THINKING = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def one_line(text: str, limit: int = 300) -> str:
    """Foreign text, made short and safe to print inside an error."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[: limit * 4]).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def without_thinking(text: str) -> str:
    """The answer that follows a reasoning model's leading <think> block."""
    if match := _THINKING.match(text):
        return text[match.end() :].strip()
    # Some chat templates open the block in the prompt, so only its end is in the reply.
    return text.split("</think>\n", 1)[-1].strip()


def storable(text: str) -> str:
    """JSON can spell NUL and lone surrogates, which databases and terminals refuse."""
    return _UNSTORABLE.sub("", text)


def storable_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): storable_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable_json(item) for item in value]
    return storable(value) if isinstance(value, str) else value
