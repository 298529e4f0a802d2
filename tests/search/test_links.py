import pytest

FILM = "Salt Harbour\nSalt Harbour is a drama film directed by Oriel Vantongeren."
DIRECTOR = "Oriel Vantongeren\nShe grew up on a sheep farm near Ghent and studied law."
OTHER_FILMS = [f"{name} Harbour\n{name} Harbour is a drama film whose director was raised in a town." for name in
               ("Cold", "Grey", "Lost", "Deep", "Last", "Blue")]  # fmt: skip


def kinds(memory, note):
    return {(link.target, link.kind) for link in memory.get(note.id).links}


@pytest.mark.parametrize("order", [1, -1])
def test_a_second_hop_is_reached_through_a_name_and_marked(memory, order):
    memory.add_many(OTHER_FILMS)
    film, director = [memory.add(text) for text in (FILM, DIRECTOR)[::order]][::order]
    [link] = [link for link in memory.get(film.id).links if link.kind == "name" and link.target == director.id]
    assert "oriel vantongeren" in link.reason
    assert link.strength > 0.9
    hits = {hit.note.id: hit for hit in memory.search("Where was the director of Salt Harbour raised?", 2)}
    assert hits.keys() == {film.id, director.id}
    assert hits[director.id].via == film.id
    assert "link" in hits[director.id].why
    assert hits[film.id].via is None


def test_a_filter_also_holds_for_linked_notes(memory):
    memory.add(FILM, tags=["film"])
    memory.add(DIRECTOR)
    assert [hit.note.text for hit in memory.search("director of Salt Harbour", tags=["film"])] == [FILM]


def test_near_neighbours_are_linked_and_strangers_are_not(memory):
    cat = memory.add("my cat sleeps all day on the sofa")
    invoice = memory.add("the invoice is overdue")
    kitten = memory.add("my cat naps on the couch most of the day")
    assert kinds(memory, kitten) == {(cat.id, "similar")}
    assert kinds(memory, invoice) == set()


def test_a_name_stops_linking_once_it_is_common(memory):
    topics = ["lunch", "tax forms", "a broken pipe", "chess", "the weather", "a concert", "old maps"]
    notes = [memory.add(f"we talked with Quillon about {topic}") for topic in topics[:2]]
    assert (notes[1].id, "name") in kinds(memory, notes[0])
    notes += [memory.add(f"we talked with Quillon about {topic}") for topic in topics[2:]]
    assert not [kind for note in notes for _, kind in kinds(memory, note) if kind == "name"]


def test_editing_a_note_remakes_its_automatic_links_and_keeps_the_rest(memory):
    film, director = memory.add_many([FILM, DIRECTOR])
    memory.link(film, director, kind="supports", reason="mine")
    memory.update(film.id, text="nothing to see")
    assert kinds(memory, film) == {(director.id, "supports")}


def test_a_callers_link_brings_in_a_note_that_the_query_would_miss(memory):
    memory.add_many([f"The staging server number {number} was restarted" for number in range(80)])
    outage = memory.add("The staging server crashed during the demo")
    cause = memory.add("Someone unplugged a cable to charge a phone")
    memory.link(outage, cause, kind="caused by")
    assert [hit.via for hit in memory.search("why did staging crash in the demo?", 3) if hit.note.id == cause.id] == [
        outage.id
    ]


def test_the_current_fact_comes_before_the_one_it_supersedes(memory):
    old = memory.add("I live in Paris", time="2020-01-01")
    middle = memory.add("We settled in Rome", time="2022-01-01")
    new = memory.add("Just got the keys to our place in Oslo", time="2024-01-01")
    memory.link(middle, old, kind="supersedes")
    memory.link(new, middle, kind="supersedes")
    hits = memory.search("do I live in Paris?", 3)
    assert [(hit.note.id, hit.outdated) for hit in hits[:2]] == [(new.id, False), (old.id, True)]
    assert [hit.note.id for hit in memory.search("do I live in Paris?", 1)] == [new.id]
    assert [(hit.note.id, hit.outdated) for hit in memory.search("where do I live?", as_of="2023-01-01")] == [
        (middle.id, False)
    ]
