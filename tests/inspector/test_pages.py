"""Each page shows what is stored."""

import re

import pytest
from playwright.sync_api import expect
from support.browsing import centre, follow, press, run_of

from casenote import Memory
from casenote.cli.demo.sample import open_sample
from casenote.cli.demo.simulation import simulate
from casenote.context import Context
from casenote.testing import ScriptedModel

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


def test_finding_and_correcting_a_note_by_keyboard(memory, visit):
    memory.add_many([{"id": "home", "text": "I moved to Lisbon", "author": "Ana"}, {"id": "tram", "text": "Tram 28"}])
    memory.link("home", "tram", "elaborates", "how she gets about")
    page = visit(memory)
    expect(page.locator("a.row")).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.type("where does Ana live?\n")
    expect(page.locator(".why").first).to_contain_text("the person named")

    for key in ("Escape", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".graph a")).to_contain_text("Tram 28")
    page.keyboard.press("e")
    page.get_by_label("Text", exact=True).fill("I moved to Porto")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".history del")).to_have_text("Lisbon")
    expect(page.locator(".history ins").first).to_have_text("Porto")
    assert memory.get("home").text == "I moved to Porto"

    press(page, "Undo")
    expect(page.locator(".lead")).to_have_text("I moved to Lisbon")
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.locator("a.row")).to_have_count(1)
    assert [note.id for note in memory.list()] == ["tram"]


def test_stored_text_is_never_markup(memory, visit):
    scope = memory.scoped(MARKUP)
    fields = dict.fromkeys(("id", "text", "author", "thread", "context", "source"), MARKUP)
    scope.add(**fields, tags=[MARKUP], metadata={MARKUP: MARKUP})
    scope.link(scope.add(f"{MARKUP} again"), MARKUP, MARKUP, MARKUP)
    scope.add_case(MARKUP, [MARKUP], 0, lesson=MARKUP)
    page = visit(scope)
    for section, heading in (("Notes", "Links"), ("Cases", "History")):
        page.get_by_role("navigation").get_by_role("link", name=section).click()
        expect(page).to_have_title(f"{section} · casenote")
        expect(page.locator("a.row .text").last).to_have_text(MARKUP)
        page.locator("a.row").last.click()
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(page.locator(".lead")).to_have_text(MARKUP)
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        expect(page.locator("b, img[src=x]")).to_have_count(0)


def test_runs_impact_and_tidying_on_the_sample(visit_own, location, monkeypatch):
    real = Context.open  # The sample opens a store in RAM.
    monkeypatch.setattr(Context, "open", lambda _, **options: real(location, **options))
    with open_sample("demo", None) as memory:
        simulate(memory, lambda *_: None)
        page = visit_own(memory, "#/runs")
        page.get_by_text("never arrived at Little Marrow").click()
        expect(page.locator(".timeline")).to_contain_text("open_locker")
        expect(page.locator("a.memory").first).to_contain_text(re.compile("^case.*Read its last scan", re.DOTALL))
        press(page, "It worked")
        expect(page.locator("article")).to_contain_text("reward 1.00")

        page.keyboard.press("4")
        expect(page.get_by_role("img", name="Mean reward goes from")).to_be_visible()
        expect(page.locator(".effect svg.helps").first).to_have_attribute("aria-label", re.compile(r"Lift \+.* to \+"))
        expect(page.locator(".stats")).to_contain_text("Mean reward of the last")
        expect(page.get_by_text("harms, blocked").first).to_be_in_viewport()
        press(page, "Serve again")
        expect(page.get_by_text("harms, blocked")).to_have_count(0)
        assert not any(effect.blocked for effect in memory.impact().memories)
        expect(page.locator(".effect").filter(has_text="served again").locator("svg.harms")).to_be_visible()
        press(page, "Block again")
        expect(page.get_by_text("harms, blocked")).to_be_visible()

        before = memory.count()
        page.keyboard.press("5")
        expect(page.locator(".stats")).to_contain_text(f"Not queued{before}")
        press(page, "Accept")
        expect(page.get_by_text("Nothing to tidy")).to_be_visible()
        assert memory.count() == before - 1
        page.close()


def test_a_rejected_proposal_is_not_made_again(memory, visit):
    memory.add_many([f"My favourite colour is blue{'!' * n}" for n in range(11)])
    page = visit(memory, "upkeep")
    page.get_by_text("and 2 more").click()
    expect(page.locator(".proposal a.memory")).to_have_count(11)
    press(page, "Reject")
    expect(page.get_by_text("Nothing to tidy")).to_be_visible()
    assert (memory.count(), memory.tidy()) == (11, [])


