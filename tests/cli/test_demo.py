from casenote.cli.demo.sample import open_sample
from casenote.cli.demo.tour import take_tour, tour_lines


def test_the_tour_shows_what_its_headings_say():
    with open_sample("demo", None) as memory:
        tour = take_tour(memory)
    assert [note.role for note in tour.remembered] == ["user", "user"]
    prompt = tour.asked.recall.prompt
    assert prompt.index("red van") < prompt.index("outdated") < prompt.index("blue van")
    assert tour.feedback.lesson not in tour.before.recall.prompt
    assert tour.feedback.lesson in tour.after.recall.prompt
    assert "24-hour clock" in tour.after.recall.prompt
    advised = [(plan.advice, plan.wins, plan.tries) for plan in tour.pooled.recall.plans if plan.advice]
    assert advised == [("imitate", 5, 6), ("avoid", 1, 4)]
    changed, two_away, dated = ([hit.note.id for hit in search.hits] for search in tour.searches)
    assert (changed[0], two_away, dated[0]) == ("ferry-new", ["cold-boxes", "quillfeather"], "kayak")
    assert [step.kind for step in tour.proposals] == ["merge"]
    assert {f"  {line}" for line in prompt.splitlines()} <= set(tour_lines(tour))
