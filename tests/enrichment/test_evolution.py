import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.enriching import link, model_for

from casenote import Memory
from casenote.bench.changed_facts import CHANGES


def enriched(db, script, *items):
    memory = Memory(db, llm=model_for(script))
    notes = memory.add_many(items)
    assert memory.enrich(workers=1).enriched == len(items)
    return memory, *(memory.get(note.id) for note in notes)


def test_a_description_is_kept_apart_from_what_the_caller_gave(db):
    reply = {"keywords": ["espresso"], "context": "A coffee habit.", "tags": ["drinks"]}
    memory, note = enriched(db, {"cup": reply}, {"text": "One small cup at nine", "tags": ["mine"]})
    assert (note.text, note.tags, note.derived.tags) == ("One small cup at nine", ("mine",), ("drinks",))
    assert (note.keywords, note.context) == (("espresso",), "A coffee habit.")
    step = memory.history(note.id)[-1]
    assert (step.action, step.actor) == ("enrich", "scripted")
    memory.undo(step.id)
    assert memory.enrich().calls == 0
    assert memory.get(note.id).keywords == ()


def test_updating_a_neighbour_changes_what_search_finds_and_can_be_undone(db):
    update = {"updates": [{"old": "shed", "context": "The shed holds the zymurgy kit.", "tags": ["brewing"]}]}
    memory, old, _, new = enriched(
        db, {"hobby": update}, "The key to the shed is under the pot", "Zoology exam on Friday", "My hobby needs room"
    )
    assert old.text == "The key to the shed is under the pot"
    assert memory.search("zymurgy", 1)[0].note.id == old.id
    assert [note.id for note in memory.list(tags=["brewing"])] == [old.id]
    step = memory.history(old.id)[-1]
    assert (step.action, step.actor, step.cause) == ("evolve", "scripted", new.id)
    memory.undo(step.id)
    assert memory.get(old.id).context == "Described."


def test_a_link_has_its_kind_reason_and_confidence(db):
    _, old, new = enriched(db, {"sold": link("job", "causes", "money", 70)}, "I lost my job", "I sold the car")
    (made,) = [each for each in new.links if each.kind == "causes"]
    assert (made.target, made.reason, made.strength) == (old.id, "money", 0.7)


@pytest.mark.parametrize("number", [0, -1, 2, 99])
def test_a_number_that_was_not_shown_changes_nothing(db, number):
    reply = link(number) | {"updates": [{"old": number, "context": "Paris is over.", "tags": ["x"]}]}
    memory, old, new = enriched(db, {"Lisbon": reply}, "I live in Paris", "I moved to Lisbon")
    assert [step.action for note in (old, new) for step in memory.history(note.id)] == ["add", "enrich"] * 2


def test_a_description_of_the_wrong_note_is_dropped(db):
    reply = {"keywords": ["hiking", "puppy"], "context": "Loves hiking in the hills."}
    _, _, new = enriched(db, {"puppy": reply}, "I love hiking in the hills", "We got a puppy")
    assert (new.keywords, new.context) == (("puppy",), None)


def test_a_superseded_fact_is_outdated_but_found_as_of_its_time(db):
    facts = {"text": "I live in Paris", "time": "2025-01-01"}, {"text": "I moved to Lisbon", "time": "2026-01-01"}
    memory, old, new = enriched(db, {"Lisbon": link("Paris")}, *facts)
    assert [(hit.note.id, hit.outdated) for hit in memory.search("where do I live?")] == [
        (new.id, False),
        (old.id, True),
    ]
    assert [hit.note.id for hit in memory.search("where do I live?", as_of="2025-06-01")] == [old.id]
    memory.undo(memory.history(new.id)[-1].id)
    assert memory.get(old.id).superseded_by is None


def test_time_decides_which_fact_is_outdated(db):
    facts = {"text": "I live in Lisbon", "time": "2026-01-01"}, {"text": "I live in Paris", "time": "2020-01-01"}
    _, current, backdated = enriched(db, {"Paris": link("Lisbon")}, *facts)
    assert (current.superseded_by, backdated.superseded_by) == (None, current.id)


def test_no_cycle_is_made(db):
    memory = Memory(db, llm=model_for({"Lisbon": link("Paris")}))
    old, new = memory.add_many(["I live in Paris", "I moved to Lisbon"])
    memory.link(old, new, "supersedes")
    memory.enrich()
    assert memory.get(old.id).superseded_by is None


