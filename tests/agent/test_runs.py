from pathlib import Path

import pytest
from support.agents import answer, calls, plan

from casenote import Agent, ConflictError, Limits, Memory, NotFoundError
from casenote.testing import ScriptedModel

SECRET = "The vault's password is zanzibar-quokka"


def agent_for(memory, *replies, **options):
    return Agent(memory, model=ScriptedModel(replies or [plan("Think"), "4", answer("4")] * 3), **options)


def test_runs_are_stored_paged_scoped_and_exported(memory, tmp_path):
    agent = agent_for(memory)
    first, second = agent.ask("Two and two?"), agent.ask("One and three?")
    assert memory.runs() == [second, first]
    assert memory.runs(limit=1, offset=1) == [first]
    with pytest.raises(NotFoundError):
        memory.scoped("other").run(first.id)
    memory.export(tmp_path / "all.jsonl")
    with Memory(":memory:") as copy:
        copy.import_file(tmp_path / "all.jsonl")
        assert copy.runs() == [second, first]


def test_a_rating_makes_one_case_that_the_next_run_sees(memory):
    agent = agent_for(memory)
    run = agent.rate(agent.ask("What is two and two?").id, 1.0, lesson="Count")
    case = memory.get(run.case)
    assert (case.plan, case.lesson, case.run, run.reward) == (("Think",), "Count", run.id, 1.0)
    with pytest.raises(ConflictError):
        agent.rate(run.id, 0.0)
    assert agent.ask("What is two and three?").cases == (case.id,)


@pytest.mark.parametrize("memory_tokens", [0, 500], ids=["found by the tool", "recalled"])
def test_deleting_a_note_clears_traces_and_the_file(memory, db, memory_tokens):
    note = memory.add(SECRET)
    searching = [calls(("search_memory", {"query": "password"}))] * (not memory_tokens)
    replies = [plan("Find it"), *searching, SECRET, answer(SECRET)]
    run = agent_for(memory, *replies, limits=Limits(memory_tokens=memory_tokens)).ask("What is the vault's password?")
    assert "quokka" in repr(memory.run(run.id))
    memory.delete(note.id)
    stored = memory.run(run.id)
    assert stored.erased and "quokka" not in repr(stored)
    if "://" not in db:
        assert not any(b"quokka" in path.read_bytes() for path in Path(db).parent.glob("memory.db*"))


def test_a_note_deleted_during_a_run_is_not_stored_with_it(memory):
    note = memory.add(SECRET)
    agent = agent_for(memory, plan("Find it"), lambda _: memory.delete(note.id) or SECRET, answer(SECRET))
    assert "quokka" not in repr(memory.run(agent.ask("What is the vault's password?").id))


def test_deleting_a_case_deletes_its_run_and_clears_those_that_saw_it(memory):
    agent = agent_for(memory)
    case_id = agent.rate(agent.ask("What is two and two?").id, 1.0).case
    later = agent.ask("What is two and three?")
    memory.delete(case_id)
    assert memory.stats().runs == 1 and memory.run(later.id).erased
