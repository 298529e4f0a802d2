"""Ask a model for a reply of a given type. This loads pydantic, so import it only when it is needed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from casenote.errors import ModelError
from casenote.llm.calls import call_model
from casenote.llm.choosing import Model
from casenote.llm.model import BadReplyError, CallError, Message, Reply, Usage
from casenote.llm.repair import json_objects
from casenote.llm.schemas import sketch, strict_schema
from casenote.llm.text import one_line

T = TypeVar("T", bound=BaseModel)

# The corrective retry adds no more than about twice this to the prompt.
MAX_QUOTE_CHARS = 200


@dataclass(frozen=True)
class Structured(Generic[T]):
    value: T
    usage: Usage
    calls: int


def ask_structured(
    model: Model, messages: Sequence[Message], reply_type: type[T], *, max_tokens: int, retry: bool = True
) -> Structured[T]:
    """Ask, repair and validate. An unusable reply gets one corrective retry.

    Raises `BadReplyError` or `UnavailableError`, with the usage and calls spent.
    """
    prompt = _with_instruction(messages, format_instruction(reply_type))
    usage, calls = Usage(), 0
    while True:
        try:
            reply = call_model(model, prompt, schema=_schema(reply_type), max_tokens=max_tokens)
        except CallError as error:
            raise type(error)(str(error), usage + error.usage, calls + error.calls) from error
        usage, calls = usage + reply.usage, calls + 1
        try:
            return Structured(_validated(reply, reply_type), usage, calls)
        except BadReplyError as problem:
            if calls > 1 or not retry:
                raise BadReplyError(
                    f"model {model.name} gave no usable reply: {problem}; try again, or name a stronger model",
                    usage,
                    calls,
                ) from None
            prompt = [
                *prompt,
                Message("assistant", one_line(reply.text, MAX_QUOTE_CHARS) or "(nothing)"),
                Message("user", f"That reply is unusable: {problem}. Send the whole JSON again, briefly."),
            ]


def format_instruction(reply_type: type[BaseModel]) -> str:
    """The line that `ask_structured` adds to the system message. Count it, plus one, in a prompt's budget."""
    return f"Reply with JSON only: {sketch(_schema(reply_type))}"


@lru_cache(maxsize=64)
def _schema(reply_type: type[BaseModel]) -> dict[str, Any]:
    return strict_schema(reply_type.model_json_schema())


def _with_instruction(messages: Sequence[Message], instruction: str) -> list[Message]:
    if messages and messages[0].role == "system":
        return [replace(messages[0], text=f"{messages[0].text}\n{instruction}"), *messages[1:]]
    return [Message("system", instruction), *messages]


def _validated(reply: Reply, reply_type: type[T]) -> T:
    if reply.truncated:
        raise BadReplyError("it was cut off at the token limit")
    problems = []
    for candidate in json_objects(reply.text):
        try:
            value = reply_type.model_validate_json(candidate)
        except ValidationError as error:
            problems.append(_describe(error))
            continue
        # A type whose fields all have defaults would accept any unrelated object.
        if value.model_fields_set or (candidate == "{}" and not problems):
            return value
        problems.append("it has none of the expected fields")
    raise BadReplyError(problems[0] if problems else "it holds no complete JSON object")


def _describe(error: ValidationError) -> str:
    faults = (f"{'.'.join(map(str, fault['loc'])) or 'reply'}: {fault['msg']}" for fault in error.errors()[:3])
    return one_line(", ".join(faults), MAX_QUOTE_CHARS)


@dataclass(frozen=True)
class ModelCheck:
    """`detail` is one line. After a failure it says how to mend it."""

    ok: bool
    detail: str


class _Probe(BaseModel):
    """It has the keywords of the real schemas, which some servers refuse."""

    ready: bool
    mood: Literal["calm", "eager"] | None = None
    tags: list[str] = Field([], max_length=3)
    confidence: float = Field(1, ge=0, le=1)


def check_model(model: Model) -> ModelCheck:
    """Make one tiny structured request, the way that real work does."""
    started = time.monotonic()
    try:
        result = ask_structured(model, [Message("user", "Are you ready?")], _Probe, max_tokens=500)
    except ModelError as error:
        return ModelCheck(False, str(error))
    seconds = time.monotonic() - started
    return ModelCheck(
        True, f"{model.name} gave a valid reply in {seconds:.1f} s, for {result.usage.total_tokens} tokens"
    )
