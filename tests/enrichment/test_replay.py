"""Real replies of SmolLM2-1.7B, each under the note that it was asked about."""

import json
from pathlib import Path

from support.enriching import link, model_for

from casenote import Memory
from casenote.bench.changed_facts import CHANGES, NON_CHANGES
from casenote.bench.enrichment import measure_facts
from casenote.bench.recording import RecordedModel
from casenote.testing import ScriptedModel

REPLIES = json.loads(Path(__file__).with_name("smollm2_replies.json").read_text())


def test_a_weak_models_replies_find_changes_and_do_little_harm(db):
    model = RecordedModel(ScriptedModel(lambda messages: REPLIES[messages[-1].text.split('"')[1]]), None)
    with Memory(db, llm=model) as memory:
        result = measure_facts(memory, memory._context, model, lambda *_: None)
        notes = {note.text: note for note in memory.list()}
        assert memory.search("Where does Sam live?")[0].note.text != "I live in Paris."
    assert result.cost.valid_at_first_try == len(REPLIES)
    assert result.found >= 7 and len(result.wrong) <= 1
    assert notes.keys() == {text for pair in (*CHANGES, *NON_CHANGES) for text in pair}
    # It claimed that the shellfish allergy replaces the peanut allergy.
    assert "supersedes" in REPLIES["I am also allergic to shellfish."]
    assert [old for old, _ in NON_CHANGES if notes[old].superseded_by] == []


def test_a_models_link_displaces_no_better_hit_but_a_users_does(db):
    with Memory(db, llm=model_for({"unplugged": link("crashed", "causes", confidence=1)})) as memory:
        outage, cause = memory.add_many(["The staging server crashed in the demo", "Someone unplugged a cable"])
        memory.enrich(workers=1)
        runner_up = memory.add("The staging server runs Debian")

        def found():
            return {hit.note.id for hit in memory.search("staging server crashed in the demo", 2)}

        assert "causes" in [one.kind for one in memory.get(cause.id).links]
        assert found() == {outage.id, runner_up.id}
        memory.link(outage, cause, "caused by")
        assert found() == {outage.id, cause.id}
