"""A note's fields are declared once, and a write embeds before it commits."""

import dataclasses
import inspect
import sqlite3
from contextlib import closing

import pytest
from support.enriching import exported, model_for
from support.word_embedder import WordCounts

from casenote import Memory, Note
from casenote.records.notes import KINDS, OWN_FIELDS


class Interrupted(WordCounts):
    """Calls `meanwhile` whenever it embeds."""

    def __init__(self, meanwhile):
        super().__init__()
        self.meanwhile = meanwhile

    def embed(self, texts):
        self.meanwhile()
        return super().embed(texts)


def test_the_python_interface_has_every_declared_field():
    assert set(inspect.signature(Memory.add).parameters) == {"self", "id", "image", *OWN_FIELDS}
    assert set(KINDS) <= {field.name for field in dataclasses.fields(Note)}


def test_no_write_holds_the_lock_while_it_embeds(tmp_path):
    def take_the_lock():
        with closing(sqlite3.connect(path, timeout=0)) as other:
            other.execute("BEGIN IMMEDIATE")

    path = tmp_path / "memory.db"
    script = {"Lisbon": {"updates": [{"old": "Paris", "context": "Paris was left for Lisbon.", "tags": ["move"]}]}}
    memory = Memory(path, embedder=Interrupted(take_the_lock), llm=model_for(script))
    memory.add_many([{"id": "home", "text": "I live in Paris"}, {"id": "home", "text": "I do live in Paris"}])
    moved = memory.add("I moved to Lisbon")
    memory.enrich(workers=1)
    assert memory.get("home").context == "Paris was left for Lisbon."
    memory.delete(moved.id)
    backup = exported(memory)
    memory.update("home", text="I live in Rome", author="Ana")
    memory.undo(memory.history("home")[-1].id)
    memory.add("I live in Oslo", id="home")
    memory.import_bytes(backup.encode())
    memory.add_many([{"text": "The tea is in the tin", "tags": [tag]} for tag in "ab"])
    (merge,) = memory.tidy(apply=True)
    memory.undo(merge.revision_id)
    memory.reembed()
    assert (memory.count(), memory.search("Paris")[0].note.id) == (3, "home")


@pytest.mark.parametrize("write", [lambda m: m.update("a", author="Ana"), lambda m: m.add("tea", id="a", author="Ana")])
def test_a_change_between_the_two_steps_is_kept_and_indexed(db, write):
    other = Memory(db, embedder=WordCounts())
    other.add("tea", id="a")
    other.add("water")
    changes = [lambda: other.update("a", tags=["porcelain"])]
    write(Memory(db, embedder=Interrupted(lambda: changes and changes.pop()())))
    assert (other.get("a").author, other.get("a").tags) == ("Ana", ("porcelain",))
    assert [other.search(word)[0].note.id for word in ("porcelain", "Ana")] == ["a", "a"]
