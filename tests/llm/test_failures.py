import socket
import traceback

import pytest
from support.openai_server import Answer

from casenote.errors import InputError
from casenote.llm import BadReplyError, Message, OpenAIModel, UnavailableError, Usage
from casenote.llm.structured import check_model

HELLO = [Message("user", "Hello")]


def test_passing_outages_are_retried(server):
    server.replies.extend([Answer(status=429), Answer(status=503), "Hi"])
    assert OpenAIModel("m").complete(HELLO).text == "Hi"


@pytest.mark.parametrize(
    ("answer", "kind", "advice"),
    [
        (Answer("too long", status=400), BadReplyError, "too long.*shorten"),
        (Answer(status=401), UnavailableError, "set OPENAI_API_KEY"),
        (Answer(status=404), UnavailableError, "ollama pull m"),
        (Answer(status=429), UnavailableError, "quota"),
        (Answer(status=500), UnavailableError, "try again later"),
        (Answer(status=502, body=b"<html>\n\x1b[31m" * 999), UnavailableError, "try again later"),
        (Answer(body=b"<html>"), UnavailableError, "ends in /v1"),
        (Answer(body=[1]), UnavailableError, "ends in /v1"),
        (Answer(body={"error": "overloaded"}), UnavailableError, "overloaded"),
    ],
)
def test_each_failure_is_one_line_that_says_what_to_do(server, answer, kind, advice):
    server.replies.append(answer)
    with pytest.raises(kind, match=advice) as caught:
        OpenAIModel("m", retries=0).complete(HELLO)
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 600


def test_secrets_are_never_shown(server):
    key, password = "very-secret-key", "hunter22"
    server.replies.append(Answer(f"Bad key {key}, {password} or sk-ab***yz", status=401))
    model = OpenAIModel("m", api_key=key, base_url=server.url.replace("//", f"//me:{password}@"))
    with pytest.raises(UnavailableError, match="Bad key") as caught:
        model.complete(HELLO)
    shown = "".join(traceback.format_exception(caught.value)) + repr(model)
    assert [secret for secret in (key, password, "sk-ab") if secret in shown] == []


def test_timeout(server, monkeypatch):
    monkeypatch.setenv("CASENOTE_TIMEOUT", "0.05")
    server.replies.append(Answer("late", delay=60))
    with pytest.raises(UnavailableError, match=r"CASENOTE_TIMEOUT \(now 0.05"):
        OpenAIModel("m", retries=0).complete(HELLO)


def test_a_server_that_is_not_running():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        model = OpenAIModel("m", base_url=f"http://127.0.0.1:{reserved.getsockname()[1]}/v1", retries=0)
        with pytest.raises(UnavailableError, match="start the server"):
            model.complete(HELLO)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", ""),
        ("OPENAI_API_KEY", "two\nlines"),
        ("OPENAI_BASE_URL", "not a url"),
        ("CASENOTE_TIMEOUT", "soon"),
        ("CASENOTE_TIMEOUT", "0"),
    ],
)
def test_a_bad_setting_is_named_on_the_first_call_only(openai_itself, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    model = OpenAIModel("m")
    with pytest.raises(UnavailableError, match=name):
        model.complete(HELLO)
    assert not openai_itself.requests


@pytest.mark.parametrize("options", [{"name": " "}, {"timeout": -1}, {"retries": -1}])
def test_bad_arguments(server, options):
    with pytest.raises(InputError, match=next(iter(options))):
        OpenAIModel(**{"name": "m"} | options)


def test_a_failed_response_reports_its_usage(openai_itself):
    body = {"output": [], "error": {"message": "it broke"}, "usage": {"input_tokens": 5}}
    openai_itself.replies.append(Answer(body=body))
    with pytest.raises(BadReplyError, match="it broke") as caught:
        OpenAIModel("m").complete(HELLO)
    assert caught.value.usage == Usage(5, 0)


def test_check_model(server):
    server.replies.extend([{"ready": True}, Answer(status=401), "yes", "yes"])
    working, refused, weak = (check_model(OpenAIModel("m")) for _ in range(3))
    assert (working.ok, refused.ok, weak.ok) == (True, False, False)
    assert "18 tokens" in working.detail
    assert "OPENAI_API_KEY" in refused.detail
    assert "stronger model" in weak.detail
