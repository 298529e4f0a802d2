"""Call a model so that every failure is a `CallError`."""

from collections.abc import Mapping, Sequence
from typing import Any

from casenote.errors import ModelError
from casenote.llm.choosing import Model
from casenote.llm.model import (
    BadReplyError,
    CallError,
    Message,
    Reply,
    ToolCall,
    ToolSpec,
    UnavailableError,
    Usage,
)
from casenote.llm.text import one_line


def require_model(model: Model | None) -> Model:
    if model is None:
        raise UnavailableError(
            "no model is named; name one with --model or CASENOTE_MODEL (llm= in Python), "
            "and set OPENAI_BASE_URL for a local server or OPENAI_API_KEY for OpenAI"
        )
    return model


def call_model(
    model: Model,
    messages: Sequence[Message],
    *,
    schema: Mapping[str, Any] | None = None,
    tools: Sequence[ToolSpec] = (),
    max_tokens: int | None = None,
) -> Reply:
    try:
        reply = model.complete(messages, schema=schema, tools=tools, max_tokens=max_tokens)
    except CallError:
        raise
    except ModelError as error:
        raise BadReplyError(str(error)) from error
    except Exception as error:  # A user's own model may raise anything.
        kind = UnavailableError if isinstance(error, ConnectionError | TimeoutError) else BadReplyError
        raise kind(f"model {model.name} raised {type(error).__name__}: {one_line(str(error))}") from error
    if not _is_well_formed(reply):
        raise UnavailableError(
            f"model {model.name} returned {reply!r:.80}; `complete` must return a Reply whose text is a str"
        )
    return reply


def _is_well_formed(reply: object) -> bool:
    return (
        isinstance(reply, Reply)
        and isinstance(reply.text, str)
        and isinstance(reply.usage, Usage)
        and isinstance(reply.tool_calls, tuple | list)
        and all(isinstance(call, ToolCall) for call in reply.tool_calls)
    )
