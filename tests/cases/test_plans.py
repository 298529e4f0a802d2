import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.word_embedder import WordCounts

from casenote import Memory
from casenote.bench import stream
from casenote.bench.following import follows_a_change
from casenote.bench.recording import RecordedModel
from casenote.bench.simulation import Follower
from casenote.testing import ScriptedModel

TASK = "Refund order 2210"


class AllAlike(WordCounts):
    """Its cosines start at about 0.75, as E5's do."""

    def __init__(self):
        super().__init__()
        self.name = "all-alike"

    def embed(self, texts):
        return super().embed(texts) + np.sqrt(3 / self.dim)


@pytest.fixture
def quick():
    with Memory(":memory:", embedder=WordCounts()) as memory:
        yield memory


def records(recall):
    return [(plan.plan[-1], plan.wins, plan.tries, plan.advice) for plan in recall.plans]


def test_tries_on_similar_tasks_pool_and_two_unlucky_ones_change_nothing(memory):
    for number in range(20):
        order = 1000 + 37 * number
        memory.add_case(f"Refund order {order}", [f"look up order {order}", "refund it"], number < 18)
    memory.add_case("Refund order 3", "do not refund it", 0)
    memory.add_case("Cancel the customer's subscription", "delete the account", 0)
    recall = memory.recall(TASK)
    assert records(recall) == [("refund it", 18, 20, "imitate"), ("do not refund it", 0, 1, "avoid")]
    assert [case.id for case in (*recall.imitate, *recall.avoid)] == [plan.case for plan in recall.plans]
    assert "worked 18 of 20" in recall.prompt and "delete" not in recall.prompt
    assert recall.plans[0].low < recall.plans[0].chance < recall.plans[0].high
    assert len(memory.cases()) == 22
    assert [(plan.wins, plan.tries, plan.effect) for plan in memory.impact().plans][:2] == [
        (18, 20, None),
        (0, 1, None),
    ]


