"""Options whose work is tested elsewhere. The commands run in this process, which is quicker."""

import json

import pytest
from click.testing import CliRunner

from casenote import InputError
from casenote.cli import casenote

pytestmark = pytest.mark.one_database


@pytest.fixture
def run(db):
    def invoke(*arguments, input=None):
        result = CliRunner().invoke(casenote, [*arguments, "--db", db], input=input, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke


def test_add_messages_stores_only_the_new_ones(run, memory):
    chat = [{"role": "user", "content": "Book a table for two"}, {"role": "assistant", "content": "Booked for eight"}]
    first = run("add", "--messages", json.dumps(chat[:1]), "--thread", "t", "--tag", "food").split()
    later = json.loads(run("add", "--messages", "-", "--thread", "t", "--json", input=json.dumps(chat)))
    assert [(note.role, note.thread, note.tags) for note in map(memory.get, first)] == [("user", "t", ("food",))]
    assert [note["text"] for note in later] == ["Booked for eight"]
    assert (run("add", "--messages", json.dumps(chat), "--thread", "t").strip(), memory.count()) == ("", 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--messages", "Hello"], "must be JSON"),
        (["--messages", "[]", "--author", "A"], "author"),
        (["--scrub", "x"], "--messages"),
    ],
)
def test_add_messages_names_a_mistake(run, arguments, cause):
    with pytest.raises(InputError, match=cause):
        run("add", *arguments)


def test_a_rejection_is_listed_and_restored(run, memory):
    memory.add_many(["My favourite colour is blue.", "Blue is my favorite color"])
    (step,) = memory.tidy()
    assert "Nothing to tidy" in run("tidy", "--reject", step.id)
    assert run("tidy", "--rejected").split()[:2] == [step.id, "merge"]
    assert step.id in run("tidy", "--restore", step.id)
    assert (json.loads(run("tidy", "--rejected", "--json")), memory.count()) == ([], 2)
