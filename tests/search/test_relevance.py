"""Relevance, excerpts, near-duplicates, and the options that search and recall share."""

import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casenote import InputError, Memory
from casenote.bench.recall import calibration_error
from casenote.bench.relevance import measure_relevance, read_small_stores
from casenote.embedding.loading import load_embedder
from casenote.search.excerpts import Focus, window

FACTS = [
    "I repair lifts for a living",
    "We have a tortoise named Pascal",
    "My flat is in Trieste, near the harbour",
    "Walnuts give me a rash",
    "The choir rehearses on Monday evenings",
    "I put the tax papers in the blue folder",
]
ROUTINE = [f"Entry {number} records routine maintenance of pump {number}." for number in range(300)]


@pytest.fixture
def personal(memory):
    memory.add_many(FACTS)
    return memory


def texts(notes):
    return [note.text for note in notes]


def test_relevance_tells_an_answer_from_the_best_of_a_poor_lot(personal):
    answered, unanswered = personal.search("do I have a pet?"), personal.search("what is my blood type?")
    assert answered[0].relevance > 0.5 > 0.2 > unanswered[0].relevance
    assert [hit.relevance for hit in answered] == sorted((hit.relevance for hit in answered), reverse=True)
    assert [hit.note.text for hit in personal.search("do I have a pet?", min_relevance=0.5)] == [FACTS[1]]
    assert texts(personal.recall("do I have a pet?").notes) == [FACTS[1]]
    assert personal.recall("what is my blood type?").notes == ()
    assert len(personal.recall("what is my blood type?", min_relevance=0).notes) == 5


@pytest.mark.parametrize("options", [{"min_relevance": 1.5}, {"min_relevance": "high"}, {"scopes": []}, {"tag": "x"}])
def test_a_bad_option_is_named(memory, options):
    with pytest.raises(InputError, match=next(iter(options))):
        memory.recall("anything", **options)


def test_held_out_stores_keep_their_evidence_and_know_what_was_never_said():
    stores = [one for one in read_small_stores() if one.questions[0].subsets == ("personal test",)]
    with Memory(":memory:") as store:
        [report] = measure_relevance(store, stores[:4], lambda *_: None).values()
    assert report.kept >= 0.9 and report.silent >= 0.7 and report.calibration_error < 0.08


def test_calibration_error_is_the_gap_between_chance_and_outcome():
    assert calibration_error([(0.75, True)] * 3 + [(0.75, False)]) == 0
    assert calibration_error([(0.9, False), (0.1, True)]) == pytest.approx(0.9)


class Crowded:
    """As with the E5 models, even unrelated texts have a cosine near 0.8."""

    name, dim = "crowded", 385

    def embed(self, texts):
        return np.pad(load_embedder("default").embed(texts), ((0, 0), (0, 1)), constant_values=2)


def test_relevance_does_not_depend_on_a_custom_embedders_scale():
    with Memory(":memory:", embedder=Crowded()) as memory:
        memory.add_many(FACTS)
        assert texts(memory.recall("when is singing practice?").notes)[0] == FACTS[4]
        assert memory.recall("explain quantum tunnelling").notes == ()


@pytest.mark.parametrize("budget", [120, 400, 2000])
def test_the_prompt_shows_the_part_of_a_long_note_that_matched(memory, budget):
    memory.add(" ".join([*ROUTINE[:150], "The code for the side gate is 7731-B.", *ROUTINE[150:]]))
    [hit] = memory.search("what is the gate code?")
    assert "7731-B" in hit.excerpt and hit.excerpt in hit.note.text and len(hit.excerpt) < 1_500
    assert "side gate is 7731-B" in memory.recall("what is the gate code?", budget=budget).prompt


@settings(max_examples=200)
@given(st.text("ab 。é\n😀", max_size=80), st.lists(st.integers(0, 80), min_size=4, max_size=4), st.integers(0, 120))
def test_a_window_is_a_part_of_the_text_that_fits(text, offsets, most):
    start, best_start, best_end, end = sorted(min(offset, len(text)) for offset in offsets)
    shown = window(text, Focus(start, end, best_start, best_end), most)
    assert len(shown.encode()) <= most and shown.strip(".") in text