@pytest.mark.parametrize(
    ("first", "second", "plans"),
    [
        ("Refund the order", "Issue a refund for the order.", 1),
        ("Restart the server", "reboot the server", 1),
        ("Do not refund", "don't refund", 1),
        (["find both charges", "refund the later"], ["locate both charges", "refund the later one"], 1),
        ("refund", "do not refund", 2),
        ("refund the order", "cancel the order", 2),
        ("refund the later charge", "refund the earlier charge", 2),
        ("lock the account", "unlock the account", 2),
        ("Escalate to tier 1", "Escalate to tier 2", 2),
        ("declined_transfer", "failed_transfer", 2),
        (["back up the table", "drop the table"], ["drop the table", "back up the table"], 2),
        ("refund, do not cancel", "cancel, do not refund", 2),
    ],
)
@pytest.mark.one_database
def test_rewordings_pool_and_different_plans_do_not(memory, first, second, plans):
    memory.add_case("Refund order 1041", first, 1)
    memory.add_case("Refund order 1042", second, 1)
    assert [plan.tries for plan in memory.recall(TASK).plans] == [2 // plans] * plans


@pytest.mark.one_database
def test_a_long_record_outranks_one_lucky_try_of_a_plan_that_sounds_right(memory):
    for number in range(10):
        memory.add_case(f"Refund order {1000 + 37 * number}", "escalate to a manager", number != 4)
    memory.add_case("Refund order 4321", "refund the order", 1)
    assert [plan.tries for plan in memory.recall(TASK).plans] == [10, 1]


@pytest.mark.one_database
def test_one_close_case_is_shown_and_a_far_one_is_not(memory):
    memory.add_case("Run the test suite", "pnpm test", 1)
    assert "Run the test suite" in memory.recall("run the tests").prompt
    assert memory.recall("Deploy the site to production").prompt == ""


@pytest.mark.parametrize("embedder", [WordCounts(), AllAlike()], ids=lambda one: one.name)
def test_partial_rewards_rank_plans_with_any_embedder(embedder):
    with Memory(":memory:", embedder=embedder) as memory:
        for number in range(6):
            memory.add_case(f"sum up the sales report {number}", "bullets", 0.9)
            memory.add_case(f"sum up the sales report {number}", "prose", 0.6)
        memory.add_case("water my tomato plants", "hose", 0)
        recall = memory.recall("sum up the sales report 77")
    assert [(plan.plan[0], plan.reward) for plan in recall.plans] == [("bullets", 0.9), ("prose", 0.6)]
    assert "mean reward 0.90" in recall.prompt and "hose" not in recall.prompt


@pytest.mark.parametrize(("alone", "shown"), [(0.0, True), (1.0, False)])
def test_a_plan_must_beat_the_agent_alone(quick, alone, shown):
    for number in range(20):
        quick.feedback(quick.recall(f"refund the late order {number}", k=0).id, alone)
    for number in range(10):
        quick.add_case(f"refund the late order {number}", "escalate", number % 3 != 1)
    recall = quick.recall("refund the late order 99")
    assert records(recall) == [("escalate", 7, 10, "imitate" if shown else None)]
    assert bool(recall.imitate) == bool(recall.prompt) == shown
    quick.update(quick.cases()[2].id, lesson="Phone first")
    assert "Phone first" in quick.recall("refund the late order 99").prompt


@pytest.mark.one_database
def test_a_plan_whose_words_fit_is_offered_once_the_agent_is_known_to_be_weak(memory):
    for task, plan, reward in (
        ("Can I use my card abroad?", "lost_or_stolen_card", 0),
        ("How do I close my account?", "terminate_account", 1),
        ("What is the rate for euros today?", "exchange_rate", 1),
        ("Is there an age limit?", "change_pin", 0),
        ("Which countries do you serve?", "change_pin", 0),
    ):
        memory.feedback(memory.recall(task, k=0).id, reward, plan)
    recall = memory.recall("I lost my card, or it was stolen")
    assert (recall.plans[0].plan, recall.plans[0].advice, recall.imitate) == (("lost_or_stolen_card",), "try", ())
    assert "unproven" in recall.prompt and len(recall.prompt.splitlines()) == 4


def test_an_agent_that_repeats_warnings_gets_only_their_lessons(memory):
    prompts = []
    for number in range(5):
        recall = memory.recall(f"Refund order {number}")
        prompts.append(bool(recall.prompt))
        memory.feedback(recall.id, 0, "refund it twice")
    assert prompts == [False, True, True, False, False]
    memory.update(recall.avoid[0].id, lesson="Once is enough")
    assert "Once is enough" in memory.recall(TASK).prompt


def test_a_follower_finds_the_best_plan_and_the_next_best_plan(quick):
    follower = Follower(quick, 0, kinds=2)
    chances = [follower.act()[1] for _ in range(70)]
    assert np.mean(chances[40:]) >= 0.8
    assert follows_a_change(quick.scoped("change"), 0)


PLANS = ("escalate", "apologise", "investigate", "compensate")


def follow(memory, works, outcomes):
    """The plans used by an agent that takes advice, and otherwise goes round those that it is not warned against."""
    used = []
    for number in range(outcomes):
        recall = memory.recall(f"please refund the very late order {number}")
        turns = [plan for plan in PLANS if (plan,) not in {case.plan for case in recall.avoid}] or PLANS
        used.append(recall.imitate[0].plan[0] if recall.imitate else min(turns, key=used.count))
        memory.feedback(recall.id, works(used[-1], used.count(used[-1])), used[-1])
    return used


@pytest.mark.parametrize("every", [99, 2], ids=["never works", "works half the time"])
@pytest.mark.parametrize("seeded", [False, True], ids=["learnt", "seeded"])
def test_a_plan_that_used_to_fail_is_found_when_the_best_one_breaks(quick, seeded, every):
    if seeded:
        for number, plan in enumerate(PLANS * 10):
            quick.add_case(f"please refund the very late order {number}", plan, plan == "compensate")
    else:
        assert set(follow(quick, lambda plan, _: plan == "compensate", 40)[10:]) == {"compensate"}
    used = follow(quick, lambda plan, tries: plan == "apologise" or (plan == "compensate" and tries % every == 0), 30)
    assert used[0] == "compensate" and set(used[-5:]) == {"apologise"}


def test_one_failure_in_ten_starts_no_search(quick):
    used = follow(quick, lambda plan, tries: plan == "investigate" and tries % 10 != 0, 60)
    assert set(used[5:]) == {"investigate"}


def test_the_advice_follows_a_swap_among_plans_that_are_tried_in_turn(quick):
    for best, second, rounds in (("escalate", "apologise", 24), ("apologise", "escalate", 7)):
        for number in range(rounds):
            for plan in PLANS:
                worked = plan == best or (plan == second and number % 2 == 1)
                quick.add_case(f"please refund the very late order {number}", plan, worked)
        recall = quick.recall("please refund the very late order 99")
        assert recall.imitate[0].plan == (best,)
    assert "(worked 19 of 31, more often lately)" in recall.prompt


@pytest.mark.parametrize(
    ("done", "asked", "shown"),
    [
        ("Turn on dark mode", "Turn dark mode off", False),
        ("Enable two-factor login for Bob", "Can you disable two-factor login for Bob?", False),
        ("Please cancel my subscription", "I don’t want to cancel my subscription", False),
        ("Do not refund order 12", "Refund order 12", False),
        ("Lock the account", "Unlock the account", False),
        ("Turn on dark mode", "Please enable dark mode", True),
        ("Login fails for my account", "I can't log in to my account", True),
        ("Where do I see my invoice?", "I don't see my invoice", True),
        ("Stop the server, then start it", "Start the server", True),
    ],
)
@pytest.mark.one_database
def test_a_plan_is_not_advised_for_the_opposite_task(memory, done, asked, shown):
    memory.add_case(done, "do it", 1)
    assert bool(memory.recall(asked).plans) == shown


@pytest.mark.parametrize(
    ("tries", "plans"),
    [
        ({"No module named numpy": "add numpy to the project", "No module named httpx": "add httpx to the project"}, 1),
        ({"No module named numpy": "add NumPy to the project", "No module named yaml": "add YAML to the project"}, 1),
        ({"No module named numpy": "add numpy to the project", "No module named yaml": "add stubs to the project"}, 2),
    ],
)
@pytest.mark.one_database
def test_plans_pool_if_they_differ_only_in_a_word_of_their_tasks(memory, tries, plans):
    for task, step in tries.items():
        memory.add_case(
            f"The test run fails with an import error: {task}", [step, "sync the environment", "rerun the tests"], 1
        )
    recall = memory.recall("The test run fails with an import error: No module named pandas")
    assert [plan.tries for plan in recall.plans] == [2 // plans] * plans


@pytest.mark.one_database
def test_procedures_that_all_worked_do_not_silence_each_other(memory):
    for task, plan, reward in (
        ("I was charged twice for my March subscription", ["open the ledger", "refund the duplicate"], 1),
        ("you billed me two times this month!!", ["compare the invoices", "void one", "apologise"], 1),
        ("Double charge on my card, order 5512", ["tell them to contact their bank"], 0),
        ("there's a duplicate payment on my statement", ["find both charges", "credit the account"], 1),
    ):
        memory.feedback(memory.recall(task, k=0).id, reward, plan)
    assert "Task: you billed me two times" in memory.recall("Why did you take my money twice?").prompt


def test_the_latest_tries_are_heard_among_many_nearer_ones(quick):
    for number in range(110):
        quick.add_case(f"please refund the very late order {number}", "escalate", 1)
    for number in range(30):
        quick.add_case(f"please refund the very late order {number} today", "escalate", 0)
    [plan] = quick.recall("please refund the very late order").plans
    assert plan.tries - plan.wins == 30 and plan.chance < plan.wins / plan.tries - 0.1


@pytest.mark.parametrize("plan", ["escalate", ["escalate", "wait"]], ids=["one step", "two"])
@pytest.mark.parametrize("failures", [5, 20])
def test_a_plan_that_has_stopped_working_is_to_avoid(quick, plan, failures):
    for reward in [1] * 30 + [0] * failures:
        quick.add_case("refund the late order", plan, reward)
    recall = quick.recall("refund the late order")
    assert f"(worked 30 of {30 + failures}, but not lately)" in recall.prompt and not recall.imitate


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("xyz"), st.sampled_from([0, 0.4, 0.5, 1])), max_size=14))
def test_the_lists_agree_with_the_plans(tries):
    with Memory(":memory:", embedder=WordCounts()) as memory:
        for task, plan, reward in tries:
            memory.feedback(memory.recall(f"refund the late order {task}").id, reward, plan)
        recall = memory.recall("refund the late order 0")
    for side, cases in (("imitate", recall.imitate), ("avoid", recall.avoid)):
        assert {case.plan for case in cases} == {plan.plan for plan in recall.plans if plan.advice == side}
    for plan in recall.plans:
        assert 0 <= plan.low <= plan.chance <= plan.high <= 1
        assert plan.wins <= plan.tries <= sum(used == plan.plan[0] for _, used, _ in tries)


