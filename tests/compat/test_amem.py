import re

import pytest
from support.enriching import PLAIN, link, model_for
from support.openai_server import OpenAIServer

from casenote import InputError
from casenote.compat.amem import AgenticMemorySystem, MemoryNote

GIVEN = {
    "id": "n1",
    "keywords": ["b", "a", "a"],
    "links": ["nobody", "nothing"],
    "retrieval_count": 7,
    "timestamp": "202503021500",
    "last_accessed": "202503031600",
    "context": "Mine",
    "evolution_history": ["once", {"then": 2}],
    "category": "Work",
    "tags": ["42"],
}


@pytest.fixture
def system():
    return AgenticMemorySystem(llm_model=model_for({}))


def test_whatever_is_passed_reads_back_after_reopening(db):
    AgenticMemorySystem(llm_model=model_for({}), db=db).add_note("42", **GIVEN)
    reopened = AgenticMemorySystem(db=db)
    assert reopened.read("n1") == MemoryNote("42", **GIVEN)
    assert reopened.memory.get("n1").time.year == 2025


def test_defaults_are_those_of_a_mem():
    system = AgenticMemorySystem()
    note = system.read(system.add_note("Tea", tags=None, links=None))
    assert (note.context, note.category, note.tags, note.links) == ("General", "Uncategorized", [], [])
    assert re.fullmatch(r"\d{12}", note.timestamp)
    assert system.read(system.add_note("Tea", "the other day")).timestamp == "the other day"
    assert len(system.memories) == 2


def test_instances_are_isolated(system, monkeypatch):
    monkeypatch.setenv("CASENOTE_SCOPE", "elsewhere")
    note_id = system.add_note("Tea")
    other = AgenticMemorySystem()
    assert (dict(other.memories), other.search("Tea"), other.find_related_memories("Tea")) == ({}, [], ("", []))
    assert list(system.memories) == [note_id]


def test_update_and_delete(system):
    first, second = system.add_note("Tea", category="Food"), system.add_note("Tax return")
    assert system.update(first, content="Coffee", tags=["hot"], links=[second], retrieval_count=3, colour="red")
    note = system.memories[first]
    assert (note.content, note.tags, note.links, note.category) == ("Coffee", ["hot"], [second], "Food")
    assert (note.context, note.retrieval_count) == ("Described.", 3)
    assert "Tax return" in system.find_related_memories_raw("Coffee", k=1)
    assert [row["is_neighbor"] for row in system.search_agentic("Coffee")] == [False, True]
    system.update(first, links=[])
    assert system.read(first).links == []
    assert system.delete(first) is True
    assert (system.read(first), system.delete(first), system.update(first, content="x")) == (None, False, False)
    assert system.read("") is system.read(None) is None


def test_search_shapes(system):
    system.add_note("Python is a language", tags=["code"])
    system.add_note("Pythons are snakes")
    rows = system.search("Python language", k=2)
    assert list(rows[0]) == ["id", "content", "context", "keywords", "score"]
    assert rows[0]["score"] > rows[1]["score"]
    (row,) = system.search_agentic("Python language", k=1)
    assert (row["tags"], row["category"], row["is_neighbor"]) == (["code"], "Uncategorized", False)
    text, places = system.find_related_memories("Python language", k=2)
    assert places == [0, 1]
    assert "memory content: Python is a language\t" in text.splitlines()[0]


def test_evolution_has_happened_when_add_note_returns():
    reply = link("Paris") | {"updates": [{"old": "Paris", "context": "A former home.", "tags": ["past"]}]}
    model = model_for({"Lisbon": reply})
    system = AgenticMemorySystem(llm_model=model)
    old, new = system.add_note("I live in Paris"), system.add_note("I moved to Lisbon")
    assert (system.read(old).context, system.read(new).links) == ("A former home.", [old])
    assert system.read(old).evolution_history[0]["cause"] == new
    assert system.process_memory(system.read(new)) == (True, system.read(new))
    assert len(model.calls) == 2
    evolved, note = system.process_memory(MemoryNote("Tea at five"))
    assert (evolved, note.context) == (False, "Described.")


def test_analyze_content_stores_nothing(system):
    assert system.analyze_content("Tea") == PLAIN
    assert AgenticMemorySystem().analyze_content("Tea") == {"keywords": [], "context": "General", "tags": []}
    assert not system.memories


def test_a_failing_model_loses_no_note_and_consolidation_catches_up(caplog):
    script = {"": ConnectionError("down")}
    system = AgenticMemorySystem(llm_model=model_for(script))
    note_id = system.add_note("Tea")
    assert "has not evolved" in caplog.text
    assert system.analyze_content("Tea")["context"] == "General"
    script.clear()
    system.consolidate_memories()
    assert system.read(note_id).keywords == ["kw"]


@pytest.mark.parametrize(("backend", "variable"), [("openai", "OPENAI_BASE_URL"), ("ollama", "OLLAMA_API_BASE")])
def test_backends(backend, variable, monkeypatch):
    with OpenAIServer([PLAIN]) as server:
        monkeypatch.setenv(variable, server.url)
        system = AgenticMemorySystem("all-MiniLM-L6-v2", backend, "small", 100, "key")
        assert system.read(system.add_note("Tea")).tags == ["tg"]


def test_bad_input_is_refused(system):
    with pytest.raises(ValueError, match="llm_backend"):
        AgenticMemorySystem(llm_backend="other")
    with pytest.raises(InputError, match="links"):
        system.add_note("Tea", links="n1")
    assert not system.memories
