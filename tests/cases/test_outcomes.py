"""Ratings, their correction, past recalls, blame and lessons."""

import asyncio
import json
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.agents import one_step
from support.word_embedder import WordCounts

from casenote import AsyncMemory, ConflictError, InputError, Memory, NotFoundError
from casenote.agent.learning import Learner, LearningRun, Options
from casenote.agent.tasks import Task
from casenote.testing import ScriptedModel

TASK = "refund the late order"


@pytest.fixture
def memory(db):
    with Memory(db, embedder=WordCounts()) as opened:
        yield opened


def agent_for(memory, answer_for=lambda task, prompt: "done"):
    reply = one_step(answer_for)
    return Learner(memory, model=ScriptedModel(lambda messages: reply(messages[0].text, messages[-1].text)))


def test_of_two_opposite_ratings_at_once_one_counts(memory):
    def rate(reward):
        start.wait()
        try:
            return memory.rate(run.id, reward).reward
        except ConflictError:
            return None

    for number in range(4):
        run, start = agent_for(memory).ask(f"{TASK} {number}"), threading.Barrier(2)
        with ThreadPoolExecutor(2) as pool:
            [reward] = [one for one in pool.map(rate, (0.0, 1.0)) if one is not None]
        rated = memory.run(run.id)
        assert rated.reward == memory.get(rated.case).reward == memory.get_recall(run.id).reward == reward


def test_feedback_rates_the_run_and_can_be_corrected(memory):
    run = agent_for(memory).ask(TASK)
    case = memory.feedback(run.id, 1)
    assert (case.plan, case.has_run, memory.run(run.id).reward) == (run.plan, True, 1)
    with pytest.raises(ConflictError, match="already rated"):
        memory.rate(run.id, 0)
    assert memory.rate(run.id, 0, replace=True).reward == memory.get(case.id).reward == 0
    assert memory.runs(rated=True, query="LATE refund", status="answered") == [memory.run(run.id)]
    assert memory.runs(rated=False) == memory.runs(query="early") == memory.runs(status="failed") == []


def test_a_correction_changes_every_count(memory):
    def counts():
        return {plan.plan[0]: (plan.wins, plan.tries) for plan in memory.recall(TASK, log=False).plans}

    first, second = memory.recall(TASK).id, memory.recall(TASK).id
    memory.feedback(first, 1, "escalate")
    memory.feedback(second, 1, "escalate", "be quick")
    case = memory.feedback(second, 0, replace=True)
    assert (case.outcomes, case.reward, case.lesson, counts()) == (2, 0.5, "be quick", {"escalate": (1, 2)})
    assert [(point.outcomes, point.reward) for point in memory.impact().curve] == [(2, 0.5)]
    memory.feedback(second, 1, "wait", replace=True)
    assert counts() == {"escalate": (1, 1), "wait": (1, 1)}
    memory.feedback(second, 1, "phone", replace=True)
    assert counts() == {"escalate": (1, 1), "phone": (1, 1)}
    memory.feedback(second, 1, "escalate", replace=True)
    assert counts() == {"escalate": (2, 2)} and len(memory.cases()) == 1
    assert memory.feedback(memory.recall(TASK).id, 1, replace=True) is None


def test_a_repeat_keeps_a_corrected_lesson(memory):
    case = memory.add_case(TASK, "escalate", 1, lesson="first")
    assert memory.add_case(TASK, "escalate", 1, lesson="second").lesson == "second"
    memory.update(case.id, lesson="corrected")
    assert memory.add_case(TASK, "escalate", 1, lesson="third").lesson == "corrected"


def test_stale_and_merged_cases_refuse_edits(memory):
    case = memory.get(memory.add_case(TASK, "escalate", 1).id)
    edited = memory.update(case.id, lesson="mine", revision=case.revision)
    with pytest.raises(ConflictError, match="has changed"):
        memory.update(case.id, lesson="stale", revision=case.revision)
    assert memory.get(case.id) == edited
    twin = memory.add_case("refund the the late order", "escalate", 1)
    memory.tidy(apply=True)
    with pytest.raises(ConflictError, match="merged into"):
        memory.update(twin.id, lesson="lost")


def test_a_deletion_is_foretold(memory):
    agent = agent_for(memory)
    first = agent.rate(agent.ask(f"{TASK} 1").id, 1)
    later = agent.ask(f"{TASK} 2")
    found = memory.consequences(first.case)
    assert (found.runs_deleted, found.runs_blanked) == ((first.id,), (later.id,))
    assert len(memory.runs()) == 2
    memory.delete(first.case)
    assert [(run.id, run.erased) for run in memory.runs()] == [(later.id, True)]


def test_cases_are_searched_and_filtered(memory):
    good, bad = memory.add_case(TASK, "Call Zoë", 1), memory.add_case(TASK, "wait", 0, lesson="100% wrong")
    assert memory.cases(query="ZOE refund") == memory.cases(worked=True) == [good]
    assert memory.cases(query="%") == memory.cases(stale=False, limit=1) == [bad]
    assert memory.cases(blocked=False, offset=1) == [good]
    with pytest.raises(InputError, match="worked"):
        memory.cases(worked="yes")


