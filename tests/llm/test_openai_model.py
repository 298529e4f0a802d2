import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.openai_server import Answer

from casenote.errors import InputError
from casenote.llm import Message, OpenAIModel, Reply, ToolSpec, Usage, endpoint, image_url, media, transcribe
from casenote.llm.openai_model import REASONING_ALLOWANCE

HELLO = [Message("user", "Hello")]
ADD = ToolSpec("add", "Add numbers.", {"type": "object", "properties": {"a": {"type": "integer"}}})
SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
PICTURE = [Message("user", "What is this?", images=(image_url(b"abc", "image/png"),))]


def use_tool(model):
    first = model.complete(HELLO, tools=[ADD])
    result = Message("tool", "3", tool_call_id=first.tool_calls[0].id)
    return first.tool_calls[0], model.complete([*HELLO, first.as_message(), result], tools=[ADD])


def test_a_local_server_gets_a_portable_request_and_needs_no_key(server):
    server.replies.append("Hi")
    messages = [Message("system", "A"), *HELLO, Message("system", "B")]
    assert OpenAIModel("m").complete(messages, schema=SCHEMA, max_tokens=9) == Reply("Hi", usage=Usage(11, 7))
    assert server.requests[0].path == "/v1/chat/completions"
    assert server.requests[0].body == {
        "model": "m",
        "messages": [{"role": "system", "content": "A\n\nB"}, {"role": "user", "content": "Hello"}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": SCHEMA},
        },
        "max_tokens": 9,
        "temperature": 0,
    }


@pytest.mark.parametrize(("written", "resent"), [('{"a": 1}', '{"a": 1}'), ('{"a": ', "{}")])
def test_chat_tool_turns(server, written, resent):
    server.replies.extend([Answer(tool_calls=[("add", written)]), "It is 3"])
    call, last = use_tool(OpenAIModel("m"))
    assert (call.name, call.arguments, last.text) == ("add", written, "It is 3")
    body = server.requests[1].body
    assert body["tools"][0]["function"]["parameters"] == ADD.parameters
    assert body["messages"][1]["tool_calls"][0]["function"]["arguments"] == resent
    assert body["messages"][2] == {"role": "tool", "content": "3", "tool_call_id": call.id}


def test_a_call_without_id_or_usage_and_with_object_arguments(server):
    message = {"tool_calls": [{"function": {"name": "add", "arguments": {"a": 1}}}]}
    server.replies.append(Answer(body={"choices": [{"message": message}]}))
    reply = OpenAIModel("m").complete(HELLO, tools=[ADD])
    assert reply.tool_calls[0].id
    assert (json.loads(reply.tool_calls[0].arguments), reply.usage) == ({"a": 1}, Usage())


def test_refused_options_are_changed_and_remembered(server):
    cap = Answer("'max_tokens' is not supported. Use 'max_completion_tokens'.", status=400)
    server.replies.extend([cap, Answer("Unsupported value: 'temperature'", status=400), "one", "two"])
    model = OpenAIModel("m")
    assert [model.complete(HELLO, max_tokens=9).text for _ in range(2)] == ["one", "two"]
    assert server.requests[3].body.keys() == {"model", "messages", "max_completion_tokens"}


def test_a_model_cut_off_while_reasoning_gets_room_to_reason(server):
    server.replies.extend([Answer("<think>Let me", truncated=True), "<think>Let me see</think>\nHi"])
    assert OpenAIModel("m").complete(HELLO, max_tokens=9) == Reply("Hi", usage=Usage(22, 14))
    assert [request.body["max_tokens"] for request in server.requests] == [9, 9 + REASONING_ALLOWANCE]


@pytest.mark.parametrize("api", ["server", "openai_itself"])
def test_truncation_is_reported(api, request):
    request.getfixturevalue(api).replies.append(Answer("Once up", truncated=True))
    assert OpenAIModel("m").complete(HELLO, max_tokens=2) == Reply("Once up", (), Usage(11, 7), truncated=True)


