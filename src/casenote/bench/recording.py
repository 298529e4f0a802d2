"""Keep a model's replies in a file, so that a slow run can be resumed or scored again without the model."""

import hashlib
import json
import re
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from casenote.errors import InputError
from casenote.llm import Message, Model, Reply, ToolSpec, Usage, call_model, require_model


class RecordedModel:
    """Answers from `path` where it has the same prompt, and otherwise asks `model` and appends the reply.

    Prompts that differ only in what `ignoring` matches are the same.
    """

    def __init__(self, model: Model | None, path: Path | None, *, ignoring: re.Pattern[str] | None = None) -> None:
        self._ignored = ignoring
        self._model = model
        self._path = path
        self._lock = threading.Lock()
        self._rows = _read(path) if path and path.exists() else {}
        self.name: str = (
            require_model(model).name if model or not self._rows else next(iter(self._rows.values()))["model"]
        )
        self.exchanges: list[tuple[Sequence[Message], Reply]] = []

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int | None = None,
    ) -> Reply:
        texts = (self._ignored.sub("", message.text) if self._ignored else message.text for message in messages)
        key = hashlib.sha256(json.dumps([self.name, *texts]).encode()).hexdigest()[:16]
        if key not in self._rows:
            fresh = call_model(require_model(self._model), messages, schema=schema, tools=tools, max_tokens=max_tokens)
            tokens = [fresh.usage.input_tokens, fresh.usage.output_tokens]
            self._keep({"key": key, "model": self.name, "text": fresh.text, "tokens": tokens, "cut": fresh.truncated})
        row = self._rows[key]
        reply = Reply(row["text"], usage=Usage(*row["tokens"]), truncated=row["cut"])
        self.exchanges.append((messages, reply))
        return reply

    def _keep(self, row: dict[str, Any]) -> None:
        with self._lock:
            self._rows[row["key"]] = row
            if self._path:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(row) + "\n")


def _read(path: Path) -> dict[str, dict[str, Any]]:
    try:
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        return {row["key"]: {name: row[name] for name in ("model", "text", "tokens", "cut")} for row in rows}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a file of recorded replies; name a new file") from None
