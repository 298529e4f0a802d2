import io
import random
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from support.stores import everything_stored

from casenote import Memory, NotFoundError
from casenote.bench.faults.embedder import HashEmbedder
from casenote.store.sqlite_scrubbing import StoreFile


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
    with monkeypatch.context() as unscrubbed:
        unscrubbed.setattr(StoreFile, "scrub", lambda self, frames: None)
        copied = churn_until_copies_are_left("control.db")
        shutil.copy("control.db", "purged.db")
        assert left_after_deleting("control.db", copied) != []
    assert left_after_deleting("purged.db", copied) == []


def test_no_checkpoint_leaves_a_copy_and_no_delete_reads_the_whole_file(monkeypatch):
    chance, scrub, scrubbed = random.Random(2), StoreFile.scrub, []
    texts = [f"secret-{n:04}-marker" for n in range(300)]
    Memory("memory.db").close()
    monkeypatch.setattr(StoreFile, "scrub", lambda self, frames: (scrubbed.append(frames), scrub(self, frames)))
    monkeypatch.setattr("casenote.store.sqlite_scrubbing.LOG_LIMIT", 100_000)
    with Memory("memory.db", embedder=HashEmbedder()) as memory:
        for _ in range(6):
            memory.add_many(
                {"id": text[7:11], "text": text, "time": "2024-01-01", "source": "x" * chance.randrange(200)}
                for text in chance.sample(texts, len(texts))
            )
        memory.delete("0000")
    content = everything_stored("memory.db")
    assert [content.count(text.encode()) for text in texts] == [0] + [1] * 299
    assert len(scrubbed) > 2 and None not in scrubbed
    with closing(sqlite3.connect("memory.db")) as raw:
        assert raw.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_paused_export_does_not_hold_up_a_delete(db, quick):
    quick.add("pausedsecret", id="gone")

    class Pager(io.StringIO):
        def write(self, line):
            if "pausedsecret" in line:
                quick.delete("gone")
                assert b"pausedsecret" not in everything_stored(db)
            return super().write(line)

    quick.export(Pager())
    assert quick.count() == 0


def test_others_write_while_a_delete_waits_for_a_reader():
    with Memory("memory.db", embedder=HashEmbedder()) as memory, closing(sqlite3.connect("memory.db")) as reader:
        memory.add("pausedsecret", id="gone")
        reader.execute("BEGIN").execute("SELECT count(*) FROM notes")
        deleting = threading.Thread(target=memory.delete, args=["gone"])
        deleting.start()
        while memory.count():
            deleting.join(0.01)
        memory.scoped("other").add_many(["one", "two"])
        assert deleting.is_alive()
        reader.rollback()
        deleting.join()
        assert b"pausedsecret" not in everything_stored("memory.db")
