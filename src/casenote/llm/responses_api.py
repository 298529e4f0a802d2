"""Requests and replies of OpenAI's Responses API, with nothing stored at OpenAI."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from casenote.llm.model import Message, Reply, ToolCall, ToolSpec, Usage
from casenote.llm.text import storable, storable_json


@dataclass(frozen=True)
class _Output:
    """A reply's items. Its reasoning and its messages' phases must go back to the model that made them."""

    model: str
    items: Sequence[Mapping[str, Any]]
    text: str
    tool_calls: tuple[ToolCall, ...]


def build_request(
    model: str, messages: Sequence[Message], schema: Mapping[str, Any] | None, tools: Sequence[ToolSpec]
) -> dict[str, Any]:
    request: dict[str, Any] = {
        "input": [item for message in messages for item in _items(model, message)],
        "store": False,  # Reasoning then comes back encrypted, for us to send with the next turn.
    }
    if schema is not None:
        request["text"] = {"format": {"type": "json_schema", "name": "reply", "strict": True, "schema": dict(schema)}}
    if tools:
        # Not strict: the schemas of third-party tools seldom keep to strict mode's subset.
        request["tools"] = [{"type": "function", "strict": False, **asdict(tool)} for tool in tools]
    return request


def read_reply(model: str, body: Mapping[str, Any]) -> Reply:
    items = body["output"]
    answers = [item for item in items if item["type"] == "message" and item.get("phase") != "commentary"]
    parts = [part for item in answers for part in item["content"]]
    text = storable("".join(part.get("text") or part.get("refusal") or "" for part in parts))
    calls = tuple(
        ToolCall(item["call_id"], item["name"], storable(item["arguments"] or "{}"))
        for item in items
        if item["type"] == "function_call"
    )
    usage = body.get("usage") or {}
    return Reply(
        text=text,
        tool_calls=calls,
        usage=Usage(int(usage.get("input_tokens") or 0), int(usage.get("output_tokens") or 0)),
        truncated=body.get("status") == "incomplete",
        state=_Output(model, _sendable(items), text.strip(), calls) if text or calls else None,
    )


def cut_by_cap(body: Mapping[str, Any]) -> bool:
    return bool((body.get("incomplete_details") or {}).get("reason") == "max_output_tokens")


def _sendable(items: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Reasoning that is not encrypted is only an id, which names nothing when nothing is stored."""
    if any(item.get("encrypted_content") for item in items):
        return [storable_json(item) for item in items]
    kept = (item for item in items if item["type"] != "reasoning")
    return [storable_json({key: value for key, value in item.items() if key != "id"}) for item in kept]


def _items(model: str, message: Message) -> Sequence[Mapping[str, Any]]:
    state = message.state
    said = (model, message.text.strip(), message.tool_calls)
    if isinstance(state, _Output) and (state.model, state.text, state.tool_calls) == said:
        return state.items
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.tool_call_id, "output": message.text}]
    if message.images:
        images = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in message.images]
        return [{"role": message.role, "content": [{"type": "input_text", "text": message.text}, *images]}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.tool_calls
    ]
    return [{"role": message.role, "content": message.text}, *calls] if message.text or not calls else calls
