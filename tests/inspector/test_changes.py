"""No ordinary action loses or changes more than it was meant to."""

import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect
from support.browsing import centre, press, run_of
from support.enriching import PLAIN
from support.openai_server import OpenAIServer

from casenote import Memory, OpenAIModel
from casenote.records.impact import Effect
from casenote.store import blocks, queue
from casenote.testing import ScriptedModel

TWINS = ["My favourite colour is blue.", "Blue is my favorite color"]


def edit(page, **values):
    press(page, "Edit")
    for label, value in values.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(value)


def save(page):
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_an_edit_keeps_the_links_that_hold_and_undo_restores_the_rest(memory, visit):
    hub = memory.add("Marrowgate is a town on the coast.")
    memory.add_many([f"We drove to Marrowgate on trip {n}." for n in range(14)])
    before = set(memory.get(hub.id).links)
    page = visit(memory, f"note?id={hub.id}")
    expect(page.get_by_text("10 of 14 linked notes are drawn")).to_be_visible()
    edit(page, Text="Marrowgate is a small town on the coast.")
    save(page)
    expect(page.locator(".lead")).to_contain_text("small")
    assert {link.target for link in memory.get(hub.id).links} == {link.target for link in before}

    before = set(memory.get(hub.id).links)
    edit(page, Text="Buy milk")
    save(page)
    expect(page.get_by_text("No other note is linked")).to_be_visible()
    press(page, "Undo")
    expect(page.locator(".lead")).to_contain_text("Marrowgate")
    assert set(memory.get(hub.id).links) >= before


@pytest.mark.parametrize("kind", ["note", "case"])
def test_a_stale_save_is_refused_and_keeps_what_was_typed(memory, visit, kind):
    item = memory.add("Tea") if kind == "note" else memory.add_case("Tea", ["boil"], 1)
    field = "Text" if kind == "note" else "Task"
    page = visit(memory, f"{kind}?id={item.id}")
    edit(page, **{field: "Coffee"})
    memory.update(item.id, **{field.lower(): "Cocoa"})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed")
    expect(page.get_by_label(field, exact=True)).to_have_value("Coffee")
    assert getattr(memory.get(item.id), field.lower()) == "Cocoa"


def test_saving_changes_only_what_was_typed(memory, visit):
    note = memory.add("one\r\ntwo\nthree\r\nfour", tags=["Lima, Peru", "old"])
    page = visit(memory, f"note?id={note.id}")
    edit(page, Text="one\ntwo\nthree\n4", Tag_2="new")
    save(page)
    assert (memory.get(note.id).text, memory.get(note.id).tags) == ("one\r\ntwo\nthree\r\n4", ("Lima, Peru", "new"))

    case = memory.add_case("Deploy", ["run:\n  make\n  make install", "check"], 1)
    page = visit(memory, f"case?id={case.id}")
    edit(page, Step_2="check twice")
    page.get_by_label("Reward").fill("0.8x")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("from 0 to 1")
    page.get_by_label("Reward").fill("0,8")
    save(page)
    assert (memory.get(case.id).plan, memory.get(case.id).reward) == ((case.plan[0], "check twice"), 0.8)


def test_a_second_click_hits_nothing_else(memory, visit):
    memory.add_many([{"text": text, "expires": "2020-01-01"} for text in ("Milk", "Eggs", "Rice")])
    page = visit(memory, "upkeep")
    for verb, verdict in (("Accept", "Accepted"), ("Reject", "Rejected")):
        button = page.get_by_role("button", name=verb, exact=True).first
        expect(button).to_be_enabled()
        place = centre(button)
        page.mouse.click(*place)
        expect(page.locator(".verdict").filter(has_text=verdict)).to_be_visible()
        expect(page.get_by_role("button", name="Accept").first).to_be_enabled()
        page.mouse.click(*place)
    assert (memory.count(retired=True), len(memory.rejections()), len(memory.tidy())) == (1, 1, 1)

    note = memory.update(memory.add("Tea").id, text="Coffee")
    page = visit(memory, f"note?id={note.id}")
    place = centre(page.get_by_role("button", name="Undo"))
    page.mouse.click(*place)
    expect(page.locator(".lead")).to_have_text("Tea")
    page.mouse.click(*place)
    expect(page.get_by_role("dialog", name="Redo this change?")).to_be_visible()
    assert memory.get(note.id).text == "Tea"


