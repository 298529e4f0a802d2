import random
import shutil

import pytest
from support.stores import everything_stored

from casenote import Memory, NotFoundError
from casenote.bench.faults.embedder import HashEmbedder
from casenote.store.sqlite_remnants import RemnantFinder


def test_a_deleted_note_leaves_search_links_history_and_the_bytes(db, quick):
    quick.add("We met Zanzibarov at the harbour", id="kept")
    quick.add("Zanzibarov said firstsecret " + "longsecret " * 2_000, id="gone", metadata={"key": "metasecret"})
    quick.update("gone", "We met Zanzibarov and secondsecret", tags=["tagsecret"], author="authorsecret")
    quick.link("kept", "gone", kind="supports", reason="reasonsecret")
    assert b"firstsecret" in everything_stored(db)
    with Memory(db, embedder=HashEmbedder()) as other:
        assert len(other.search("Zanzibarov")) == 2
        quick.delete("gone")
        assert [hit.note.id for hit in other.search("Zanzibarov secondsecret")] == ["kept"]
        assert other.get("kept").links == () and len(other.history("kept")) == 1
        with pytest.raises(NotFoundError):
            other.history("gone")
        assert b"secret" not in everything_stored(db)


def test_a_deleted_scope_leaves_the_bytes_and_spares_the_others(db, quick):
    doomed = quick.scoped("scopesecret")
    for memory, word in ((quick, "public"), (doomed, "textsecret")):
        notes = memory.add_many(f"{word} number {n}" for n in range(100))
        memory.update(notes[0].id, f"new {word}")
    assert doomed.search("textsecret")
    doomed.delete_scope()
    assert b"secret" not in everything_stored(db)
    assert doomed.search("textsecret") == [] and quick.count() == 100
    doomed.add("a fresh start")
    assert [hit.note.text for hit in doomed.search("textsecret")] == ["a fresh start"]


def churn_until_copies_are_left(path):
    """Rows that change size make SQLite move their neighbours. Returns the texts now in the file twice."""
    chance = random.Random(2)
    texts = [f"secret-{n:04}-marker" for n in range(300)]
    for _ in range(20):
        with Memory(path, embedder=HashEmbedder()) as memory:
            memory.add_many(
                {"id": text[7:11], "text": text, "time": "2024-01-01", "source": "x" * chance.randrange(200)}
                for text in chance.sample(texts, len(texts))
            )
        content = everything_stored(path)
        if copied := [text for text in texts if content.count(text.encode()) > 1]:
            return copied
    return pytest.skip("this SQLite leaves no copies")


def left_after_deleting(path, texts):
    with Memory(path, embedder=HashEmbedder()) as memory:
        for text in texts:
            memory.delete(text[7:11])
        return [text for text in texts if text.encode() in everything_stored(path)]


def test_copies_that_secure_delete_misses_are_erased(monkeypatch):
    copied = churn_until_copies_are_left("purged.db")
    shutil.copy("purged.db", "control.db")
    assert left_after_deleting("purged.db", copied) == []
    monkeypatch.setattr(RemnantFinder, "may_hold", lambda self, texts: False)
    assert left_after_deleting("control.db", copied) != []
