"""A format 6 store gains, on first use, what needs more than SQL."""

import threading

import pytest

from casenote import EmbedderError, Memory
from casenote.bench.faults.embedder import HashEmbedder
from casenote.bench.faults.old_store import make_format_6
from casenote.store import integrity

NOTES = 230


class Counting(HashEmbedder):
    def __init__(self, fail_at=None):
        object.__setattr__(self, "seen", [])
        object.__setattr__(self, "fail_at", fail_at)

    def embed(self, texts):
        if self.fail_at in texts:
            raise KeyboardInterrupt
        self.seen.extend(texts)
        return super().embed(texts)


@pytest.fixture
def old(db):
    notes = [{"id": f"n{n}", "text": f"parcel p{n}", "author": "user", "metadata": {"n": n}} for n in range(NOTES)]
    make_format_6(db, {"ana": notes, "bob": [{"id": "b", "text": "bob's own"}]})
    return db


def assert_upgraded(memory):
    assert memory.count(role="user", where={"n": {"$gte": 1}}) == NOTES - 1
    assert memory.search("p229")[0].note.id == "n229" and "p229" in memory.search("p229")[0].why
    assert [revision.action for revision in memory.history("n5")] == ["add"]
    assert integrity.check(memory._context.database) == []


def test_an_interrupted_upgrade_resumes_and_touches_only_the_scope_in_use(old):
    with Memory(old, scope="ana", embedder=Counting("parcel p210")) as memory, pytest.raises(KeyboardInterrupt):
        memory.count()
    with Memory(old, scope="ana", embedder=(embedder := Counting())) as memory:
        assert_upgraded(memory.scoped("ana", read_only=True))
        assert "parcel p210" in embedder.seen and not {"parcel p5", "bob's own"} & set(embedder.seen)
        memory.scoped("bob").delete_scope()
        assert "bob's own" not in embedder.seen
    with Memory(old, scope="ana", embedder=(embedder := Counting())) as memory:
        assert memory.count() == NOTES and embedder.seen == []


def test_writers_race_to_upgrade_and_lose_nothing(old):
    def write(number):
        with Memory(old, scope="ana", embedder=HashEmbedder()) as memory:
            memory.update(f"n{number}", f"walrus w{number}")

    writers = [threading.Thread(target=write, args=[number]) for number in (1, 2)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, writers))
    with Memory(old, scope="ana", embedder=HashEmbedder()) as memory:
        assert_upgraded(memory)
        assert {hit.note.text for hit in memory.search("walrus", 2)} == {"walrus w1", "walrus w2"}


def test_without_its_embedder_a_store_is_still_listed_and_filtered(old, caplog, monkeypatch):
    monkeypatch.setattr("casenote.upkeep.upgrading._REPORT_EVERY", -1)
    with Memory(old, scope="ana") as memory:
        assert memory.count(role="user", where={"n": {"$lt": 3}}) == 3
        assert "not fully upgraded" in caplog.text and "hashed words" in caplog.text
        with pytest.raises(EmbedderError):
            memory.search("p1")
    with Memory(old, scope="ana", embedder=HashEmbedder()) as memory:
        assert_upgraded(memory)
    assert "30 notes to go" in caplog.text
