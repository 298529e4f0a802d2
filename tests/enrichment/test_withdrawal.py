from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.enriching import exported, link, model_for

from casenote import ConflictError, Memory

SECRET = "The locker code is xylophone"


def start(db, script, *texts):
    memory = Memory(db, llm=model_for(script))
    notes = memory.add_many(texts)
    memory.enrich(workers=1)
    return memory, *(note.id for note in notes)


@pytest.mark.parametrize(
    "reply",
    [
        {"context": "The gym visit needs xylophones."},
        {"tags": ["GymXylophone"]},
        link("towel", "related", "xylophone again"),
        link("locker", "elaborates", "xylophone again"),
        {"updates": [{"old": "towel", "context": "The towel is behind xylophone.", "tags": ["xylophone"]}]},
        RuntimeError("cannot handle 'The locker code is xylophone'"),
    ],
)
def test_no_word_of_a_deleted_note_survives(tmp_path, reply):
    memory, secret, *_ = start(tmp_path / "m.db", {"gym": reply}, SECRET, "Bring a towel", "I go to the gym")
    assert exported(memory).lower().count("xylophone") > 1
    memory.delete(secret)
    assert "xylophone" not in exported(memory).lower()
    assert secret not in exported(memory)
    assert not any(b"xylophone" in path.read_bytes().lower() for path in Path(tmp_path).glob("m.db*"))


def test_only_what_drew_on_the_note_is_withdrawn_and_queued_again(db):
    script = {"gym": {"context": "The gym has a locker."}}
    memory, secret, towel, gym = start(db, script, SECRET, "Bring a towel", "I go to the gym")
    memory.delete(secret)
    assert (memory.get(towel).context, memory.get(gym).context) == ("Described.", None)
    assert memory.queue_status().waiting == 1


def test_deleting_the_cause_restores_its_neighbour(db):
    reply = link("Paris") | {"updates": [{"old": "Paris", "context": "Home before Lisbon.", "tags": ["past"]}]}
    memory, old, new = start(db, {"Lisbon": reply}, "I live in Paris", "I moved to Lisbon")
    assert memory.get(old).context == "Home before Lisbon."
    memory.delete(new)
    note = memory.get(old)
    assert (note.context, note.tags, note.superseded_by) == ("Described.", ("tg",), None)
    assert memory.queue_status().waiting == 0


def test_a_note_deleted_while_the_model_answers_leaves_nothing(db):
    def delete_meanwhile(messages):
        if not memory.count() > 1:
            return {}
        memory.delete(secret.id)
        return {"context": "The gym code is xylophone."}

    memory = Memory(db, llm=model_for({"gym": delete_meanwhile}))
    secret, gym = memory.add_many([SECRET, "I go to the gym"])
    memory.enrich(workers=1)
    assert "xylophone" not in exported(memory)
    assert memory.get(gym.id).context == "Described."


WORDS = ["quokka", "marimba", "zeppelin"]


@settings(max_examples=15)
@given(st.lists(st.integers(0, 9), max_size=4), st.booleans(), st.permutations(WORDS))
def test_words_go_whatever_was_stacked_on_them_or_undone(undone, edited, order):
    script = {
        word: {"updates": [{"old": "garden", "context": f"The garden and its {word}.", "tags": [word]}]}
        for word in WORDS
    }
    memory, garden, *others = start(":memory:", script, "Water the garden", *(f"I saw one {word}" for word in WORDS))
    assert set(WORDS) <= set(memory.get(garden).tags)
    for back in undone:
        steps = memory.history(garden)[1:]
        try:
            memory.undo(steps[-1 - back % len(steps)].id)
        except ConflictError:
            continue
    if edited:
        memory.update(garden, text="Weed the garden")
    for word in order:
        memory.delete(others[WORDS.index(word)])
        assert word not in exported(memory)
