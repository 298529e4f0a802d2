import io
import json
from xml.etree import ElementTree

import pytest
from support.word_embedder import WordCounts

from casenote import InputError, Memory
from casenote.agent.chart import Line, line_chart


@pytest.fixture
def memory(db):
    with Memory(db, embedder=WordCounts()) as opened:
        yield opened


def exported(memory, **options):
    memory.export(stream := io.StringIO(), **options)
    return [json.loads(line) for line in stream.getvalue().splitlines()]


@pytest.mark.parametrize(
    ("name", "shape"),
    [("memory", "memento-memory"), ("dummy_memo", "memento-memo"), ("training_data", "memento-training")],
)
def test_mementos_files_come_back_the_same_after_two_imports(memory, shared_data, name, shape):
    path = shared_data / "memento" / f"{name}.jsonl"
    memory.import_file(path)
    memory.import_file(path)
    assert exported(memory, format=shape) == [json.loads(line) for line in path.read_bytes().splitlines()]


def test_repeats_in_a_file_count_and_a_longer_file_adds_only_its_news(memory, tmp_path):
    path, row = tmp_path / "cases.jsonl", '{"question": "Who won?", "plan": "look it up", "reward": 1}\n'
    for repeats in (2, 2, 3):
        path.write_text(row * repeats)
        memory.import_file(path)
        assert [case.outcomes for case in memory.cases()] == [repeats]
    memory.update(memory.cases()[0].id, reward=0)
    assert [row["reward"] for row in exported(memory, format="memento-memo")] == [0, 0, 0]


def test_an_export_restores_cases_history_and_recalls(memory, tmp_path):
    note = memory.add("refund a charge in the dashboard")
    case = memory.add_case("refund a charge", ["open it", "refund it"], 1, notes=[note.id])
    memory.feedback(memory.recall("refund a charge").id, 0, case.plan, "too slow")
    waiting = memory.recall("refund my charge")
    memory.export(tmp_path / "all.jsonl")
    copy = memory.scoped("copy")
    for _ in range(2):
        copy.import_file(tmp_path / "all.jsonl")
    assert (copy.cases(), copy.history(case.id)) == (memory.cases(), memory.history(case.id))
    assert copy.feedback(waiting.id, 1) is None
    assert [row["truth_label"] for row in exported(copy, format="memento-training")] == [False, True]


def test_a_bad_row_is_named_and_nothing_is_stored(memory, tmp_path):
    path = tmp_path / "cases.jsonl"
    path.write_text('{"task": "a", "plan": "b", "reward": 1}\n{"task": "c", "plan": 5, "reward": 1}\n')
    with pytest.raises(InputError, match="line 2.*plan"):
        memory.import_file(path)
    assert memory.cases() == []


@pytest.mark.parametrize("values", [[], [0.5], [0.5, 0.5], [0.1, 900]])
def test_a_chart_is_valid_svg_and_keeps_text_as_text(values):
    line = Line("<b>&", list(range(len(values))), values, values, values)
    chart = ElementTree.fromstring(line_chart([line], title="t", x_label="x", y_label="y"))
    assert "<b>&" in [element.text for element in chart]
