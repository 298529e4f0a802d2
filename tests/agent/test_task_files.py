import json

import pytest

from casenote import InputError
from casenote.agent.tasks import read_tasks


def read(tmp_path, *rows):
    path = tmp_path / "tasks.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return read_tasks(path)


def test_memento_and_gaia_rows(tmp_path):
    (tmp_path / "sheet.csv").write_text("a,b")
    memento, gaia, withheld = read(
        tmp_path,
        {"question": "Capital?", "ground_truth": "Rome<|answer_split|>Roma", "data_source": "x"},
        {"task_id": "g1", "Question": "Sum?", "Level": 1, "Final answer": 0, "file_name": "sheet.csv"},
        {"task_id": "g2", "Question": "Who?", "Final answer": "?", "file_name": ""},
    )
    assert memento.answers == ("Rome", "Roma")
    assert (gaia.id, gaia.answers, gaia.files) == ("g1", ("0",), (tmp_path / "sheet.csv",))
    assert (withheld.answers, withheld.files) == ((), ())


def test_ids_survive_reordering_and_tell_repeats_apart(tmp_path):
    a, b = {"question": "a"}, {"question": "b"}
    before, after = read(tmp_path, a, b), read(tmp_path, b, a, a)
    assert before[0].id == after[1].id != after[2].id


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"text": "x"}, "missing or empty"),
        (["x"], "JSON object"),
        ({"id": 1, "question": "x"}, "also has the id"),
        ({"question": "x", "answer": {"a": 1}}, "must be text"),
        ({"question": "x", "file_name": "gone.pdf"}, "does not exist"),
        ({"question": "x", "file_name": "../other.txt"}, "outside"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read(tmp_path, {"id": 1, "question": "fine"}, row)


def test_deepresearcher(shared_data):
    tasks = read_tasks(shared_data / "memento" / "deepresearcher.jsonl")
    assert len(tasks) == 3197 and len(tasks[1].answers) == 3