def test_nothing_is_deleted_while_another_scope_loads(memory, visit):
    other = memory.scoped(f"{memory.scope} too")
    for one in (memory, other):
        one.add(f"In {one.scope}", id="same")
    page, held = visit(memory, "note?id=same"), []
    expect(page.locator(".lead")).to_be_visible()
    page.route("**/v1/scope?*", lambda route: held.append(route))
    page.get_by_label("Scope").select_option(other.scope)
    expect(page.locator("main")).to_have_attribute("inert", "")
    with page.expect_response("**/consequences/*"):
        page.locator("button.wary").dispatch_event("click")
    held[0].continue_()
    expect(page.locator("a.row .text")).to_have_text(f"In {other.scope}")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_deleting_says_what_else_it_takes_or_brings_back(memory, visit):
    memory.add_many(TWINS)
    (merge,) = memory.tidy(apply=True)
    page = visit(memory, f"note?id={merge.keep}")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("1 duplicate that was merged into it will come back")

    case_id = memory.rate(run_of(memory, "Water the plants", "done").id, 1).case
    page = visit(memory, f"case?id={case_id}")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("1 run of this task will be deleted")


def test_of_two_opposite_ratings_at_once_one_is_refused(memory, visit):
    run, held = run_of(memory, "Water the plants", "done"), []
    tabs = {verdict: visit(memory, f"run?id={run.id}") for verdict in ("It worked", "It failed")}
    for verdict, page in tabs.items():
        page.route("**/rating?*", lambda route: held.append(route))
        with page.expect_request("**/rating?*"):
            press(page, verdict)
    while len(held) < 2:
        page.wait_for_timeout(10)
    for route in held:
        route.continue_()
    statuses = [route.request.response().status for route in held]
    assert sorted(statuses) == [200, 409]
    expect(list(tabs.values())[statuses.index(409)].get_by_role("status")).to_contain_text("already rated")
    [case] = memory.cases()
    assert memory.run(run.id).reward == case.reward == (statuses[0] == 200) and case.outcomes == 1


def test_feedback_from_the_command_line_rates_the_run(visit_own, location):
    memory = Memory(location)
    run = run_of(memory, "Water the plants", "done")
    subprocess.run(
        [sys.executable, "-m", "casenote", "feedback", run.id, "--reward", "0", "--db", location], check=True
    )
    page = visit_own(memory, f"#/run?id={run.id}")
    expect(page.locator("article")).to_contain_text("reward 0.00")
    expect(page.get_by_role("button", name="It worked", exact=True)).to_have_count(0)


def test_an_agents_repeat_keeps_a_corrected_lesson(memory, visit):
    case = memory.add_case("Deploy", ["push"], 0, lesson="Push harder")
    page = visit(memory, f"case?id={case.id}")
    edit(page, Lesson="Run the tests first")
    save(page)
    memory.add_case("Deploy", ["push"], 0, lesson="Push twice")
    page.reload()
    expect(page.locator("article")).to_contain_text("over 2 outcomes")
    expect(page.locator("article")).to_contain_text("Run the tests first")


def test_a_case_that_is_merged_away_takes_no_edit(memory, visit):
    cases = [
        memory.add_case(task, ["refund it"], 1) for task in ("Refund the duplicate charge", "Refund a duplicate charge")
    ]
    [merge] = memory.tidy()
    [merged] = [case for case in cases if case.id != merge.keep]
    page = visit(memory, f"case?id={merged.id}")
    edit(page, Lesson="Check both charges")
    memory.tidy(apply=True)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_be_visible()
    page.reload()
    expect(page.locator(".notice")).to_contain_text("was merged into")
    expect(page.get_by_role("button", name="Edit")).to_have_count(0)
    assert memory.get(merged.id).lesson is None


