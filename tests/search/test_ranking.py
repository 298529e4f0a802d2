"""Each signal decides a case that the others leave open."""

from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

FILLER = [
    "The printer on the third floor is out of toner",
    "Remember to water the ferns on the balcony",
    "Quarterly numbers are due before the board meets",
    "The bakery round the corner sells rye bread",
    "Our bikes need new brake pads",
    "The museum is closed for repairs",
]


@pytest.fixture
def memory(memory):
    memory.add_many(FILLER)
    return memory


def first(memory, query, **options):
    return memory.search(query, 3, **options)[0]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("I work as a nurse at the city hospital", "what is my job?"),
        ("My dog is called Biscuit", "which pet do I have"),
        ("We bought a flat in Porto", "did they buy an apartment"),
        ("The rehearsal is cancelled", "rehersal canceled"),
    ],
)
def test_a_note_is_found_in_other_words(memory, text, query):
    note = memory.add(text)
    assert first(memory, query).note.id == note.id


@pytest.mark.parametrize(("name", "wanted"), [("Katherine", "k"), ("Kath", "k"), ("Katherin", "k"), ("Tomas", "t")])
def test_the_author_that_a_query_names_comes_first(memory, name, wanted):
    memory.add("I play the cello", id="k", author="Katherine Diaz")
    memory.add("I play the oboe", id="t", author="Tomás")
    hit = first(memory, f"What does {name} play?")
    assert hit.note.id == wanted
    assert "person named" in hit.why


def test_a_note_about_a_person_beats_one_addressed_to_them(memory):
    memory.add("Good morning", author="Ines")
    memory.add("Thanks, Ines! I live in Oslo", author="Piet")
    about = memory.add("Ines lives in Bergen", author="Piet")
    assert first(memory, "Where does Ines live?").note.id == about.id


def test_an_answer_is_found_through_the_question_before_it(memory):
    chat = {"thread": "chat", "time": "2024-03-01"}
    memory.add("What did you name your new kitten?", author="Piet", **chat)
    answer = memory.add("Marzipan!", author="Ines", **chat)
    memory.add("Nougat!", author="Ines", thread="other", time="2024-03-01")
    hits = memory.search("What is the name of Ines's kitten?", 2)
    [hit] = [hit for hit in hits if hit.note.id == answer.id]
    assert "thread" in hit.why


@pytest.mark.parametrize(
    "date",
    [
        "on 29.12.2023",
        "on 2023-12-29",
        "on 12/29/2023",
        "on 29 December 2023",
        "on Dec 29th",
        "in December 2023",
        "in 2023",
    ],
)
def test_a_date_in_the_query_picks_among_like_notes(memory, date):
    days = [datetime(2024, 2, 1) + timedelta(days=3 * step) for step in range(80)]
    memory.add_many([{"text": "Went for a swim", "time": day} for day in days[:40]])
    wanted = memory.add("Went for a swim", time="2023-12-29")
    memory.add_many([{"text": "Went for a swim", "time": day} for day in days[40:]])
    hit = first(memory, f"did I swim {date}?")
    assert hit.note.id == wanted.id
    assert "date" in hit.why


def test_yesterday_counts_from_today(memory):
    memory.add("Had lentil soup for lunch", time=datetime.now(UTC) - timedelta(days=40))
    wanted = memory.add("Had a sandwich", time=datetime.now(UTC) - timedelta(days=1))
    assert first(memory, "what was lunch yesterday?").note.id == wanted.id


def test_identifiers_match_exactly_among_look_alikes(memory):
    memory.add_many([{"id": str(code), "text": f"The upload failed with ERR_{code}"} for code in range(3950, 4100)])
    for query in ("ERR_4012", "why do I get err_4012 on upload?", "4012"):
        assert first(memory, query).note.id == "4012"


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("cafe creme", 0),
        ("CAFÉ", 0),
        ("Lodz", 1),
        ("北京", 2),
        ("熊猫在哪里", 3),
        ("ラーメン", 4),
        ("京都", 5),
        ("서울", 6),
    ],
)
def test_words_in_any_script_are_found(memory, query, wanted):
    texts = [
        "Un café crème, s'il vous plaît",
        "Jutro jadę do Łódź",
        "我下个月要去北京出差",
        "成都动物园里有很多熊猫",
        "昨日は東京でラーメンを食べました",
        "週末に京都のお寺を訪ねました",
        "저는 서울에서 살아요",
    ]
    notes = memory.add_many(texts)
    assert first(memory, query).note.id == notes[wanted].id


