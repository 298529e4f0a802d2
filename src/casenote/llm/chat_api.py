"""Requests and replies of the Chat Completions API, in the form that all compatible servers accept."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from casenote.llm.model import Message, Reply, ToolCall, ToolSpec, Usage
from casenote.llm.text import storable, without_thinking


def build_request(
    messages: Sequence[Message], schema: Mapping[str, Any] | None, tools: Sequence[ToolSpec]
) -> dict[str, Any]:
    # Many chat templates allow one system message only, and it must come first.
    system = "\n\n".join(message.text for message in messages if message.role == "system")
    turns = [_turn(message) for message in messages if message.role != "system"]
    request: dict[str, Any] = {"messages": [{"role": "system", "content": system}, *turns] if system else turns}
    if schema is not None:
        request["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": dict(schema)},
        }
    if tools:
        request["tools"] = [{"type": "function", "function": asdict(tool)} for tool in tools]
    return request


def read_reply(body: Mapping[str, Any]) -> Reply:
    if not body.get("choices"):
        raise ValueError(body.get("error") or "the reply has no choices")
    choice = body["choices"][0]
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    usage = body.get("usage") or {}
    return Reply(
        text=storable(without_thinking(content)),
        tool_calls=tuple(_tool_call(call) for call in message.get("tool_calls") or ()),
        usage=Usage(int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)),
        truncated=choice.get("finish_reason") in ("length", "content_filter"),
    )


def shows_reasoning(body: Mapping[str, Any]) -> bool:
    message = body["choices"][0]["message"]
    inline = str(message.get("content")).lstrip().startswith("<think")
    return bool(inline or message.get("reasoning") or message.get("reasoning_content"))


def _turn(message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
        turn["content"] = [{"type": "text", "text": message.text}, *images]
    if message.tool_calls:
        turn["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": _sendable(call.arguments)},
            }
            for call in message.tool_calls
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
