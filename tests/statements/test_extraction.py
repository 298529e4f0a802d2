"""A model's facts. The model is scripted, so this tests the checks around it."""

from datetime import date

import pytest
from support.stores import everything_stored

from casenote import Memory
from casenote.notes.extraction import with_dates
from casenote.testing import ScriptedModel

TURNS = ("My sister is Marisol.", "She starts at Tesco next Friday.", "What is a quasar?")


def extracted(db, *facts):
    """A memory that has enriched TURNS, their notes, and the requests for facts."""

    def reply(messages):
        if "lasting facts" in messages[0].text:
            return {"facts": [{"turn": turn, "fact": fact} for turn, fact in facts]}
        return {"keywords": ["chat"], "context": "A chat.", "tags": ["chat"]}

    memory = Memory(db, llm=(model := ScriptedModel(reply)))
    notes = memory.add_messages([{"role": "user", "content": text} for text in TURNS], time="2025-03-04")
    memory.enrich()
    return memory, notes, [call for call in model.calls if "lasting facts" in call.prompt]


def test_turns_share_a_request_and_each_fact_cites_its_source(db):
    fact = "Marisol starts at Tesco on 2025-03-07."
    memory, notes, [request] = extracted(
        db, (1, fact), (2, "Marisol starts at Asda."), (3, "The user owns a telescope.")
    )
    with memory:
        assert len(request.prompt) - sum(map(len, TURNS)) < 1_000
        assert [memory.get(note.id).facts for note in notes] == [(), (fact,), ()]
        assert (fact, notes[1].id) in [(one.text, one.note) for one in memory.profile().facts]


@pytest.mark.parametrize("deleted", [0, 1])
def test_a_fact_goes_with_any_turn_that_it_drew_on(db, deleted):
    memory, notes, _ = extracted(db, (2, "Marisol starts at Tesco."))
    with memory:
        memory.delete(notes[deleted].id)
        assert "Marisol starts" not in memory.profile().prompt + str(everything_stored(db))


def test_a_fact_goes_when_its_turn_is_edited(db):
    memory, notes, _ = extracted(db, (2, "Marisol starts at Tesco."))
    with memory:
        assert memory.update(notes[1].id, text="Never mind.").facts == ()
        assert "Tesco" not in memory.profile().prompt


@pytest.mark.parametrize(
    ("said", "day"),
    [("next Tuesday", "03-11"), ("last Friday", "02-28"), ("Tomorrow", "03-05"), ("in two weeks", "03-18"),
     ("3 days ago", "03-01")],
)  # fmt: skip
def test_relative_days_become_dates(said, day):
    assert with_dates(f"It is {said}, for 3 days.", date(2025, 3, 4)) == f"It is on 2025-{day}, for 3 days."
