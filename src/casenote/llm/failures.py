"""The kinds of `ModelError` that callers inside casenote tell apart."""

from casenote.errors import ModelError
from casenote.llm.model import Usage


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
