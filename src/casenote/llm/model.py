"""The values and failures that cross the `Model` protocol."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from casenote.errors import ModelError


@dataclass(frozen=True)
class Usage:
    """Tokens spent. Zero when the model does not report them."""

    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


@dataclass(frozen=True)
class ToolSpec:
    """A tool that the model may call. `parameters` is the JSON Schema of its arguments."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is JSON text as the model wrote it, so it may be malformed."""

    id: str
    name: str
    arguments: str = "{}"


@dataclass(frozen=True)
class Message:
    """One turn of a conversation.

    A user turn may have `images`, as `data:` URLs. An assistant turn may have `tool_calls`, and the
    `state` of the reply that it came from. A tool turn answers the call named by `tool_call_id`.
    """

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    images: tuple[str, ...] = field(default=(), repr=False)
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    state: object = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Reply:
    """What a model answered. `truncated` means that it ran out of tokens before it had finished.

    `state` is whatever the model wants back on its next turn, such as its reasoning. Only it reads that.
    """

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage = Usage()
    truncated: bool = False
    state: object = field(default=None, repr=False, compare=False)

    def as_message(self) -> Message:
        """This reply as the assistant's turn in the history."""
        return Message("assistant", self.text, tool_calls=self.tool_calls, state=self.state)


class CallError(ModelError):
    """A failure that says what was spent on the way. `calls` counts the replies received."""

    def __init__(self, message: str, usage: Usage | None = None, calls: int = 0) -> None:
        super().__init__(message)
        self.usage = usage or Usage()
        self.calls = calls


class UnavailableError(CallError):
    """An outage or a bad configuration: other requests would fail too, so stop sending them."""


class BadReplyError(CallError):
    """This request got no usable reply; the next one may."""