def test_the_stream_is_paired_and_resumes_without_the_model(tmp_path):
    words = {"pay": "pay my gas bill", "lost": "my card was lost", "pin": "change the secret pin"}
    requests = [(f"{text} {number}", intent) for intent, text in words.items() for number in range(8)]
    drawn, guess = stream.draw_stream(requests, list(words), 8, 0), random.Random(0)

    def copier(messages):
        if "Failed plan: " in messages[-1].text:
            return json.dumps({"lesson": "Read the request twice."})
        shown = messages[1].text.rpartition("Request: ")[0].partition("(avoid)")[0]
        named = [intent for intent in words if f"Plan: {intent}" in shown or f"Intent: {intent}" in shown]
        return json.dumps({"intent": (named or [guess.choice(list(words))])[0]})

    def play(model):
        recorded = RecordedModel(model, tmp_path / "replies.jsonl", ignoring=stream.CASE_ID)
        route = stream.model_router(recorded, list(words))
        arms = [stream.run_arm(arm, drawn, route, WordCounts(), 0.65, recorded, lambda: None) for arm in stream.ARMS]
        return arms, any("Read the request twice." in messages[1].text for messages, _ in recorded.exchanges)

    arms, was_taught = play(ScriptedModel(copier))
    assert was_taught and play(None) == (arms, True)
    gain = stream.gains(arms)[1]
    assert (gain.arm, gain.over) == ("casenote", "none") and 0 < gain.low < gain.gain < gain.high
    assert stream.curves(arms, "copier").startswith("<svg")
