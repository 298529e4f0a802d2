import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.enriching import exported

from casenote import Memory, NotFoundError
from casenote.testing import ScriptedModel
from casenote.times import now
from casenote.upkeep import retiring
from casenote.upkeep.wording import gist

TWINS = ["My favourite colour is blue.", "my favorite color is blue"]
WORDS = ["take", "the", "pill", "is", "at", "on", "noon", "Ana", "really"]
CLUSTER = ["Tomato plants need daily water", "Tomato plants need full sun", "Tomato plants need xylem support"]


def proposed(*items):
    with Memory(":memory:") as memory:
        memory.add_many(items)
        return [step.kind for step in memory.tidy()]


@pytest.mark.parametrize(
    "pair",
    [
        TWINS,
        ("My favourite colour is blue", "Blue is my favourite colour!"),
        ("The meeting is on Monday at 3pm.", "The meeting is at 3pm on Monday"),
        ("I don't eat meat", "I do not eat meat."),
        ("Alice really likes green tea", "Alice likes green tea"),
    ],
)
def test_rewordings_are_merged(pair):
    assert proposed(*pair) == ["merge"]


@pytest.mark.parametrize(
    "pair",
    [
        ("Take 5 mg", "Take 50 mg"),
        ("Take 5 mg", "Take 5 g"),
        ("Take .5 mg", "Take 5 mg"),
        ("The limit is 5 MB", "The limit is 5 Mb"),
        ("It is -5 degrees", "It is 5 degrees"),
        ("Ana is allergic to nuts", "Ana is not allergic to nuts"),
        ("Ana can eat nuts", "Ana can't eat nuts"),
        ("Ana owes Ben money", "Ben owes Ana money"),
        ("Fly from Oslo to Rome", "Fly from Rome to Oslo"),
        ("Take it before meals", "Take it after meals"),
        ("Ana needs vitamin A", "Ana needs vitamin D"),
        ("Ana knows C++", "Ana knows C"),
        ("The door is locked", "Is the door locked?"),
        ({"text": "I like tea", "author": "Ana"}, {"text": "I like tea", "author": "Ben"}),
        ({"text": "I took my pill", "time": "2026-01-01"}, {"text": "I took my pill", "time": "2026-01-02"}),
        ({"text": "Likes tea", "metadata": {"user": 1}}, {"text": "Likes tea", "metadata": {"user": 2}}),
    ],
)
def test_different_statements_are_never_merged(pair):
    assert proposed(*pair) == []


@given(st.lists(st.sampled_from(WORDS), min_size=1), st.data())
def test_a_number_or_a_negation_always_tells_texts_apart(words, data):
    place = data.draw(st.integers(0, len(words)))
    texts = [" ".join([*words[:place], extra, *words[place:]]) for extra in ("", "not", "never", "5", "50", "5.0")]
    assert len(set(map(gist, texts))) == len(texts)


def twins(memory):
    old = memory.add(TWINS[0], tags=["taste"], metadata={"ticket": "quokka"})
    new = memory.add(TWINS[1], tags=["me"], metadata={"b": 2})
    paint = memory.add("Buy paint")
    memory.link(paint, old, "supports", "for the wall")
    return memory.get(old.id), memory.get(new.id), paint


def test_a_merge_loses_nothing_and_is_undone_in_one_step(memory):
    old, new, paint = twins(memory)
    (listed,) = memory.tidy()
    assert memory.count() == 3
    (made,) = memory.tidy(apply=True)
    assert (made.id, made.keep, made.ids) == (listed.id, new.id, (old.id,))
    kept = memory.get(new.id)
    assert (set(kept.tags), kept.metadata) == ({"me", "taste"}, {"ticket": "quokka", "b": 2})
    assert [(link.target, link.reason) for link in kept.links if link.kind == "supports"] == [
        (paint.id, "for the wall")
    ]
    assert memory.get(old.id).retired
    memory.undo(made.revision_id)
    assert (memory.get(old.id), memory.get(new.id)) == (old, new)
    assert memory.tidy() == []


def test_deleting_a_merged_note_takes_back_what_it_gave(memory):
    old, new, _ = twins(memory)
    memory.tidy(apply=True)
    memory.update(new.id, metadata={**memory.get(new.id).metadata, "c": 3})
    memory.delete(old.id)
    assert memory.get(new.id).metadata == {"b": 2, "c": 3}
    assert "quokka" not in exported(memory)


