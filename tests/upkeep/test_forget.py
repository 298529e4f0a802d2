import json
from datetime import UTC, datetime

import pytest
from support.enriching import exported
from support.stores import everything_stored

from casenote import Memory, NotFoundError, Run, RunUsage, Step
from casenote.store import notes
from casenote.upkeep import forgetting

NOW = datetime.now(UTC)


def run_of(memory, task, answer):
    recall = memory.recall(task)
    shown, steps = tuple(note.id for note in recall.notes), (Step("answer", answer),)
    run = Run(recall.id, task, "answered", answer, None, ("look",), steps, shown, (), "m", "m", RunUsage(), NOW)
    memory.add_run(run)
    return run


def test_all_on_a_person_is_listed_and_then_erased_to_the_last_byte(memory, db):
    history = [{"role": "user", "content": "Priya is my manager"}, {"role": "assistant", "content": "Good luck there"}]
    gone = [memory.add_messages(history, thread="t")[0].id]
    gone += [memory.add(**fields).id for fields in (
        {"text": "The budget is late", "author": "Priya"},
        {"text": "Birthday in May", "metadata": {"who": ["priya"]}},
    )]  # fmt: skip
    edited, kept = memory.add("Priya waters the plants"), memory.add("Priyanka is my dentist")
    memory.update(edited.id, text="Someone waters the plants")
    memory.link(edited, kept, reason="Priya said so")
    case = memory.add_case("Plan the party", ["ask Priya"], 1, notes=gone[:1])
    other = memory.add_case("Who is my manager?", ["look it up"], 1, notes=gone[:1])
    asked = memory.recall("What does Priya like?")
    run = run_of(memory, "Who is my manager?", "It is Priya")
    memory.put_items("session", {"1": {"arguments": json.dumps({"to": "Priya"})}, "2": {"arguments": "{}"}})
    memory.scoped("other").add("Priyanka lives here")

    listed = memory.forget("Priya")
    assert [note.id for note in listed.notes] == gone
    assert [[item.id for item in items] for items in (listed.cases, listed.recalls, listed.runs)] == [
        [case.id], [asked.id], [run.id],
    ]  # fmt: skip
    assert (listed.applied, listed.traces > 0, memory.count()) == (False, True, 6)

    assert memory.forget("Priya", apply=True).applied
    memory.add_messages(history, thread="t")
    stored = everything_stored(db).lower().replace(b"priyanka", b"")
    assert [word for word in ("priya", case.id, *gone) if word.encode() in stored] == []
    assert [note.text for note in memory.list()] == [kept.text, "Someone waters the plants", "Good luck there"]
    assert (memory.get(other.id).stale, len(memory.get_items("session"))) == (True, 1)
    assert not memory.forget("Priya").notes


def test_items_are_listed_and_erased_whole_wherever_they_hold_the_name(memory, db):
    call = {"type": "function_call", "call_id": "c1", "arguments": json.dumps({"body": "Dear\nJosé"})}
    result = {"type": "function_call_output", "call_id": "c1", "output": "sent"}
    memory.put_items("session:a", {"1": call, "2": result, "3": {**result, "call_id": "c2"}, "4": {"José": 5}})
    memory.put_items("session:José", {"1": "hello"})
    summary = memory.add("A contact")
    memory.put_items("contacts", {"a": {"name": "José"}}, notes={"a": summary.id})
    named = [memory.add("A phone number", metadata={"José": 5}).id, memory.add("A file", id="people/José").id]

    listed = memory.forget("José")
    assert [note.id for note in listed.notes] == [summary.id, *named]
    ids = {(one.collection, one.key): one.id for one in listed.items}
    assert ids.keys() == {("session:José", "1"), ("session:a", "1"), ("session:a", "2"), ("session:a", "4")}

    memory.forget("José", apply=True, only=[ids["session:a", "1"]])
    assert [one.key for one in memory.get_items("session:a")] == ["3", "4"] and memory.count() == 3
    memory.forget("José", apply=True)
    assert [one.key for one in memory.get_items("session:a")] == ["3"] and memory.count() == 0
    assert [word for word in ("José", "u00e9") if word.encode() in everything_stored(db)] == []