def is_superseded(old, new, authors=("Ana", "Ana"), confidence=0.9):
    items = [{"text": text, "author": author} for text, author in zip((old, new), authors, strict=True)]
    return enriched(":memory:", {"": link(1, confidence=confidence)}, *items)[1].superseded_by is not None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *CHANGES,
        ("Alice lives in Paris.", "Alice moved to Lisbon."),
        ("I live in Paris.", "Ana lives in Lisbon."),
        ("My favourite colour is blue.", "My favourite colour is green."),
        ("I like coffee.", "I don't like coffee."),
        ("I work at Acme.", "Big news! I joined Globex. How are you?"),
        ("Bob works at Acme.", "Bob works at Globex."),
        ("My address is 12 Oak Street.", "My new address is 4 Elm Road."),
        ("The wifi password is tulip42.", "The wifi password is maple77."),
        ("I live in Paris.", "I moved to Lisbon, so I plan to learn Portuguese."),
        ("I live in Paris.", "I used to live in Paris but now live in Lisbon."),
        ("Ich wohne in Paris.", "Ich wohne jetzt in Lissabon."),
    ],
)
def test_plain_changes_pass_the_guard(old, new):
    assert is_superseded(old, new)


@pytest.mark.parametrize(
    "new",
    [
        "Paris has lovely bakeries.",
        "I walked around Paris all day.",
        "I visited Lisbon last week.",
        "Have I moved to Lisbon?",
        "I might move to Lisbon.",
        "I am thinking about a new flat in Lisbon.",
        "I still live in Paris now.",
        "I live in Paris!",
        "Bob moved to Lisbon.",
        "My sister moved to Lisbon.",
        "The bakery in Paris closed.",
        "I also live in Lisbon.",
        "I switched to oat milk.",
        "Got a new bike - I love riding it around Paris.",
    ],
)
def test_a_mention_a_question_or_another_subject_retires_nothing(new):
    assert not is_superseded("I live in Paris.", new)


def test_another_speaker_or_a_doubtful_model_retires_nothing():
    assert not is_superseded("I live in Paris.", "I moved to Lisbon.", authors=("Ana", "Ben"))
    assert not is_superseded("I live in Paris.", "I moved to Lisbon.", confidence=0.2)


def test_the_model_sees_the_nearest_five_of_this_scope_and_only_their_own_text(db):
    model = model_for({})
    memory = Memory(db, llm=model)
    memory.scoped("other").add("Tomato secrets of another scope")
    memory.add_many([*(f"Tomato tip {n}" for n in range(5)), "The tax form is due", "Tomato harvest"])
    memory.enrich(workers=1)
    prompt = model.calls[-1].prompt
    assert len(model.calls) == 7
    assert prompt.count("Tomato tip") == 5
    assert not any(word in prompt for word in ("tax form", "secrets", "Described"))


class Flat:
    name, dim = "flat", 2

    def embed(self, texts):
        return np.tile([1.0, 0.0], (len(texts), 1))


@settings(max_examples=12)
@given(st.text(st.sampled_from('ab "\\\n\x07é語'), min_size=1, max_size=8).filter(str.strip))
def test_the_prompt_has_a_budget_whatever_the_notes_hold(piece):
    model = model_for({})
    memory = Memory(":memory:", llm=model, embedder=Flat())
    memory.add_many([{"text": f"{n} {piece * 700}"[:1500], "author": piece * 60} for n in range(6)])
    memory.enrich()
    assert max(len(call.prompt) for call in model.calls) < 2_500


def test_an_edit_takes_back_what_the_model_said_and_can_be_undone_later(db):
    script = {"Lisbon": link("Paris") | {"keywords": ["Lisbon"]}}
    memory, old, new = enriched(db, script, "I live in Paris", "I moved to Lisbon")
    assert memory.update(new.id, text="I like cats").keywords == ()
    edit = memory.history(new.id)[-1]
    assert memory.get(old.id).superseded_by is None
    assert memory.enrich().enriched == 1
    memory.undo(edit.id)
    memory.enrich()
    assert memory.get(old.id).superseded_by == new.id


def test_rewriting_an_outdated_note_frees_it_of_the_models_links_only(db):
    memory, old, new = enriched(db, {"Lisbon": link("Paris")}, "I live in Paris", "I moved to Lisbon")
    memory.link(new, old, "supports")
    assert [each.kind for each in memory.update(old.id, text="I like cats").links] == ["supports"]
