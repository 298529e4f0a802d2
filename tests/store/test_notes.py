import io
import json
import random
from datetime import UTC, datetime

import pytest

from casenote import ConflictError, InputError, Memory, NotFoundError
from casenote.bench.faults.embedder import HashEmbedder

FIELDS = {
    "author": "Zoë",
    "thread": "chat-7",
    "keywords": ("move", "city"),
    "context": "Where Zoë lives",
    "tags": ("home",),
    "category": "profile",
    "source": "chat.json",
    "metadata": {"floor": 3, "nested": {"list": [1, 2.5, None, True]}, "digits": "42"},
}


def ids(notes):
    return sorted(getattr(note, "note", note).id for note in notes)


def exported(memory):
    memory.export(text := io.StringIO(), all_scopes=True)
    return [json.loads(line) for line in text.getvalue().splitlines()]


def test_every_field_survives_reopening(db):
    with Memory(db) as memory:
        memory.add("I moved to Lisbon", id="n1", time="2026-05-03", **FIELDS)
        memory.search("Lisbon")
    with Memory(db) as memory:
        note = memory.get("n1")
    assert {name: getattr(note, name) for name in FIELDS} == FIELDS
    assert (note.text, note.time) == ("I moved to Lisbon", datetime(2026, 5, 3, tzinfo=UTC))
    assert note.retrieval_count == 1 and note.last_accessed >= note.created


def test_text_stays_text(quick):
    for text in [
        "42",
        "007",
        "1e5",
        "null",
        '{"a": 1}',
        "'; DROP TABLE notes; --",
        "? %s $1 IN ?",
        "a\\N\t\r\n\\.\n😀",
    ]:
        quick.add(text, id=text, author=text, tags=[text], thread=text)
        note = quick.get(text)
        assert (note.id, note.text, note.author, note.tags) == (text, text, text, (text,))
        assert ids(quick.search(text, author=text, tags=[text], thread=text)) == [text]


def test_adding_twice_makes_one_note_unless_the_ids_differ(quick):
    first = quick.add("Tea at four", author="Ann")
    assert quick.add("Tea at four", author="Ann").id == first.id
    assert len(set(ids(quick.add_many(["Coffee", "Coffee"])))) == 1
    quick.add_many([{"text": "Same words", "id": id} for id in ("a", "b", "a")])
    quick.add("Tea at four", author="Bob")
    assert quick.count() == 5


def test_importing_twice_makes_no_duplicates(quick, tmp_path):
    (tmp_path / "notes.csv").write_text("text,author\nTea at four,Ann\nCoffee at nine,Bob\n")
    assert [quick.import_file("notes.csv").new_notes for _ in range(2)] == [2, 0]


def test_history_and_undo_restore_text_and_search(memory):
    memory.add_many(["The printer is out of toner", {"id": "n", "text": "My cat is called Miso"}])
    memory.update("n", "The boiler was serviced", tags=["house"])
    added, updated = memory.history("n")
    assert updated.changes["text"] == ("My cat is called Miso", "The boiler was serviced")
    undoing = memory.undo(updated.id)
    assert (memory.get("n").text, memory.get("n").tags) == ("My cat is called Miso", ())
    assert ids(memory.search("pet", k=1)) == ["n"]
    for refused in (added, updated):
        with pytest.raises(ConflictError):
            memory.undo(refused.id)
    memory.undo(undoing.id)
    assert ids(memory.list(tags=["house"])) == ["n"]


def test_undo_does_not_overwrite_a_later_change(quick):
    quick.add("one", id="n")
    quick.update("n", "two")
    quick.update("n", "three")
    with pytest.raises(ConflictError, match="later revision"):
        quick.undo(quick.history("n")[1].id)
    assert quick.get("n").text == "three"


def test_filters_apply_before_the_cut(quick):
    quick.add_many({"text": f"red apples {n}", "time": "2025-06-01"} for n in range(600))
    quick.add(
        "a far-off thing", id="odd", author="Ann", thread="t", tags=["x", "y"], time="2020-01-01", metadata={"n": 1}
    )
    quick.add("another far-off thing", id="late", time="2030-01-01", tags=["x"])
    for filters in [
        {"author": "Ann"},
        {"thread": "t"},
        {"tags": ["x", "y"]},
        {"where": {"n": 1}},
        {"until": "2020-01-01"},
        {"as_of": "2021-01-01"},
    ]:
        assert ids(quick.search("red apples", k=3, **filters)) == ids(quick.list(**filters)) == ["odd"], filters
    assert ids(quick.search("red apples", since="2026-01-01")) == ["late"]
    assert quick.search("red apples", where={"n": "1"}) == []