def test_a_description_takes_its_paraphrases_and_only_offers_what_is_near(memory):
    texts = ["My old employer, Initech, paid late", "Initech had a bad canteen", "I left my last company in 2021"]
    memory.add_many([*texts, "I like green tea"])
    current = memory.add("My current employer is Globex")
    asked = memory.recall("Where did I work before?")
    listed = memory.forget("my old employer")
    assert [note.text for note in listed.notes] == texts
    assert ([note.id for note in listed.related], [one.id for one in listed.recalls]) == ([current.id], [asked.id])

    with pytest.raises(NotFoundError, match="nope"):
        memory.forget("my old employer", apply=True, only=["nope"])
    memory.forget("my old employer", apply=True, only=[listed.notes[0].id, current.id])
    assert [note.text for note in memory.list()] == ["I like green tea", *texts[:0:-1]]


@pytest.mark.parametrize("thread", ["t", None])
def test_turns_that_go_on_without_the_name_are_offered(memory, thread):
    chat = [
        ("user", "She was here before that"),
        ("user", "Priya is my manager"),
        ("assistant", "+ How is that going?"),
        ("user", "+ She was diagnosed with epilepsy"),
        ("assistant", "+ Seizures can be frightening"),
        ("user", "What is a good pasta sauce?"),
        ("assistant", "Try pesto, it is quick"),
        ("user", "+ Anyway, her husband left too"),
        ("user", "Tom is my brother. He fixes bikes"),
        ("user", "He lives in Leeds"),
    ]
    memory.add_messages([{"role": role, "content": text.lstrip("+ ")} for role, text in chat], thread=thread)
    memory.add("She plays the cello", role="user", thread="another")
    wanted = [text[2:] for _, text in chat if text[0] == "+"]
    listed = memory.forget("Priya")
    assert [note.text for note in listed.related] == wanted
    memory.forget("Priya", apply=True, only=[note.id for note in (*listed.notes, *listed.related)])
    assert memory.count() == 6


@pytest.mark.one_database
@pytest.mark.parametrize("per_read", [1, 2, 3])
def test_follow_ups_are_found_across_reads_and_the_turns_between_are_not_read(memory, monkeypatch, per_read):
    on_her = ["Priya is my manager", "Rain again", "Tea at five", "Bus 4 is late", "She rows", "Her boat is red"]
    texts = [*on_her, *(f"Parcel {number}" for number in range(40)), "Priya rang", "She is ill"]
    memory.add_many({"text": text, "thread": "t"} for text in texts)
    read, beside = [], notes.beside
    monkeypatch.setattr(forgetting, "_TURNS_PER_MENTION", per_read)
    monkeypatch.setattr(notes, "beside", lambda *given: read.extend(page := beside(*given)) or page)
    assert [note.text for note in memory.forget("Priya").related] == ["She rows", "Her boat is red", "She is ill"]
    assert len(read) < 20


def test_a_deleted_id_leaves_the_log_the_runs_and_the_cases(memory):
    note = memory.add("The locker code is 4471")
    run = run_of(memory, "What is the locker code?", "4471")
    case = memory.get(memory.rate(run.id, 1).case)
    assert run.notes == case.notes == (note.id,)
    memory.delete(note.id)
    assert note.id not in exported(memory)
    assert memory.get(case.id).stale


@pytest.mark.one_database
def test_the_command(cli, db):
    with Memory(db) as memory:
        memory.add_many(["Priya is my manager", "Tea at five"])
        memory.put_items("calls", {"a": {"to": "Priya"}})
        assert all(map(cli("forget", "Priya").stdout.count, ["Priya is my manager", 'calls: {"to": "Priya"}']))
        assert memory.count() == 2
        assert json.loads(cli("forget", "Priya", "--apply", "--json").stdout)["applied"]
        assert memory.count() == 1
