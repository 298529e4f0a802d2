"""A stand-in for an LLM, for tests of code that uses casenote."""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casenote.errors import InputError
from casenote.llm import Message, Reply, ToolSpec, UnavailableError

__all__ = ["ScriptedModel"]

_Outcome = str | Mapping[str, Any] | Reply | BaseException
_Responder = Callable[[Sequence[Message]], _Outcome]


@dataclass(frozen=True)
class _Call:
    messages: tuple[Message, ...]
    schema: Mapping[str, Any] | None
    tools: tuple[ToolSpec, ...]
    max_tokens: int | None

    @property
    def prompt(self) -> str:
        return "\n".join(message.text for message in self.messages)


class ScriptedModel:
    """A `Model` that gives the listed replies in order, and records each request in `calls`.

    A reply is a string, a dict (sent as JSON), a `Reply`, an exception to raise, or a function from the
    messages to one of those. A function in place of the list answers every call.
    """

    def __init__(self, replies: Iterable[_Outcome | _Responder] | _Responder = (), *, name: str = "scripted") -> None:
        if isinstance(replies, str | Mapping | Reply | BaseException):
            raise InputError("replies must be a list or a function; put a single reply in a list")
        self.name = name
        self.calls: list[_Call] = []
        self._responder = replies if callable(replies) else None
        self._waiting = deque(() if callable(replies) else replies)
        self._lock = threading.Lock()

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int | None = None,
    ) -> Reply:
        with self._lock:
            self.calls.append(_Call(tuple(messages), schema, tuple(tools), max_tokens))
            step = self._waiting.popleft() if self._waiting else self._responder
            if step is None:
                raise UnavailableError(
                    f"ScriptedModel has no reply left for call {len(self.calls)}; add one to its list"
                )
        outcome = step(messages) if callable(step) else step
        if isinstance(outcome, BaseException):
            raise outcome
        if isinstance(outcome, Reply):
            return outcome
        return Reply(outcome if isinstance(outcome, str) else json.dumps(outcome, ensure_ascii=False))