@pytest.mark.parametrize(
    ("older", "newer", "shown"),
    [
        ("The team meeting is on Tuesday at 10", "the team meeting is on Tuesday at 10!", 1),
        ("The team meeting is held in the library", "Our team meeting takes place in the library", 1),
        ("The team meeting is on Tuesday at 10", "The team meeting is on Tuesday at 11", 2),
        ("The team meeting room is on the left", "The team meeting room is on the right", 2),
        ("The team meeting is recorded", "The team meeting is not recorded", 2),
        ("In the team meeting, Ana thanked Bo", "In the team meeting, Bo thanked Ana", 2),
    ],
)
def test_a_recall_says_each_thing_once(older, newer, shown):
    with Memory(":memory:") as memory:
        memory.add_many([{"text": older, "time": "2026-01-01"}, {"text": newer, "time": "2026-01-02"}])
        recalled = texts(memory.recall("team meeting", min_relevance=0).notes)
        assert len(recalled) == shown and newer in recalled
        assert len(memory.search("team meeting")) == 2


def test_recall_takes_the_filters_of_search(memory):
    memory.add("The spare key is under the mat", tags=["home"])
    memory.add("The spare key is at reception", tags=["office"])
    assert texts(memory.recall("where is the spare key?", tags=["office"]).notes) == ["The spare key is at reception"]


def test_several_scopes_are_searched_as_one(personal):
    personal.scoped("team").add("Deploys are frozen in December", id="freeze")
    personal.scoped("other").add("Deploys are frozen in August")
    scopes = [personal.scope, "team"]
    hits = personal.search("when are deploys frozen?", 3, scopes=scopes)
    assert [hit.scope for hit in hits] == ["team", personal.scope, personal.scope]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert personal.search("do I have a pet?", 1, scopes=scopes)[0].note.text == FACTS[1]
    recall = personal.recall("when are deploys frozen?", scopes=scopes)
    assert [note.id for note in recall.notes] == ["freeze"] and "December" in recall.prompt
    assert personal.feedback(recall.id, 1, plan="Wait for January")


def test_text_that_is_not_english_is_noticed_once(db, caplog):
    with caplog.at_level(logging.WARNING):
        with Memory(db) as memory:
            memory.add_many([*FACTS, "We ate at La Maison des Crêpes in Los Angeles", "My teacher is called 王芳"])
            assert not caplog.records
            memory.add("Ich wohne seit drei Jahren in Leipzig und arbeite für die Stadt")
        with Memory(db) as memory:
            memory.add("我三年前搬到了成都")
    [notice] = caplog.messages
    assert "--embedder multilingual" in notice


@pytest.mark.parametrize("language", ["german", "chinese"])
def test_the_multilingual_embedder_finds_paraphrases(language):
    stores = [one for one in read_small_stores() if one.questions[0].subsets == (f"{language} test",)]
    with Memory(":memory:", embedder="multilingual") as store:
        [report] = measure_relevance(store, stores, lambda *_: None).values()
    assert report.first >= 0.8 and report.kept >= 0.8 and report.silent >= 0.4


@pytest.mark.parametrize("reply", [[], ["Ana is a lovely name for a sister."]])
def test_the_first_thing_said_is_recalled(reply):
    with Memory(":memory:") as memory:
        said = [("user", "My sister is named Ana"), *(("assistant", text) for text in reply)]
        memory.add_messages([{"role": role, "content": text} for role, text in said], thread="chat")
        assert texts(memory.recall("What is my sister called?").notes)[0] == "My sister is named Ana"


def test_a_scope_in_which_every_note_matches_is_recalled():
    with Memory(":memory:") as memory:
        memory.add_many([f"Refund the late order at desk {number}" for number in range(4)])
        assert len(memory.recall("refund the late order").notes) == 4


def test_a_recalled_request_comes_with_its_reply(personal):
    said = [("user", "Sort out my train to Vienna"), ("assistant", "Done: coach 7, seat 52, leaving Trieste at 06:40.")]
    personal.add_messages([{"role": role, "content": text} for role, text in said], thread="chat")
    assert "06:40" in personal.recall("When is the train to Vienna?").prompt