def test_a_long_note_is_found_by_any_part_and_leaves_room_for_others(memory):
    body = [f"Entry {number} records routine maintenance of pump {number}." for number in range(900)]
    body[400] = "The violinist forgot her bow on the ferry."
    note = memory.add(" ".join([*body, "Finally, the spare key is under the blue flowerpot."]))
    assert first(memory, "where is the spare key?").note.id == note.id
    assert first(memory, "musician lost something on a boat").note.id == note.id
    assert len({hit.note.id for hit in memory.search("routine maintenance of pumps", 5)}) == 5


def test_tags_keywords_and_context_are_searchable(memory):
    note = memory.add("Bring the blue one", tags=["zanzibar"], keywords=["snorkel"], context="Packing for a dive trip")
    for query in ("zanzibar", "snorkel", "what to pack for diving"):
        assert first(memory, query).note.id == note.id


def test_hits_come_best_first_each_with_a_reason(memory):
    hits = memory.search("rye bread", 4)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert "matches rye, bread" in hits[0].why
    assert all(hit.why for hit in hits)


@pytest.mark.one_database
@pytest.mark.parametrize(
    "wording", ["Version {}.{}.{} was released", "Shipped v{}.{}.{}", "The host at 10.{}.{}.{}:8080 was rebooted"]
)
def test_dotted_identifiers_match_exactly_among_look_alikes(memory, wording):
    numbers = list(product((1, 2, 3), repeat=3))
    memory.add_many([{"id": str(own), "text": wording.format(*own)} for own in numbers])
    for own in numbers:
        name = ("10.{}.{}.{}" if "host" in wording else "{}.{}.{}").format(*own)
        assert first(memory, f"what happened with {name}?").note.id == str(own)


def test_width_does_not_matter_and_a_reason_names_only_what_is_there(memory):
    wide, other = memory.add_many(["Part ＣＮ－Ｂ７７１２ is back in stock", "Part CN-B7700 is back in stock"])
    exact, near = memory.search("CN-B7712", 2)
    assert (exact.note.id, near.note.id) == (wide.id, other.id)
    assert "matches cn-b7712;" in exact.why and "7712" not in near.why
    assert first(memory, "ＣＮ－Ｂ７７００").note.id == other.id


@pytest.mark.parametrize(("query", "wanted"), [("مدرسة", 0), ("الطبيب", 1), ("שלום", 2), ("ວຽງຈັນ", 3), ("ເຂົ້າໜຽວ", 4)])
def test_words_are_found_without_vowel_marks_or_spaces(memory, query, wanted):
    texts = ["ذَهَبَ الوَلَدُ إِلَى المَدْرَسَةِ", "زَارَ الطَّبِيبُ المَرِيضَ", "שָׁלוֹם עֲלֵיכֶם", "ຂ້ອຍອາໄສຢູ່ວຽງຈັນ", "ລາວມັກກິນເຂົ້າໜຽວ"]
    notes = memory.add_many(texts)
    hit = first(memory, query)
    assert hit.note.id == notes[wanted].id and "matches" in hit.why


@pytest.mark.one_database
def test_whose_turn_wins_follows_whose_words_are_asked_for(memory):
    said = {
        "user": "I need a tent for cycling trips, and my limit is 300 euros",
        "assistant": "Take the Vango Nevis tent: it weighs two kilos and packs short enough for panniers.",
    }
    memory.add_messages([{"role": role, "content": text} for role, text in said.items()], thread="chat")
    for query, role in [
        ("what did you recommend?", "assistant"),
        ("which tent was your pick?", "assistant"),
        ("remind me of the tent you came up with", "assistant"),
        ("what tent was suggested to me?", "assistant"),
        ("u mentioned a tent, which one", "assistant"),
        ("what did the assistant say about tents", "assistant"),
        ("how heavy is the Vango Nevis?", "assistant"),
        ("what did I tell you about tents?", "user"),
        ("can you remind me of my limit for the tent?", "user"),
    ]:
        assert first(memory, query).note.role == role, query