@pytest.mark.parametrize(
    ("api", "field", "part"),
    [
        ("server", "messages", {"type": "image_url", "image_url": {"url": "data:image/png;base64,YWJj"}}),
        (
            "openai_itself",
            "input",
            {"type": "input_image", "image_url": "data:image/png;base64,YWJj", "detail": "auto"},
        ),
    ],
)
def test_images(api, field, part, request):
    server = request.getfixturevalue(api)
    server.replies.append("A cat")
    OpenAIModel("m").complete(PICTURE)
    assert server.requests[0].body[field][0]["content"][1] == part


def test_openai_gets_the_responses_api_and_stores_nothing(openai_itself):
    openai_itself.replies.append("{}")
    OpenAIModel("m").complete(HELLO, schema=SCHEMA, max_tokens=9)
    request = openai_itself.requests[0]
    assert (request.path, request.headers["authorization"]) == ("/v1/responses", "Bearer openai-key")
    assert request.body == {
        "model": "m",
        "input": [{"role": "user", "content": "Hello"}],
        "store": False,
        "text": {"format": {"type": "json_schema", "name": "reply", "strict": True, "schema": SCHEMA}},
        "max_output_tokens": 9 + REASONING_ALLOWANCE,
    }


def test_reasoning_is_carried_across_tool_turns(openai_itself):
    openai_itself.replies.extend([Answer(tool_calls=[("add", {"a": 1})]), "It is 3"])
    call, _ = use_tool(OpenAIModel("m"))
    _, reasoning, sent_call, output = openai_itself.requests[1].body["input"]
    assert (reasoning["encrypted_content"], sent_call["call_id"]) == ("sealed", call.id)
    assert output == {"type": "function_call_output", "call_id": call.id, "output": "3"}


def test_reasoning_is_not_sent_to_another_model(openai_itself):
    openai_itself.replies.extend([Answer(tool_calls=[("add", {"a": 1})]), "ok"])
    first = OpenAIModel("m").complete(HELLO, tools=[ADD])
    OpenAIModel("other").complete([first.as_message()])
    assert [item["type"] for item in openai_itself.requests[1].body["input"]] == ["function_call"]


@pytest.mark.parametrize(
    ("version", "path", "fields"),
    [
        ("", "/openai/v1/responses", {"input", "store", "max_output_tokens"}),
        (
            "2025-04-01-preview",
            "/openai/responses?api-version=2025-04-01-preview",
            {"input", "store", "max_output_tokens"},
        ),
        (
            "2024-10-21",
            "/openai/deployments/m/chat/completions?api-version=2024-10-21",
            {"messages", "max_completion_tokens"},
        ),
    ],
)
def test_azure(server, monkeypatch, version, path, fields):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    monkeypatch.setattr(endpoint, "OPENAI_URL", "")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    server.replies.append("Hi")
    OpenAIModel("m").complete(HELLO, max_tokens=9)
    request = server.requests[0]
    assert (request.path, request.body.keys()) == (path, {"model", *fields})
    assert "azure-key" in str(request.headers)
    assert "openai-key" not in str(request.headers)


def test_threads_share_a_model(server):
    server.replies.extend([lambda request: request.body["messages"][0]["content"]] * 12)
    model, texts = OpenAIModel("m"), [str(number) for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: model.complete([Message("user", text)]).text, texts)) == texts


def test_transcribe(server):
    server.replies.append(" Good morning ")
    assert transcribe(b"RIFF\0\xff", "talk.wav", model="ears") == "Good morning"
    assert server.requests[0].body == {"model": "ears", "file": ("talk.wav", b"RIFF\0\xff")}


@pytest.mark.parametrize(("size", "cause"), [(0, "empty"), (media.MAX_AUDIO_BYTES + 1, "limit")])
def test_transcribe_refuses_before_sending(server, size, cause):
    with pytest.raises(InputError, match=cause):
        transcribe(bytes(size), "talk.wav", model="ears")
    assert not server.requests
