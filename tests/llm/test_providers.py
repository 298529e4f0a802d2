"""Each stand-in behaves as a real provider is documented to."""

import json
import sys
from types import SimpleNamespace
from zipfile import ZipFile

import click
import pytest
from support.agents import answer, calls, plan
from support.openai_server import Answer
from support.word_embedder import WordCounts

from casenote import Agent, EmbedderError, Memory
from casenote.cli import main
from casenote.embedding.loading import load_embedder
from casenote.llm import BadReplyError, Message, OpenAIModel, ToolSpec, UnavailableError, Usage, endpoint
from casenote.llm.structured import check_model
from casenote.testing import ScriptedModel

HELLO = [Message("user", "Hello")]
ADD = ToolSpec("add", "Add numbers.", {"type": "object", "properties": {}})
CALL = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": "{}"}}


def chat(message, finish="stop", **usage):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish}
    return Answer(body={"choices": [choice], "usage": usage})


def said(text, phase):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": f"msg_{phase}", "role": "assistant", "phase": phase, "content": content}


@pytest.fixture
def azure(server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setattr(endpoint, "OPENAI_URL", "")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    return server


@pytest.fixture
def agent_memory(monkeypatch):
    monkeypatch.setenv("CASENOTE_SANDBOX", "off")
    with Memory(":memory:", embedder=WordCounts()) as memory:
        yield memory


def test_commentary_is_not_the_answer_and_its_phase_goes_back(openai_itself):
    output = [{"type": "reasoning", "id": "rs_1"}, said("Let me look.", "commentary"), said("Paris", "final_answer")]
    openai_itself.replies.extend([Answer(body={"output": output}), "ok"])
    model = OpenAIModel("m")
    reply = model.complete(HELLO)
    model.complete([*HELLO, reply.as_message(), *HELLO])
    sent = openai_itself.requests[1].body["input"]
    assert reply.text == "Paris"
    assert [item.get("phase") for item in sent] == [None, "commentary", "final_answer", None]
    assert not any("id" in item for item in sent)  # Nothing is stored, so an id would name nothing.


def deepseek(request):
    if request.body["response_format"]["type"] == "json_schema":
        return Answer("This response_format type is unavailable now", status=400)
    if "json" not in str(request.body["messages"]).lower():
        return Answer("Prompt must contain the word 'json'", status=400)
    return {"ready": True}


def claude(request):
    sent = json.dumps(request.body["response_format"])
    for keyword in ("maxItems", "minimum", "maximum"):
        if f'"{keyword}"' in sent:
            return Answer(f"response_format.json_schema.schema: property '{keyword}' is not supported", status=400)
    return {"ready": True}


def without_json_mode(request):
    refuses = "response_format" in request.body
    return Answer("response_format is not supported", status=400) if refuses else {"ready": True}


@pytest.mark.parametrize(
    ("provider", "refusals", "format"),
    [(claude, 1, "json_schema"), (deepseek, 2, "json_object"), (without_json_mode, 3, None)],
)
def test_a_refused_schema_steps_down_and_is_remembered(server, provider, refusals, format):
    server.replies.extend([provider] * 9)
    model = OpenAIModel("m")
    assert check_model(model).ok and check_model(model).ok
    assert len(server.requests) == refusals + 2
    assert server.requests[-1].body.get("response_format", {}).get("type") == format
    assert "maxItems" in str(server.requests[-1].body)  # The model is still told of the bound.


def test_a_step_down_that_did_not_help_is_forgotten(server):
    server.replies.extend([Answer("the JSON body is too long", status=400)] * 4 + [{"ready": True}])
    model = OpenAIModel("m")
    assert "too long" in check_model(model).detail
    assert check_model(model).ok
    assert server.requests[-1].body["response_format"] == server.requests[0].body["response_format"]


@pytest.mark.parametrize(
    "message",
    [
        {"tool_calls": [CALL | {"extra_content": {"google": {"thought_signature": "c2ln"}}}]},
        {"tool_calls": [CALL], "reasoning_content": "I should add."},
    ],
)
def test_the_assistant_s_message_goes_back_whole_and_only_to_its_model(server, message):
    server.replies.extend([chat(message), "3", "3"])
    first = OpenAIModel("m").complete(HELLO, tools=[ADD])
    for name in ("m", "other"):
        OpenAIModel(name).complete([*HELLO, first.as_message(), Message("tool", "3", tool_call_id="c1")], tools=[ADD])
    assert server.requests[1].body["messages"][1] == {"role": "assistant", "content": "", **message}
    assert server.requests[2].body["messages"][1] == {"role": "assistant", "content": "", "tool_calls": [CALL]}


@pytest.mark.parametrize("shown", [None, '{"ready": tr'])
def test_hidden_reasoning_gets_a_larger_cap_once(server, shown):
    def reason(request):
        enough = request.body["max_tokens"] > 2_000
        return chat({"content": "Hi" if enough else shown}, "stop" if enough else "length", completion_tokens=500)

    server.replies.extend([reason] * 3)
    model = OpenAIModel("m")
    first, second = (model.complete(HELLO, max_tokens=500) for _ in range(2))
    assert (first.text, first.usage, second.usage) == ("Hi", Usage(0, 1_000), Usage(0, 500))


def test_a_larger_cap_that_is_refused_leaves_the_cut_reply(openai_itself):
    cut = {"output": [], "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    openai_itself.replies.extend([Answer(body=cut), Answer("max_output_tokens is too large", status=400)])
    assert OpenAIModel("m").complete(HELLO, max_tokens=500).truncated
    assert [request.body["max_output_tokens"] for request in openai_itself.requests] == [4_500, 16_500]


def test_azure_falls_back_for_a_model_that_has_no_responses_api(azure):
    azure.replies.extend([Answer("The requested operation is unsupported.", status=400), "one", "two"])
    model = OpenAIModel("m")
    assert [model.complete(HELLO, tools=[ADD]).text for _ in range(2)] == ["one", "two"]
    assert [request.path.rpartition("/")[2] for request in azure.requests] == ["responses", *["completions"] * 2]


def test_a_proxy_that_refuses_tools_on_chat_gets_responses(server):
    server.replies.extend([Answer("Function tools are not supported here. Use /v1/responses.", status=400), "Hi"])
    assert OpenAIModel("m").complete(HELLO, tools=[ADD]).text == "Hi"
    assert server.requests[1].path == "/v1/responses"


@pytest.mark.one_database
@pytest.mark.parametrize("how", [{"question": ["What is 2 + 2?"]}, {"input": "What is 2 + 2?\n"}])
def test_ask_fails_when_every_request_with_tools_is_refused(server, cli, how):
    server.replies.extend([plan("Add"), Answer("this request cannot be served", status=400), answer("4")])
    env = {"CASENOTE_SANDBOX": "off", "CASENOTE_EMBEDDER": "openai:tiny"}
    result = cli("ask", *how.get("question", ()), "--model", "m", input=how.get("input"), env=env, status=1)
    assert result.stdout == "" and "cannot be served" in result.stderr


def failed(code, message, **metadata):
    return {"error": {"code": code, "message": message, "metadata": metadata}}


@pytest.mark.parametrize(
    ("status", "body", "kind", "cause"),
    [
        (200, failed(402, "Insufficient credits"), UnavailableError, "402.*Insufficient credits.*quota"),
        (200, failed(400, "Provider returned error", raw="too long"), BadReplyError, "too long.*shorten"),
        (200, {"choices": [failed(502, "It died") | {"message": {"content": "Ha"}}]}, UnavailableError, "It died"),
        (403, failed(403, "Your input was flagged", reasons=["x"]), BadReplyError, "flagged.*moderation refused"),
        (400, [failed(400, "API key not valid. Please pass a valid API key.")], UnavailableError, "set OPENAI_API_KEY"),
        (400, failed(None, "gemma does not support tools"), UnavailableError, "a model that can call tools"),
    ],
)
def test_the_true_cause_is_named(server, status, body, kind, cause):
    server.replies.append(Answer(status=status, body=body))
    with pytest.raises(kind, match=cause):
        OpenAIModel("m", retries=0).complete(HELLO)


@pytest.mark.parametrize("indexes", [[None, None], [None, 1]])
def test_embeddings_without_an_index(server, indexes):
    data = [{"embedding": [row, 1]} | ({"index": index} if index else {}) for row, index in enumerate(indexes)]
    server.replies.append(Answer(body={"data": data}))
    assert load_embedder("openai:tiny").embed(["a", "b"]).tolist() == [[0, 1], [1, 1]]


def test_a_server_s_batch_limit_is_found_and_remembered(server):
    texts = [f"text {number}" for number in range(70)]
    expected = load_embedder("openai:tiny").embed(texts)
    server.requests.clear()
    server.replies.append(Answer(status=413, body={"message": "batch size 64 > maximum allowed batch size 32"}))
    embedder = load_embedder("openai:tiny")
    assert (embedder.embed(texts) == expected).all() and (embedder.embed(texts) == expected).all()
    assert [len(request.body["input"]) for request in server.requests] == [64, *[32, 32, 6] * 2]


def test_embeddings_from_azure_and_its_reason_for_a_refusal(azure):
    assert load_embedder("openai:tiny").dim == 8
    assert (azure.requests[0].path, azure.requests[0].headers["authorization"]) == (
        "/openai/v1/embeddings",
        "Bearer azure-key",
    )
    azure.replies.append(Answer("The deployment does not exist for azure-key", status=404))
    with pytest.raises(EmbedderError, match=r"deployment does not exist for \[hidden\]"):
        load_embedder("openai:tiny").embed(["a"])


def test_the_task_survives_a_context_that_keeps_only_the_end(agent_memory):
    def read_page(page: int) -> str:
        """Read the page."""
        return "word " * 790

    steps = [[calls(("read_page", {"page": number})), "It is long."] for number in range(3)]
    model = ScriptedModel([plan("One", "Two", "Three"), *(reply for step in steps for reply in step), answer("Ada")])
    Agent(agent_memory, model=model, tools=[read_page]).ask("Who wrote the page?")
    assert max(len(call.prompt) for call in model.calls) > 10_000
    assert all("Who wrote the page?" in call.prompt[-6_100:] for call in model.calls)


def test_a_prompt_that_the_server_cut_is_reported_once(server, caplog):
    server.replies.extend([chat({"content": "Hi"}, prompt_tokens=2_050)] * 3)
    model = OpenAIModel("m")
    model.complete([Message("user", "word " * 2_000)])
    assert not caplog.records
    for _ in range(2):
        model.complete([Message("user", "word " * 5_000)])
    assert ["OLLAMA_CONTEXT_LENGTH" in record.message for record in caplog.records] == [True]


def test_on_windows_arguments_are_not_expanded(monkeypatch, capsys):
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(click.core.os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["casenote", "show", "$CASENOTE_DB"])
    with pytest.raises(SystemExit):
        main()
    assert "$CASENOTE_DB" in capsys.readouterr().err


def test_a_file_from_word_online_is_read(agent_memory):
    document = pytest.importorskip("docx").Document()
    document.add_paragraph("The launch is in May")
    document.save("usual.docx")
    with ZipFile("usual.docx") as usual, ZipFile("online.docx", "w") as online:
        for name in usual.namelist():
            renamed = (part.replace(b"document.xml", b"document2.xml") for part in (name.encode(), usual.read(name)))
            online.writestr(next(renamed).decode(), next(renamed))
    agent_memory.import_file("online.docx")
    assert [note.text for note in agent_memory.list()] == ["The launch is in May"]