def test_a_blocked_note_is_marked_and_never_merged(memory, visit):
    blocked, _ = memory.add_many(TWINS)
    with memory._context.write() as transaction:
        blocks.add(transaction, Effect(blocked.id, "note", -0.5, -0.8, -0.2, 90, "harms"))
    page = visit(memory, "notes?q=colour")
    page.locator("a.row").filter(has_text="blocked").click()
    expect(page.locator(".notice")).to_contain_text("no longer served")
    assert memory.tidy() == []


def test_a_rejected_compression_stays_rejected_until_it_is_restored(memory, visit):
    tasks = ("Refund the duplicate charge", "Refund a duplicate charge")
    for task in tasks:
        memory.add_case(task, ["refund it"], 1)
    page = visit(memory, "upkeep")
    press(page, "Reject")
    page.get_by_text("1 rejection").click()
    memory.add_case(tasks[1], ["refund it"], 1)
    assert memory.tidy() == []
    press(page, "Propose again")
    expect(page.get_by_role("button", name="Accept")).to_be_visible()


def test_forgetting_a_subject_erases_what_is_ticked(memory, visit):
    memory.add_many(["Priya is my manager", "Priya likes tea", "Tram 28"])
    page = visit(memory)
    press(page, "Forget…")
    page.get_by_label("Subject", exact=True).fill("Priya")
    press(page, "Find")
    page.get_by_label("likes tea").uncheck()
    press(page, "Erase for good")
    expect(page.locator("a.row .text")).to_have_text(["Tram 28", "Priya likes tea"])


def test_a_rejection_wins_over_a_slow_summary(visit_own, location):
    asked, answer = threading.Event(), threading.Event()

    def reply(messages):
        if "Sum up" not in messages[0].text:
            return PLAIN
        asked.set()
        answer.wait(120)
        return {"summary": "Tomatoes need water and sun."}

    memory = Memory(location, llm=ScriptedModel(reply))
    memory.add_many([f"Tomato plants need {need}" for need in ("daily water", "full sun", "xylem support")])
    page = visit_own(memory, "#/upkeep")
    press(page, "Accept")
    expect(page.get_by_role("button", name="Reject")).to_be_disabled()
    assert asked.wait(120)
    memory.tidy(reject=[step.id for step in memory.tidy()])  # as from another tab
    answer.set()
    expect(page.get_by_role("status")).to_contain_text("rejected meanwhile")
    assert memory.count() == 3


def test_from_failure_to_giving_up_to_a_retry(visit_own, location, monkeypatch):
    replies, hours = ["I would rather not."], iter(range(10**6))
    # Each look at the clock is an hour later, so no wait between tries is real. Leases must outlast that.
    monkeypatch.setattr(queue, "clock", lambda: next(hours) * 3_600_000_000)
    monkeypatch.setattr(queue, "LEASE_SECONDS", 10**12)
    with OpenAIServer(lambda _: replies[-1]) as server:
        memory = Memory(location, llm=OpenAIModel("m", base_url=server.url))
        memory.add_many(["one", "two"])
        memory.add_case("Refund the late order 1", "wait", 0)
        memory.feedback(memory.recall("Refund the late order 2").id, 1, "escalate")  # This queues a lesson.
        page = visit_own(memory, "#/upkeep")
        expect(page.locator(".stats")).to_contain_text("Failed33 given up")
        expect(page.locator(".failures .row")).to_have_count(1)
        expect(page.locator(".failures a.memory")).to_have_count(0)
        page.get_by_text("3 items", exact=True).click()
        expect(page.locator(".failures a.memory")).to_have_count(3)
        expect(page.locator(".failures")).to_contain_text("Refund the late order 1: wait")
        replies.append(PLAIN | {"lesson": "Escalate late orders."})
        press(page, "Try again now")
        expect(page.locator(".stats")).to_contain_text("Failed0")
        expect(page.locator(".stats")).to_contain_text("Done3")