def test_empty_and_failed_views_say_so(visit_own, location, tmp_path):
    with Memory(location, embedder=tmp_path / "absent") as memory:
        page = visit_own(memory)
        for key, title in enumerate(("No notes yet", "No cases yet", "No runs yet", "No outcomes yet"), 1):
            page.get_by_role("navigation").wait_for()
            page.keyboard.press(str(key))
            expect(page.get_by_role("heading", name=title)).to_be_visible()
        for address, message in (("#/note?id=gone", "gone"), ("#/notes?q=anything", "tokenizer.json")):
            page.goto(page.url.partition("#")[0] + address)
            expect(page.get_by_role("alert")).to_contain_text(message)
        page.goto(page.url.partition("#")[0] + "#/note?id=0123456789ab")
        expect(page.get_by_role("alert").locator("p")).to_have_text("No note or case has the id given.")


def test_the_theme_follows_the_system_until_it_is_switched(memory, visit):
    page = visit(memory)

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    press(page, "Switch theme")
    page.reload()
    assert not is_dark()


def test_a_token_signs_in_to_its_own_scope_and_a_refused_one_signs_out(visit_own, location):
    memory = Memory(location)
    ana = memory.scoped("ana")
    ana.add("Ana's note")
    memory.scoped("zoe").add("Zoe's note")
    (_, reader), (writer, secret) = ana.tokens.create(read_only=True), ana.tokens.create()
    page = visit_own(memory, "#/notes?scope=zoe")
    page.get_by_label("Token").fill("cn_wrong")
    press(page, "Open")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    page.get_by_label("Token").fill(reader)
    press(page, "Open")
    expect(page.locator("a.row .text")).to_have_text("Ana's note")
    expect(page.get_by_role("button", name="New note")).to_have_count(0)

    press(page, "Sign out")
    page.get_by_label("Token").fill(memory.tokens.create(prefix="")[1])
    press(page, "Open")
    page.get_by_label("Scope").select_option("zoe")
    expect(page.locator("a.row .text")).to_have_text("Zoe's note")

    press(page, "Sign out")
    page.get_by_label("Token").fill(secret)
    press(page, "Open")
    page.locator("a.row").click()
    expect(page.locator(".lead")).to_be_visible()
    ana.tokens.revoke(writer.id)
    press(page, "Pin")
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_it_opens_on_a_scope_that_holds_something(visit_own, location):
    memory = Memory(location)
    memory.scoped("ana").add("Ana's note")
    expect(visit_own(memory).locator("a.row .text")).to_have_text("Ana's note")


def test_the_api_page_lists_the_routes(context, servers, db):
    page = context.new_page()
    page.goto(f"{servers(db)[1]}/docs")
    expect(page.get_by_text("/v1/feedback", exact=True)).to_be_visible()


def test_a_conversation_opens_from_any_turn(memory, visit):
    turns = memory.add_messages(
        [{"role": ("user", "assistant")[n % 2], "content": f"turn {n}"} for n in range(30)], thread="t"
    )
    memory.add("elsewhere", thread="u")
    page = visit(memory, f"note?id={turns[25].id}")
    follow(page, "Conversation")
    expect(page.locator(".turn p")).to_have_text([f"turn {n}" for n in range(5, 30)])
    expect(page.locator("[aria-current=true]")).to_contain_text("turn 25")
    expect(page.locator("[aria-current=true]")).to_be_in_viewport()
    follow(page, "Earlier turns")
    expect(page.locator(".turn p").first).to_have_text("turn 0")


def test_a_notes_picture_is_shown(memory, visit):
    pytest.importorskip("PIL.Image").new("RGB", (40, 30), "red").save("board.png")
    picture = visit(memory, f"note?id={memory.add('The board', image='board.png').id}").locator(".picture img")
    expect(picture).to_have_js_property("naturalWidth", 40)


