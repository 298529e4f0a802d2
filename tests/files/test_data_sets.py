import json
from datetime import UTC, datetime

import pytest

from casenote.files import memento
from casenote.files.readers import locomo
from casenote.files.reading import read_rows


def test_a_locomo_sample(write):
    turn = {"speaker": "Ann", "dia_id": "D1:1", "text": "Look", "blip_caption": "a dog"}
    sample = {
        "sample_id": "conv-1",
        "conversation": {"session_1_date_time": "1:56 pm on 8 May, 2023", "session_1": [turn]},
        "qa": [{"question": "When?", "answer": 2023, "evidence": ["D1:1; D2:3"], "category": 2}],
    }
    path = write("locomo.json", [sample])
    [row] = read_rows(path)
    assert row.scope == "conv-1"
    assert row.fields == {
        "id": "D1:1",
        "text": "Look [image: a dog]",
        "author": "Ann",
        "time": datetime(2023, 5, 8, 13, 56, tzinfo=UTC),
        "thread": "session_1",
    }
    assert locomo.read_questions(path) == [locomo.Question("conv-1", "When?", "2023", ("D1:1", "D2:3"), 2)]


def test_all_of_locomo(shared_data):
    path = shared_data / "locomo" / "locomo10.json"
    rows = read_rows(path)
    assert (len(rows), len({row.scope for row in rows})) == (5882, 10)
    assert sum(bool(q.evidence) and q.category <= 4 for q in locomo.read_questions(path)) == 1536


@pytest.mark.parametrize(
    ("name", "kind", "back"),
    [
        ("memory.jsonl", "case", memento.to_memory),
        ("dummy_memo.jsonl", "case", memento.to_dummy_memo),
        ("training_data.jsonl", "example", memento.to_training_data),
    ],
)
def test_memento_files_come_back_as_they_were(shared_data, name, kind, back):
    path = shared_data / "memento" / name
    rows = read_rows(path)
    assert {row.type for row in rows} == {kind}
    assert [back(row.fields) for row in rows] == [json.loads(line) for line in path.read_bytes().splitlines()]


def test_a_training_row_has_a_reward_and_an_outcome(read):
    line = {"query": "q", "case": "t", "case_label": "negative", "plan": " p ", "truth_label": True}
    assert read("x.jsonl", [line]) == [{"query": "q", "task": "t", "plan": " p ", "reward": 0, "outcome": 1}]


def test_a_list_of_steps_takes_mementos_form():
    line = memento.to_memory({"task": "t", "plan": ["look"], "reward": 0.8})
    assert json.loads(line["plan"]) == {"plan": [{"id": 1, "description": "look"}]}
    assert line["case_label"] == "positive"
