import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from casenote import Memory
from casenote.cli.demo.sample import open_sample
from casenote.cli.demo.simulation import simulate

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'

# The browser sees only the routes, which have their own tests on both databases.
pytestmark = [pytest.mark.one_database, pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH")]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, serve):
    """Opens the inspector on a memory. A script's error, or a request to another server, fails the test."""
    faults = []
    with browser.new_context(color_scheme="light") as context:

        def open_page(memory, address=""):
            home, page = str(serve(memory).base_url), context.new_page()
            page.on("pageerror", faults.append)
            page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
            page.goto(f"{home}/{address}")
            return page

        yield open_page
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def test_finding_and_correcting_a_note_by_keyboard(memory, visit):
    memory.add_many([{"id": "home", "text": "I moved to Lisbon", "author": "Ana"}, {"id": "tram", "text": "Tram 28"}])
    memory.link("home", "tram", "elaborates", "how she gets about")
    page = visit(memory)
    expect(page.locator("a.row")).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.type("where does Ana live?\n")
    expect(page.locator(".why").first).to_contain_text("by or about the person named")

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


def test_runs_impact_and_tidying_on_the_sample(visit):
    with open_sample("demo", None) as memory:
        simulate(memory, lambda *_: None)
        page = visit(memory, "#/runs")
        page.get_by_text("never arrived at Little Marrow").click()
        expect(page.locator(".timeline")).to_contain_text("open_locker")
        expect(page.locator("a.memory").first).to_contain_text("parcel")
        press(page, "It worked")
        expect(page.locator("article")).to_contain_text("reward 1.00")

        page.keyboard.press("4")
        expect(page.get_by_role("img", name="Mean reward goes from")).to_be_visible()
        expect(page.locator(".effect svg.helps").first).to_have_attribute("aria-label", re.compile(r"Lift \+.* to \+"))
        press(page, "Serve again")
        expect(page.get_by_text("harms, blocked")).to_have_count(0)
        assert not any(effect.blocked for effect in memory.impact().memories)

        before = memory.count()
        page.keyboard.press("5")
        expect(page.locator(".stats")).to_contain_text(f"Not queued{before}")
        press(page, "Accept")
        expect(page.get_by_text("Nothing to tidy")).to_be_visible()
        assert memory.count() == before - 1
        page.close()


def test_a_rejected_proposal_is_not_made_again(memory, visit):
    memory.add_many(["My favourite colour is blue.", "Blue is my favorite color"])
    page = visit(memory, "#/upkeep")
    press(page, "Reject")
    expect(page.get_by_text("Nothing to tidy")).to_be_visible()
    assert (memory.count(), memory.tidy()) == (2, [])


def test_empty_and_failed_views_say_so(db, visit, tmp_path):
    with Memory(db, embedder=tmp_path / "absent") as memory:
        page = visit(memory)
        for key, title in enumerate(("No notes yet", "No cases yet", "No runs yet", "No outcomes yet"), 1):
            page.get_by_role("navigation").wait_for()
            page.keyboard.press(str(key))
            expect(page.get_by_role("heading", name=title)).to_be_visible()
        for address, message in (("#/note?id=gone", "gone"), ("#/notes?q=anything", "tokenizer.json")):
            page.goto(page.url.partition("#")[0] + address)
            expect(page.get_by_role("alert")).to_contain_text(message)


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


def test_a_token_signs_in_to_its_own_scope(memory, visit, bearer):
    memory.scoped("ana").add("Ana's note")
    token = bearer("ana", read_only=True)["Authorization"].removeprefix("Bearer ")
    page = visit(memory)
    page.get_by_label("Token").fill("cn_wrong")
    press(page, "Open")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    page.get_by_label("Token").fill(token)
    press(page, "Open")
    expect(page.locator("a.row .text")).to_have_text("Ana's note")
    expect(page.get_by_role("button", name="New note")).to_have_count(0)


def test_the_api_page_lists_the_routes(memory, visit):
    expect(visit(memory, "docs").get_by_text("/v1/feedback", exact=True)).to_be_visible()