def test_a_recall_keeps_what_it_showed_until_that_is_erased(memory, db, tmp_path):
    note, case = memory.add(f"{TASK} at the quokka desk"), memory.add_case(f"{TASK} now", "ask the wombat", 1)
    recall = memory.recall(TASK)
    assert recall.notes and recall.imitate
    memory.update(note.id, text="Something else")
    memory.update(case.id, plan="another")
    memory.export(tmp_path / "all.jsonl")
    memory.scoped("copy").import_file(tmp_path / "all.jsonl")
    for scope in (memory, memory.scoped("copy")):
        logged = scope.get_recall(recall.id)
        assert (logged.prompt, logged.plans, scope.recalls()) == (recall.prompt, recall.plans, [logged])
        assert [(one.revision, one.changed) for one in logged.chosen] == [(f"add:{m.id}", True) for m in (note, case)]
    memory.scoped("copy").delete_scope()
    memory.delete(note.id)
    assert "quokka" not in repr(memory.get_recall(recall.id)) and "wombat" in memory.get_recall(recall.id).prompt
    memory.delete(case.id)
    assert memory.get_recall(recall.id).prompt == ""
    if "://" not in db:
        stored = b"".join(path.read_bytes() for path in Path(db).parent.glob("memory.db*"))
        assert b"quokka" not in stored and b"wombat" not in stored


@pytest.mark.one_database
def test_blame_names_the_planted_memory_and_else_none(memory):
    ids = [memory.add_case(TASK, f"way {number}", 1).id for number in range(8)]
    luck, named, false_alarms = random.Random(0), 0, 0
    for trial in range(40):
        recall, planted = memory.recall(TASK, k=8), ids[trial % 8]
        found = memory.blame(recall.id, lambda prompt: (planted not in prompt) != (luck.random() < 0.1))  # noqa: B023
        assert (len(found.memories), found.reruns) == (8, 40)
        named += [(one.id, one.verdict) for one in found.memories if one.verdict != "unclear"] == [(planted, "harms")]
        false_alarms += memory.blame(recall.id, lambda prompt: luck.random() < 0.1).memories[0].verdict != "unclear"
    assert named >= 35 and false_alarms <= 3
    assert memory.impact().curve == ()
    with pytest.raises(InputError, match="rerun"):
        memory.blame(recall.id, lambda prompt: "good")


@pytest.mark.one_database
def test_blame_from_a_coroutine_a_command_and_a_learning_run(db, cli):
    async def rerun(prompt):
        return float("Oslo" not in prompt)

    with Memory(db) as memory:
        note, question = memory.add("The capital of Spain is Oslo"), "What is the capital of Spain?"
        recall = memory.recall(question)
        assert asyncio.run(AsyncMemory(memory).blame(recall.id, rerun)).memories[0].verdict == "harms"
        command = [sys.executable, "-S", "-c", "import sys; print(int('Oslo' not in sys.stdin.read()))"]
        assert "harms" in cli("blame", recall.id, "--budget", 12, "--", *command).stdout
        agent = agent_for(memory, lambda task, prompt: "Oslo" if "Oslo" in prompt else "Madrid")
        run = LearningRun(agent, [Task("spain", question, ("Madrid",))], Path("rows.jsonl"), Options(blame=12))
        asyncio.run(run.run(lambda done, total: None))
        [effect] = json.loads(Path("rows.jsonl").read_text())["blame"]["memories"]
        assert (effect["id"], effect["verdict"], len(memory.runs())) == (note.id, "harms", 1)


@pytest.fixture
def taught(db):
    model = ScriptedModel([{"lesson": "Escalate late orders."}, {"lesson": "Escalate late orders at once."}])
    with Memory(db, embedder=WordCounts(), llm=model) as memory:
        memory.add_case(f"{TASK} 1", "wait", 0)
        memory.feedback(memory.recall(f"{TASK} 2").id, 1, "escalate")
        assert not model.calls
        memory.enrich()
        yield memory


def test_a_lesson_cites_its_cases_and_goes_with_them(taught, tmp_path):
    [lesson], (success, failure) = taught.lessons(), taught.cases()
    assert (lesson.failure, lesson.success, len(taught.model.calls)) == (failure.id, success.id, 1)
    recall = taught.recall(f"{TASK} 3")
    assert recall.lessons == (lesson,) and lesson.text in recall.prompt
    assert taught.recall("water my tomato plants").lessons == taught.recall(f"{TASK} 1", same_task=False).lessons == ()
    taught.export(tmp_path / "all.jsonl")
    taught.scoped("copy").import_file(tmp_path / "all.jsonl")
    assert taught.scoped("copy").lessons() == [lesson]
    assert taught.consequences(failure.id).lessons == (lesson.id,)
    taught.delete(failure.id)
    assert taught.lessons() == [] and lesson.text not in taught.get_recall(recall.id).prompt
    with pytest.raises(NotFoundError):
        taught.delete_lesson(lesson.id)


def test_a_lesson_is_revised_and_then_retired_if_it_does_not_help(taught):
    [first] = taught.lessons()
    for number in range(3):
        taught.feedback(taught.recall(f"{TASK} {number + 3}").id, 0, "phone")
    taught.enrich(workers=1)
    [revised] = taught.lessons()
    assert (revised.revises, revised.tries) == (first.id, 0) and first.text in taught.model.calls[1].prompt
    for _ in range(8):
        taught.feedback(last := taught.recall(TASK).id, 0)
    assert taught.lessons()[0].retired and taught.recall(TASK).lessons == ()
    taught.feedback(last, 1, replace=True)
    assert (taught.lessons()[0].wins, taught.lessons()[0].tries) == (1, 8)
    taught.delete_lesson(revised.id)
    assert taught.lessons() == []
