import json
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from casenote.llm import BadReplyError, Message, Reply, UnavailableError, Usage
from casenote.llm.structured import ask_structured, format_instruction
from casenote.testing import ScriptedModel


class Link(BaseModel):
    kind: Literal["supports", "causes"]
    confidence: float = Field(0.5, ge=0, le=1)


class Description(BaseModel):
    title: str
    links: list[Link] = Field([], max_length=2)
    replaces: int | None = None


class Tags(BaseModel):
    tags: list[str] = []


GOOD = '{"title": "Lisbon"}'
SPENT = Usage(10, 5)
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def ask(model, reply_type=Description, **options):
    messages = [Message("system", "Describe."), Message("user", "I moved")]
    return ask_structured(model, messages, reply_type, max_tokens=50, **options)


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"```json\n{GOOD}\n```",
        f"Sure, here's the {{thing}} you want: {GOOD} Anything else?",
        f'<think>Perhaps {{"title": "Porto, or elsewhere"}}</think>{GOOD}',
        f'Perhaps {{"title": "Porto, or elsewhere"}}</think>\n{GOOD}',
        f"[{GOOD}]",
        "{'title': 'Lisbon',}",
        '{title: "Lisbon", replaces: None}',
        '{"title": "Lis\\u0000bon\\ud800"}',
    ],
)
def test_repair_needs_no_second_call(text):
    result = ask(ScriptedModel([text]))
    assert (result.value, result.calls) == (Description(title="Lisbon"), 1)


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (Reply(GOOD, usage=SPENT, truncated=True), "cut off"),
        (Reply('{"title": "Take 5', usage=SPENT), "no complete JSON"),
        (Reply(f"<think>{GOOD}", usage=SPENT), "no complete JSON"),
        (Reply("", usage=SPENT), "no complete JSON"),
        (Reply('{"a":' * 5000 + "1" + "}" * 5000, usage=SPENT), "no complete JSON"),
        (Reply('{"title": "x", "links": [{"kind": "eats"}]}', usage=SPENT), "links.0.kind"),
    ],
    ids=["truncated", "unclosed", "only thinking", "empty", "deep", "wrong value"],
)
def test_one_corrective_retry(bad, problem):
    model = ScriptedModel([bad, Reply(GOOD, usage=SPENT)])
    result = ask(model)
    assert (result.value.title, result.calls, result.usage) == ("Lisbon", 2, SPENT + SPENT)
    assert problem in model.calls[1].messages[-1].text
    assert len(model.calls[1].prompt) - len(model.calls[0].prompt) < 500


@pytest.mark.parametrize(("retry", "calls"), [(True, 2), (False, 1)])
def test_failure_reports_what_was_spent(retry, calls):
    with pytest.raises(BadReplyError) as caught:
        ask(ScriptedModel(lambda _: Reply("no", usage=SPENT)), retry=retry)
    assert (caught.value.calls, caught.value.usage.total_tokens) == (calls, 15 * calls)


@pytest.mark.parametrize(
    ("error", "kind"), [(ConnectionError("down"), UnavailableError), (KeyError("down"), BadReplyError)]
)
def test_a_users_exception_becomes_a_model_error(error, kind):
    with pytest.raises(kind, match="down") as caught:
        ask(ScriptedModel([Reply("no", usage=SPENT), error]))
    assert caught.value.usage == SPENT


@pytest.mark.parametrize("text", ['{"error": "busy"}', "I cannot {sorry}"])
def test_defaults_do_not_make_an_unrelated_reply_valid(text):
    with pytest.raises(BadReplyError):
        ask(ScriptedModel([text]), Tags, retry=False)


def test_the_prompt_gets_a_sketch_and_the_server_a_strict_schema():
    model = ScriptedModel([GOOD])
    ask(model)
    assert format_instruction(Description) == (
        'Reply with JSON only: {"title": string, '
        '"links": [{"kind": "supports"|"causes", "confidence": number 0-1}], "replaces": integer|null}'
    )
    assert model.calls[0].prompt == f"Describe.\n{format_instruction(Description)}\nI moved"
    schema = model.calls[0].schema
    for node in (schema, schema["properties"]["links"]["items"]):
        assert (node["required"], node["additionalProperties"]) == (list(node["properties"]), False)
    assert schema["properties"]["links"]["maxItems"] == 2
    assert "default" not in json.dumps(schema)


@seeded
@given(st.lists(st.sampled_from([*'{}"\\ \né', "```", "<think>", "</think>\n", "42"])).map("".join))
def test_text_inside_json_survives(title):
    assert ask(ScriptedModel([f"```json\n{json.dumps({'title': title})}\n```"])).value.title == title


@seeded
@given(st.lists(st.sampled_from([*"{}[]\"':,\\ 1", '"title"', GOOD])).map("".join))
def test_any_reply_gives_a_value_or_a_model_error(text):
    result = ask(ScriptedModel([text, GOOD]))
    assert isinstance(result.value.title, str)
    assert "title" in text or result.calls == 2