def test_search_shows_the_match_pages_on_and_is_not_use(memory, visit):
    long = memory.add("The weather was mild. " * 200 + "The gate code is ZX-4471. " + "We walked home. " * 100)
    memory.add_many([{"text": f"parcel number {n}", "author": "Ana Lima"} for n in range(30)])
    page = visit(memory, "notes?q=ZX-4471")
    expect(page.locator("a.row .text").first).to_contain_text("ZX-4471")
    page.get_by_text("Filters").click()
    page.get_by_label("Author").fill("ana lima")
    expect(page.locator("datalist option")).to_have_attribute("value", "Ana Lima")
    page.get_by_role("searchbox").fill("parcel")
    press(page, "Search")
    expect(page.locator("a.row")).to_have_count(25)
    follow(page, "Next")
    expect(page.locator("a.row")).to_have_count(5)
    assert {note.retrieval_count for note in (memory.get(long.id), *memory.list())} == {0}


def test_days_are_shown_and_filtered_in_the_readers_zone(memory, visit):
    memory.add_many([{"text": "late", "time": "2026-05-04T03:00Z"}, {"text": "next", "time": "2026-05-04T08:00Z"}])
    for view in ("notes?since=2026-05-03&until=2026-05-03", "notes?q=late&since=2026-05-03&until=2026-05-03"):
        expect(visit(memory, view).locator("a.row")).to_have_text([re.compile("^late3 May 2026")])


def test_back_and_actions_keep_the_scroll_position(memory, visit):
    memory.add_many([{"text": f"item {n}", "expires": "2020-01-01"} for n in range(20)])
    page = visit(memory, "upkeep")
    link = page.locator("a.memory[aria-busy=false]").nth(15)
    link.scroll_into_view_if_needed()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    top = page.evaluate("scrollY")
    link.click()
    expect(page.locator(".lead")).to_be_visible()
    page.go_back()
    expect(page.locator(".proposal")).to_have_count(20)
    assert page.evaluate("scrollY") == top > 500
    page.get_by_role("button", name="Reject").nth(15).click()
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    place, top = centre(page.get_by_role("button", name="Undo")), page.evaluate("scrollY")
    page.mouse.click(*place)
    expect(page.get_by_role("button", name="Reject")).to_have_count(20)
    assert (page.evaluate("scrollY"), len(memory.tidy())) == (top, 20)


def test_a_run_and_its_recall_show_what_was_served_then(memory, visit):
    note = memory.add("The locker code is 4471")
    memory.add_case("What is the locker code?", ["read the note"], 1)
    run = run_of(memory, "What is the locker code?", "4471")
    memory.update(note.id, text="The locker code is 9000")
    page = visit(memory, f"run?id={run.id}")
    expect(page.locator("a.memory").filter(has_text="edited since")).to_contain_text("code is 4471")
    press(page, "It worked")
    press(page, "Correct: it failed")
    expect(page.get_by_role("dialog", name="Correct this rating?")).to_be_visible()
    assert memory.run(run.id).reward == 1
    press(page, "Correct it")
    expect(page.locator("article")).to_contain_text("reward 0.00")
    page.locator("main").get_by_role("link", name="Recall").click()
    expect(page.locator(".evidence")).to_contain_text("Worked in 1 of 1")
    follow(page, "Recalls")
    expect(page.locator("a.row")).to_contain_text("shown 1 note and 1 case")


def test_cases_and_runs_are_searched_and_filtered(memory, visit):
    memory.add_case("Refund a charge", ["refund"], 1, run="from-elsewhere")
    memory.add_case("Refund a parcel", ["shrug"], 0)
    memory.add_case("Book a room", ["book"], 1)
    memory.rate(run_of(memory, "Water the plants", "done").id, 0)
    run_of(memory, "Water the lawn", "done")
    run_of(memory, "Feed the cat", "done")
    for view, words, label, choice, task in (
        ("runs", "water", "Rated", "No", "Water the lawn"),
        ("cases", "refund", "Served as", "Imitate", "Refund a charge"),
    ):
        page = visit(memory, view)
        page.get_by_role("searchbox").fill(words)
        page.get_by_text("Filters", exact=True).click()
        page.get_by_label(label).select_option(label=choice)
        expect(page.locator("a.row .text")).to_have_text([task])
    page.locator("a.row").click()
    expect(page.get_by_text("A run that is not stored here")).to_be_visible()
    expect(page.locator("article a")).to_have_count(0)


