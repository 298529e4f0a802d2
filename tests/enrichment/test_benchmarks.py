import json
import math

import pytest
from support.enriching import PLAIN
from support.openai_server import INPUT_TOKENS, OUTPUT_TOKENS, OpenAIServer

from casenote.bench.answers import bleu1, f1


@pytest.fixture
def data(tmp_path):
    turns = [
        {"speaker": "Ana", "dia_id": "D1:1", "text": "I adopted a grey cat."},
        {"speaker": "Ben", "dia_id": "D1:2", "text": "I ran a marathon yesterday."},
    ]
    questions = [
        {"question": "What did Ana adopt?", "answer": "a grey cat", "evidence": ["D1:1"], "category": 4},
        {"question": "When did Ben run?", "answer": "7 May 2023", "evidence": ["D1:2"], "category": 2},
        {"question": "What did Ben adopt?", "adversarial_answer": "a cat", "evidence": ["D1:1"], "category": 5},
    ]
    conversation = {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}
    path = tmp_path / "locomo.json"
    path.write_text(json.dumps([{"sample_id": "c1", "conversation": conversation, "qa": questions}]))
    return path


@pytest.mark.parametrize(
    ("given", "expected_f1", "expected_bleu"),
    [
        ("A grey cat", 1, 1),
        ("cat", 0.5, math.exp(-2)),
        ("cat cat cat cat", 0.5, 0.25),
        ("a dog.", 0.4, 1 / 3),
        ("", 0, 0),
    ],
)
def test_the_measures(given, expected_f1, expected_bleu):
    assert (f1(given, "a grey cat"), bleu1(given, "a grey cat")) == pytest.approx((expected_f1, expected_bleu))


@pytest.mark.one_database
def test_answers_are_scored_by_category_and_again_without_the_model(cli, data):
    command = ("bench", "answers", data, "--replies", "replies.jsonl", "--json")
    with OpenAIServer(lambda request: "a grey cat") as server:
        result = json.loads(cli(*command, "--model", "m", env=server.env).stdout)
    scores = {score["category"]: score for score in result["scores"]}
    assert {name: score["f1"] for name, score in scores.items()} == {"temporal": 0, "single-hop": 1, "all": 0.5}
    assert scores["all"]["tokens_per_question"] == INPUT_TOKENS + OUTPUT_TOKENS
    assert not any("7 May" in str(request.body) for request in server.requests)
    assert json.loads(cli(*command).stdout) == result


def test_enrichment_is_measured(cli, data):
    with OpenAIServer(
        lambda request: "no" if "grey cat" in request.body["messages"][-1]["content"] else PLAIN
    ) as server:
        result = json.loads(cli("bench", "enrich", data, "--model", "m", "--json", env=server.env).stdout)
    cost = result["turns"]["cost"]
    assert (cost["notes"], cost["valid"], cost["valid_at_first_try"]) == (2, 2, 1)
    assert (result["turns"]["questions"], result["facts"]["found"]) == (2, 0)
