"""What people tell in passing, while they ask for something else."""

import pytest

TURNS = {
    "name": "Hi, I'm Ingrid. Can you help me write a dbt model for daily orders?",
    "job": "What's 13% of 640? Fifteen years an electrician and I still can't do this in my head.",
    "children": "Shorten this memo please, I have to fetch my daughter from swimming soon.",
    "car": "Why would the wipers judder in light rain? It's a 2019 Octavia if that matters.",
    "home": "Is it too late to plant garlic? We're up in Inverness.",
    "boss": "Make this sound less cross, it's going to my manager Tobias.",
}


@pytest.fixture
def chat(memory):
    for text in TURNS.values():
        turns = [{"role": "user", "content": text}, {"role": "assistant", "content": "Here is what I suggest."}]
        memory.add_messages(turns, thread="chat")
    return memory


@pytest.mark.parametrize(
    ("request_text", "topic"),
    [
        ("what's my name", "name"),
        ("What do I do for a living?", "job"),
        ("Does the user have kids?", "children"),
        ("Get me a quote for winter tyres", "car"),
        ("Where do I live?", "home"),
    ],
)
def test_a_fact_told_in_passing_is_recalled_first(chat, request_text, topic):
    assert chat.recall(request_text).notes[0].text == TURNS[topic]


@pytest.mark.parametrize("question", ["Do I have a dog?", "Which bank am I with?", "what's my favourite film"])
def test_a_topic_that_never_came_up_recalls_nothing(chat, question):
    assert chat.recall(question).notes == ()


def test_the_topic_finds_a_turn_among_many_that_share_the_querys_words(chat):
    chat.add_many([f"Rename column {number} and give the new name in the changelog" for number in range(150)])
    hit = chat.search("what's my name", 1)[0]
    assert hit.note.text == TURNS["name"] and "topic asked about" in hit.why