def test_the_profile_is_pinned_corrected_and_forgotten(memory, visit):
    for day, text in enumerate(("I live in Berlin.", "I moved to Lisbon.", "I am allergic to peanuts."), 1):
        memory.add(text, role="user", time=f"2026-05-0{day}T20:00Z")
    page = visit(memory, "profile")
    home = page.locator(".row").filter(has_text="Earlier")
    expect(home).to_contain_text(re.compile("Lisbon.*2 May 2026.*Berlin"))
    page.locator(".row").filter(has_text="peanuts").get_by_role("button", name="Pin").click()
    expect(page.locator(".row").filter(has_text="peanuts").first).to_contain_text("pinned")
    home.get_by_role("button", name="Correct").click()
    page.get_by_label("What is true").fill("I moved to Porto.")
    press(page, "Save")
    page.locator(".row").filter(has_text="Porto").get_by_role("button", name="Forget").click()
    press(page, "Forget it")
    expect(page.locator(".row .text").filter(has_text="Porto")).to_have_count(0)
    assert "Porto" not in memory.profile().prompt


def test_a_lesson_leads_to_its_cases_and_is_deleted(visit_own, location):
    memory = Memory(location, llm=ScriptedModel([{"lesson": "Escalate late orders."}]))
    memory.add_case("Refund the late order 1", "wait", 0)
    memory.feedback(memory.recall("Refund the late order 2").id, 1, "escalate")
    memory.enrich()
    memory.feedback(memory.recall("Refund the late order 3").id, 1)
    page = visit_own(memory, "#/cases")
    expect(page.locator("section .row")).to_contain_text(re.compile("Escalate late orders.*1 outcome, of which 1 went"))
    follow(page, "the failure")
    expect(page.locator(".steps")).to_have_text("wait")
    page.go_back()
    expect(page.get_by_role("heading", name="Lessons")).to_be_visible()
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.get_by_role("heading", name="Lessons")).to_have_count(0)
    assert (memory.lessons(), len(memory.cases())) == ([], 2)


def test_a_pinned_statement_brings_no_outdated_neighbour_and_leaves_when_forgotten(memory, visit):
    for day, text in enumerate(("I live in Berlin and I work as a nurse.", "I moved to Lisbon."), 1):
        memory.add(text, role="user", time=f"2026-05-0{day}T20:00Z")
    expect(visit(memory, "notes?q=Berlin").locator("a.row .badge").filter(has_text="outdated in part")).to_be_visible()
    page = visit(memory, "profile")
    job = page.locator(".row").filter(has_text="nurse")
    job.get_by_role("button", name="Pin").click()
    expect(job.get_by_role("button", name="Unpin")).to_be_visible()
    expect(job).to_have_count(1)
    recall = memory.recall("Explain quicksort", min_relevance=1)
    assert "nurse" in recall.prompt and "Berlin" not in recall.prompt
    expect(visit(memory, f"recall?id={recall.id}").locator("a.memory .label")).to_have_text("always served")

    job.get_by_role("button", name="Forget").click()
    press(page, "Forget it")
    expect(page.get_by_role("status")).to_contain_text("Forgotten")
    assert "nurse" not in memory.recall("Explain quicksort", min_relevance=1).prompt + memory.profile().prompt


def test_times_are_edited_in_the_readers_zone_and_an_expired_note_says_so(memory, visit):
    note = memory.add("The door code is 1234", time="2026-05-04T03:00Z", expires="2020-01-01")
    page = visit(memory)
    page.locator("a.row").filter(has_text="expired").click()
    expect(page.locator(".notice")).to_contain_text("has expired")
    press(page, "Edit")
    expect(page.get_by_label("Time")).to_have_value("2026-05-03T20:00")
    page.get_by_label("Time").fill("2026-05-03T21:00")
    page.get_by_label("Expires").fill("")
    press(page, "Save")
    expect(page.locator(".notice")).to_have_count(0)
    assert (memory.get(note.id).time.isoformat(), memory.get(note.id).expires) == ("2026-05-04T04:00:00+00:00", None)


def test_a_long_profile_says_that_it_is_cut(memory, visit):
    memory.add_many({"text": "I live in Lisbon.", "author": f"Guest {number}"} for number in range(101))
    page = visit(memory, "profile")
    expect(page.locator(".row")).to_have_count(100)
    follow(page, "Show more")
    expect(page.locator(".row")).to_have_count(101)


def test_a_scope_past_the_first_thousand_can_be_opened(visit_own, location):
    memory = Memory(location)
    for number in range(1_000):
        memory.scoped(f"user {number}").put_items("seen", {"a": 1})
    memory.scoped("zoe").add("Zoe's note")
    page = visit_own(memory)
    page.get_by_label("Scope").fill("zo")
    expect(page.locator("#scopes option")).to_have_attribute("value", "zoe")
    page.keyboard.type("e\n")
    expect(page.locator("a.row .text")).to_have_text("Zoe's note")
