import random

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


def leftovers_after_churn(path):
    """Rows that change size make SQLite move their neighbours between pages."""
    chance = random.Random(1)
    with Memory(path, embedder=HashEmbedder()) as memory:
        memory.add_many({"id": f"n{n}", "text": f"secret-{n:04}-marker " * 3} for n in range(300))
        for _ in range(3):
            order = chance.sample(range(300), 300)
            memory.add_many(
                {"id": f"n{n}", "text": f"secret-{n:04}-marker " * 3, "source": "x" * chance.randrange(1, 900)}
                for n in order
            )
    before = everything_stored(path)
    copied = [n for n in range(300) if before.count(f"secret-{n:04}-marker".encode()) > 3]
    with Memory(path, embedder=HashEmbedder()) as memory:
        for n in copied:
            memory.delete(f"n{n}")
        after = everything_stored(path)
    return [n for n in copied if f"secret-{n:04}-marker".encode() in after]


def test_copies_left_in_a_churned_file_are_erased(tmp_path, monkeypatch):
    assert leftovers_after_churn(str(tmp_path / "purged.db")) == []
    monkeypatch.setattr(RemnantFinder, "may_hold", lambda self, texts: False)
    if not leftovers_after_churn(str(tmp_path / "control.db")):
        pytest.skip("this SQLite left no copies, so the test shows nothing")