def test_deleting_the_kept_note_brings_the_other_back(memory):
    old, new, _ = twins(memory)
    memory.tidy(apply=True)
    memory.delete(new.id)
    assert not memory.get(old.id).retired
    assert new.id not in exported(memory)


def test_single_proposals_are_accepted_or_rejected_for_good(memory, db):
    memory.add_many([*TWINS, {"text": "Milk", "expires": "2020-01-01"}, {"text": "Eggs", "expires": "2020-01-01"}])
    merge, milk, eggs = memory.tidy()
    assert memory.tidy(reject=[merge.id]) == [milk, eggs]
    assert [step.id for step in memory.tidy(apply=True, only=[milk.id])] == [milk.id]
    assert Memory(db).tidy() == [eggs]
    assert memory.scoped("other").tidy() == []
    with pytest.raises(NotFoundError, match="no proposal"):
        memory.tidy(apply=True, only=[milk.id])


def test_expired_and_unused_notes_leave_search_and_stay_stored(memory, monkeypatch):
    expired = memory.add("The voucher is valid", expires="2020-01-01")
    memory.add("The lease runs on", expires="2999-01-01", time="1999-01-01")
    (step,) = memory.tidy(apply=True)
    assert expired.id not in [hit.note.id for hit in memory.search("voucher")]
    assert [note.id for note in memory.list(retired=True)] == [expired.id]
    memory.undo(step.revision_id)
    assert not memory.get(expired.id).retired
    idle, served = memory.add_many(["Idle", "Served"])
    year_on = now() + timedelta(days=365)
    monkeypatch.setattr(retiring, "now", lambda: year_on)
    memory.search("Served", 1)
    unused = {step.ids[0] for step in memory.tidy()}
    assert idle.id in unused
    assert served.id not in unused


def summarized(db, reply):
    model = ScriptedModel([reply])
    memory = Memory(db, llm=model)
    ids = [note.id for note in memory.add_many(CLUSTER)]
    assert ([step.kind for step in memory.tidy()], model.calls) == (["summarize"], [])
    return memory, ids, memory.tidy(apply=True)[0]


def test_a_summary_cites_its_sources_and_can_be_undone(db):
    memory, ids, step = summarized(db, {"summary": "Tomatoes need water, sun and support."})
    summary = memory.get(step.keep)
    assert {link.target for link in summary.links if link.kind == "summarizes"} == set(ids)
    assert (summary.metadata["sources"], memory.count(), memory.tidy()) == (ids, 4, [])
    memory.undo(step.revision_id)
    assert (memory.count(), memory.tidy()) == (3, [])


@pytest.mark.parametrize("undone", [False, True])
def test_deleting_a_source_deletes_the_summary(db, undone):
    memory, ids, step = summarized(db, {"summary": "Tomatoes need water, sun and xylem support."})
    if undone:
        memory.undo(step.revision_id)
    memory.delete(ids[2])
    assert "xylem" not in exported(memory)
    assert memory.count() == 2


@pytest.mark.parametrize(
    "reply", [{"summary": "Tomatoes need 9 litres."}, {"summary": "Sorry."}, ConnectionError("down")]
)
def test_a_failed_summary_is_reported_and_stores_nothing(db, reply):
    memory, _, step = summarized(db, reply)
    assert step.error
    assert (step.revision_id, memory.count()) == (None, 3)


def test_the_case_bank_is_compressed(memory):
    for task in ("Refund a duplicate charge", "Refund the duplicate charge"):
        memory.add_case(task, ["find both charges", "refund the later"], 1.0)
    (step,) = memory.tidy(apply=True)
    assert (step.kind, len(memory.cases())) == ("compress", 1)
    memory.undo(step.revision_id)
    assert memory.tidy(reject=[step.id]) == memory.tidy() == []


def test_the_command(cli, memory):
    memory.add_many(TWINS)
    assert TWINS[0] in cli("tidy").stdout
    (step,) = json.loads(cli("tidy", "--apply", "--json").stdout)
    assert (step["kind"], memory.count()) == ("merge", 1)
