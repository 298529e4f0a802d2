"""A store and an export of each released format open whole. scripts/make_fixture.py made them."""

import io
import json
import os
import shutil
from pathlib import Path

import pytest

from casenote import Memory, StoreError
from casenote.store import integrity, migrations

FIXTURES = Path(__file__).with_name("fixtures")
each_format = pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.db")), ids=lambda path: path.stem)


def assert_whole(memory, fixture):
    exported = io.StringIO()
    memory.export(exported, all_scopes=True)
    rows = [json.loads(line) for line in exported.getvalue().splitlines()]
    _header, *released = map(json.loads, fixture.with_suffix(".jsonl").read_text(encoding="utf-8").splitlines())
    assert [old for old in released if not any(old.items() <= row.items() for row in rows)] == []
    assert integrity.check(memory._context.database) == []

    ana, support = memory.scoped("ana"), memory.scoped("support")
    assert [(hit.note.id, hit.outdated) for hit in ana.search("Where does Ana live?", 2)] == [
        ("lisbon", False),
        ("paris", True),
    ]
    assert [ana.search(query)[0].note.id for query in ("ERR_4012", "会議")] == ["boiler", "tokyo"]
    assert [note.id for note in ana.list(tags=["move"])] == ["lisbon"]
    assert memory.scoped("depot").search("C17X")[0].note.id == "crate-17"
    ana.undo(next(revision.id for revision in ana.history("boiler") if revision.action == "update"))
    assert "ERR_4021" in ana.get("boiler").text

    assert [checkpoint.active for checkpoint in support.checkpoints()] == [True]
    recall = support.recall("Refund a double charge")
    assert "Compare the times" in recall.prompt and "refund both" not in recall.prompt
    assert support.feedback(recall.id, 1, ["refund one"]).worked

    assert [fact.note for fact in ana.profile().facts if fact.note in ("lisbon", "paris")] == ["lisbon"]
    if fixture.stem != "format-6":
        assert_conversations_are_whole(memory)


def assert_conversations_are_whole(memory):
    ben = memory.scoped("ben")
    profile = ben.profile()
    assert "Porto" in profile.prompt and "Berlin" not in profile.prompt and "Miso" not in profile.prompt
    prompt = ben.recall("How tall is Everest?").prompt
    assert "metric" in prompt and "bakery" in prompt
    history = [{"role": "user", "content": note.text} for note in reversed(ben.list(thread="chat"))]
    assert len(history) == 4 and ben.add_messages(history, thread="chat") == []
    assert [note.id for note in ben.list(where={"rank": {"$gte": 2}})] == ["pinned"]
    assert [image.width for image in ben.get("colour").images] == [8]
    assert [item.value for item in ben.get_items("session")] == [{"type": "reasoning"}]
    assert [lesson.text for lesson in memory.scoped("post").lessons()] == ["When a parcel is lost, send another."]
    assert {token.prefix for token in memory.tokens.list()} == {None, "team/"}


def test_the_current_format_has_a_fixture():
    assert (FIXTURES / f"format-{migrations.FORMAT}.db").exists(), "run scripts/make_fixture.py"


@each_format
def test_a_released_store_opens(fixture):
    with Memory(shutil.copy(fixture, "old.db")) as memory:
        assert_whole(memory, fixture)


@each_format
def test_a_released_export_imports(fixture, memory):
    memory.import_file(fixture.with_suffix(".jsonl"))
    assert_whole(memory, fixture)


def test_a_read_only_old_store_is_searched_and_left_unchanged(monkeypatch):
    released = FIXTURES / "format-6.db"
    path = Path(shutil.copy(released, "old.db"))
    # Permissions do not bind root, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)
    with Memory(path, scope="ana") as memory:
        assert memory.search("Where does Ana live?")[0].note.id == "lisbon"
        with pytest.raises(StoreError, match="read-only"):
            memory.add("Tea at four")
    assert path.read_bytes() == released.read_bytes()