def test_as_of_finds_the_fact_that_was_superseded(quick):
    quick.add("I live in Paris", id="old", time="2020-01-01")
    quick.add("I live in Lisbon", id="new", time="2024-01-01")
    quick.link("new", "old", kind="supersedes")
    assert quick.get("old").superseded_by == "new"
    assert ids(quick.search("live", as_of="2022-01-01")) == ["old"]
    assert ids(quick.search("live", as_of="2025-01-01")) == ["new"]


def test_a_higher_score_is_better(memory):
    memory.add_many(["Quarterly tax is due in April", "My dog loves the beach", "The train was late"])
    hits = memory.search("dog on the beach")
    assert "dog" in hits[0].note.text and hits[0].score > hits[1].score >= hits[2].score


def test_list_pages_from_the_newest(quick):
    quick.add_many({"id": str(n), "text": f"note {n}"} for n in range(5))
    assert [note.id for note in quick.list(limit=2, offset=1)] == ["3", "2"]


def test_input_past_a_limit_is_refused_and_nothing_is_stored(quick):
    deep = {}
    for _ in range(40):
        deep = {"a": deep}
    for bad in [
        {"text": "x" * 1_100_001},
        {"text": " "},
        {"text": "a\0b"},
        {"text": "\ud800"},
        {"text": 42},
        {"text": "x", "id": "i" * 501},
        {"text": "x", "metadata": deep},
        {"text": "x", "tags": [str(n) for n in range(201)]},
    ]:
        with pytest.raises(InputError, match="item 1"):
            quick.add_many(["fine", bad])
    for k in (0, 1_001, True):
        with pytest.raises(InputError, match="k must"):
            quick.search("x", k=k)
    assert quick.count() == 0


def test_the_longest_names_fit(quick):
    chance = random.Random(0)  # Random, since PostgreSQL would compress a repeated character.
    a, b, kind = ("".join(chr(chance.randrange(0x20000, 0x2A000)) for _ in range(500)) for _ in range(3))
    memory = quick.scoped("".join(chance.choices("abcdefghijklmnopqrstuvwxyz0123456789", k=500)))
    memory.add_many({"id": id, "text": "the same words", "author": id, "thread": id, "tags": [id]} for id in (a, b))
    memory.link(a, b, kind=kind, reason="first")
    memory.link(a, b, kind=kind, reason="second")
    assert [(link.target, link.reason) for link in memory.get(a).links if link.kind == kind] == [(b, "second")]


def test_nothing_crosses_scopes(quick):
    alice, bob = quick.scoped("alice"), quick.scoped("Alice")
    alice.add_many([{"id": "same", "text": "Okafor keeps bees"}, {"id": "own", "text": "Okafor keeps bees too"}])
    alice.update("own", tags=["t"])
    bob.add("Okafor keeps bees", id="same")
    assert ids(bob.search("Okafor bees")) == ["same"] and bob.get("same").links == ()
    assert (bob.count(), bob.count(tags=["t"]), alice.get("same").retrieval_count) == (1, 0, 0)
    for reach in [
        lambda: bob.get("own"),
        lambda: bob.update("own", "x"),
        lambda: bob.delete("own"),
        lambda: bob.history("own"),
        lambda: bob.link("same", "own"),
        lambda: bob.undo(alice.history("own")[-1].id),
    ]:
        with pytest.raises(NotFoundError):
            reach()
    bob.delete_scope()
    assert quick.scopes() == ["alice"] and ids(alice.search("bees")) == ["own", "same"]


def fill(memory):
    memory.add("I moved to Lisbon", id="B", time="2026-05-03", **FIELDS)
    memory.add_many([{"id": "a", "text": "I lived in Paris"}, {"id": "é", "text": "Lisbon is hilly"}])
    memory.update("a", "I lived in Lyon")
    memory.link("B", "a", kind="supersedes", reason="moved")
    memory.search("Lisbon")
    memory.scoped("other").add("Kept apart")


def test_export_then_import_moves_a_store_there_and_back(db, tmp_path):
    with Memory("first.db", embedder=HashEmbedder()) as first:
        fill(first)
        first.export("there.jsonl", all_scopes=True)
        whole = exported(first)
    with Memory(db, embedder=HashEmbedder()) as second:
        second.import_file("there.jsonl")
        second.import_file("there.jsonl")
        assert exported(second) == whole
        second.export("back.jsonl", all_scopes=True)
    with Memory("third.db", embedder=HashEmbedder()) as third:
        third.import_file("back.jsonl")
        assert exported(third) == whole
        third.undo(third.history("a")[-1].id)
        assert third.get("a").text == "I lived in Paris"


def test_a_backup_holds_everything(quick):
    fill(quick)
    whole = exported(quick)
    quick.backup("copy.db")
    with Memory("copy.db", embedder=HashEmbedder()) as copy:
        assert exported(copy) == whole
        assert ids(copy.search("hilly", k=1)) == ["é"]
    with pytest.raises(InputError, match="already exists"):
        quick.backup("copy.db")
