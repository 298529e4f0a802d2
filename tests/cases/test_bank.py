from pathlib import Path

import pytest

from casenote import ConflictError, InputError, Memory, NotFoundError
from casenote.upkeep import compression

TASK = "Refund a duplicate charge"
PLAN = ["find both charges", "refund the later"]


def test_a_case_keeps_its_fields_and_its_scope(memory):
    case = memory.add_case(TASK, PLAN, 0.75, lesson="check the dates", run="r1", reason="matched")
    assert (case.task, case.plan, case.reward, case.run) == (TASK, tuple(PLAN), 0.75, "r1")
    assert memory.get(case.id) == case
    other = memory.scoped("bob")
    assert other.cases() == []
    assert other.recall(TASK).imitate == ()
    with pytest.raises(NotFoundError):
        other.delete(case.id)


def test_repeats_pool_their_outcomes(memory):
    first = memory.add_case(TASK, PLAN, 0)
    memory.add_case(f" {TASK.lower()} ", PLAN, 0)
    assert memory.recall(TASK).avoid[0].id == first.id
    last = memory.add_case(TASK, PLAN, 1)
    assert (last.id, last.outcomes, last.reward) == (first.id, 3, pytest.approx(1 / 3))
    assert memory.recall(TASK).imitate == (last,)
    assert memory.cases() == [last]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("", PLAN, 1), "task"),
        ((TASK, 7, 1), "plan"),
        ((TASK, [1], 1), "step"),
        ((TASK, "x" * 100_001, 1), "limit"),
        ((TASK, PLAN, 1.5), "reward"),
        ((TASK, PLAN, float("nan")), "reward"),
    ],
)
def test_bad_input_is_named(memory, arguments, named):
    with pytest.raises(InputError, match=named):
        memory.add_case(*arguments)
    assert memory.cases() == []


def test_an_edit_is_indexed_and_can_be_undone(memory):
    case = memory.add_case(TASK, PLAN, 1)
    memory.update(case.id, task="Water the tomato plants", reward=0)
    assert memory.recall(TASK).prompt == ""
    assert memory.recall("Watering tomatoes").avoid[0].id == case.id
    added, edited = memory.history(case.id)
    assert added.changes["task"] == (None, TASK)
    memory.undo(edited.id)
    assert memory.recall(TASK).imitate == (case,)
    with pytest.raises(ConflictError):
        memory.undo(edited.id)


@pytest.mark.parametrize("change", ["correct", "supersede", "delete"])
def test_a_case_goes_stale_with_its_note(memory, change):
    note = memory.add("To refund a duplicate charge, use the Stripe dashboard")
    recall = memory.recall(TASK)
    case = memory.feedback(recall.id, 1, PLAN)
    memory.update(note.id, tags=["billing"])
    assert case.notes == (note.id,)
    assert not memory.get(case.id).stale
    if change == "correct":
        memory.update(note.id, text="Refunds now go through Adyen")
    elif change == "supersede":
        memory.link(memory.add("Refunds now go through Adyen"), note, "supersedes")
    else:
        memory.delete(note.id)
    assert memory.get(case.id).stale
    assert "(stale" in memory.recall(TASK).prompt


def test_deleting_leaves_no_text_in_the_file(tmp_path):
    task, path = "Wire money to Quillfeather Holdings", tmp_path / "store.db"
    rows = tmp_path / "rows.jsonl"
    rows.write_text(f'{{"query":"Pay","case":"{task}","plan":"Zanzibarite","case_label":"positive","truth_label":1}}')
    with Memory(path) as memory:
        note = memory.add("Wire money only with the passphrase Marmalodon")
        memory.import_file(rows)
        recall = memory.recall(task)
        assert recall.notes
        case = memory.feedback(recall.id, 1, "Zanzibarite", "ask Obsidiana")
        memory.add_case(task.upper(), "Zanzibarite", 0)
        waiting = memory.recall(task)
        memory.update(case.id, task="Something else", plan="another", lesson=None)
        memory.delete(case.id)
        memory.delete(note.id)
        stored = b"".join(file.read_bytes() for file in Path(tmp_path).glob("store.db*")).lower()
        assert [word for word in (b"quillfeather", b"zanzibarite", b"obsidiana", b"marmalodon") if word in stored] == []
        with pytest.raises(ConflictError, match="erased"):
            memory.feedback(waiting.id, 1, "a plan")
        assert memory.feedback(waiting.id, 1) is None
        assert memory.impact().curve[-1].outcomes == 2


def test_compression_merges_rewordings_and_can_be_undone(memory):
    keep = memory.add_case(TASK, PLAN, 1, lesson="check the dates")
    twin = memory.add_case("Refund the duplicate charge.", PLAN, 1)
    [(keep_id, others, _)] = compression.propose(memory._context)
    assert (keep_id, others) == (keep.id, (twin.id,))
    revision = compression.apply(memory._context, keep_id, others)
    assert [(case.id, case.outcomes) for case in memory.recall(TASK).imitate] == [(keep.id, 2)]
    with pytest.raises(ConflictError):
        compression.apply(memory._context, keep_id, others)
    memory.undo(revision)
    assert set(memory.cases()) == {keep, twin}

    compression.apply(memory._context, keep_id, others)
    assert memory.add_case(twin.task, PLAN, 1).id == keep.id
    memory.delete(keep.id)
    with pytest.raises(NotFoundError):
        memory.get(twin.id)


@pytest.mark.parametrize(
    "tasks",
    [
        ("Refund order 1041", "Refund order 1042"),
        ("Do refund the charge", "Do not refund the charge"),
        ("Refund it if they paid", "Refund it if they haven't paid"),
        ("Turn the alerts on", "Turn the alerts off"),
        ("Fly from Paris to Rome", "Fly from Rome to Paris"),
        ("Compute x+y", "Compute x-y"),
    ],
)
def test_compression_keeps_different_tasks_apart(memory, tasks):
    for task in tasks:
        memory.add_case(task, PLAN, 1)
    assert compression.propose(memory._context) == []
