"""Requests and replies of the Chat Completions API, in the form that all compatible servers accept."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import Any

from casenote.llm.model import Message, Reply, ToolCall, ToolSpec, Usage
from casenote.llm.schemas import without_bounds
from casenote.llm.text import storable, storable_json, without_thinking


class Format(IntEnum):
    """How a schema is asked for. A server that refuses one way gets the next."""

    SCHEMA = 0
    PLAIN_SCHEMA = 1
    JSON = 2
    PROMPT = 3


@dataclass(frozen=True)
class _Original:
    """A reply's own message. Thought signatures and reasoning must go back to the model that made them."""

    model: str
    message: Mapping[str, Any]
    tool_calls: tuple[ToolCall, ...]


def build_request(
    model: str,
    messages: Sequence[Message],
    schema: Mapping[str, Any] | None,
    tools: Sequence[ToolSpec],
    format: Format,
) -> dict[str, Any]:
    # Many chat templates allow one system message only, and it must come first.
    instructions = [message.text for message in messages if message.role == "system"]
    request: dict[str, Any] = {}
    if schema is not None and format >= Format.JSON:
        instructions.append(f"Reply with JSON that follows this schema: {json.dumps(dict(schema), ensure_ascii=False)}")
        if format == Format.JSON:
            request["response_format"] = {"type": "json_object"}
    elif schema is not None:
        sent = dict(schema) if format == Format.SCHEMA else without_bounds(schema)
        request["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": sent},
        }
    system = "\n\n".join(instructions)
    turns = [_turn(model, message) for message in messages if message.role != "system"]
    request["messages"] = [{"role": "system", "content": system}, *turns] if system else turns
    if tools:
        request["tools"] = [{"type": "function", "function": asdict(tool)} for tool in tools]
    return request


def read_reply(model: str, body: Mapping[str, Any]) -> Reply:
    if not body.get("choices"):
        raise ValueError("the reply has no choices")
    choice = body["choices"][0]
    message = choice["message"]
    calls = tuple(_tool_call(call) for call in message.get("tool_calls") or ())
    usage = body.get("usage") or {}
    return Reply(
        text=storable(without_thinking(_content(message))),
        tool_calls=calls,
        usage=Usage(int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)),
        truncated=choice.get("finish_reason") in ("length", "content_filter"),
        state=_Original(model, storable_json(message), calls) if calls else None,
    )


def cut_by_reasoning(body: Mapping[str, Any], max_tokens: int) -> bool:
    """Whether the cap went on reasoning: some is shown or counted, or the text is too short to have filled it."""
    choice = body["choices"][0]
    message, content = choice["message"], _content(choice["message"])
    details = (body.get("usage") or {}).get("completion_tokens_details") or {}
    return choice.get("finish_reason") == "length" and bool(
        content.lstrip().startswith("<think")
        or message.get("reasoning")
        or message.get("reasoning_content")
        or details.get("reasoning_tokens")
        or len(json.dumps([content, message.get("tool_calls")])) < max_tokens
        or not (content or message.get("tool_calls"))
    )


def _content(message: Mapping[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or ""
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content


def _turn(model: str, message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
        turn["content"] = [{"type": "text", "text": message.text}, *images]
    state = message.state
    if isinstance(state, _Original) and (state.model, state.tool_calls) == (model, message.tool_calls):
        turn |= {key: value for key, value in state.message.items() if value is not None}
    if message.tool_calls:
        originals = turn.get("tool_calls") or [{}] * len(message.tool_calls)
        turn["tool_calls"] = [
            {
                **original,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _sendable(call.arguments)},
            }
            for original, call in zip(originals, message.tool_calls, strict=True)
        ]
    if message.role == "tool":
        turn["tool_call_id"] = message.tool_call_id
    return turn


def _sendable(arguments: str) -> str:
    """Servers parse the calls in the history, and refuse the whole request if one was malformed."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    """Some servers leave out the id, or send the arguments as an object."""
    arguments = call["function"].get("arguments") or "{}"
    return ToolCall(
        id=call.get("id") or uuid.uuid4().hex[:9],
        name=storable(call["function"].get("name") or ""),
        arguments=storable(arguments) if isinstance(arguments, str) else json.dumps(arguments),
    )
