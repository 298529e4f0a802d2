import asyncio
import json
from pathlib import Path

import pytest
from support.agents import one_step

from casenote import InputError, ModelError
from casenote.agent import comparison
from casenote.agent.learning import Learner, LearningRun, Options
from casenote.agent.tasks import Task
from casenote.store import recalls
from casenote.testing import ScriptedModel

CAPITALS = {"France": "Paris", "Spain": "Madrid", "Italy": "Rome", "Peru": "Lima"}
TASKS = [Task(land, f"What is the capital of {land}?", (city,)) for land, city in CAPITALS.items()]
OUTPUT = Path("results.jsonl")


def right(task, prompt):
    return CAPITALS[task.split()[-1].rstrip("?")]


def go(memory, answer_for=right, tasks=TASKS, **options):
    reply = one_step(answer_for)
    model = ScriptedModel(lambda messages: reply(messages[0].text, messages[1].text))
    run = LearningRun(Learner(memory, model=model), tasks, OUTPUT, Options(**options))
    asyncio.run(run.run(lambda done, total: None))
    return [json.loads(line) for line in OUTPUT.read_text().splitlines()], model


def outcomes(memory):
    return sorted(case.outcomes for case in memory.cases())


def test_each_task_teaches_the_next(memory):
    rows, _ = go(memory, lambda task, prompt: "Oslo" if "Spain" in task else right(task, prompt))
    assert [row["reward"] for row in rows] == [1, 0, 1, 1]
    assert [len(row["cases"]) for row in rows] == [0, 1, 1, 1]  # They share one plan.
    assert [case.worked for case in memory.cases()] == [True, True, False, True]
    with memory._context.read() as transaction:
        assert recalls.rewards(transaction) == [1, 0, 1, 1]


@pytest.mark.parametrize("own_cases", [False, True])
def test_a_task_sees_its_own_case_only_on_request(memory, own_cases):
    rows, _ = go(memory, tasks=TASKS[:1], passes=2, own_cases=own_cases)
    assert bool(rows[1]["cases"]) == own_cases


def test_frozen_memory_is_used_and_not_taught(memory):
    case = memory.add_case("What is the capital of Chad?", ["look it up"], 1.0)
    rows, _ = go(memory, frozen=True, concurrency=3)
    assert [row["cases"] for row in rows] == [[case.id]] * 4 and memory.cases() == [case]


def test_a_provider_failure_is_unjudged_and_retried_on_resume(memory):
    def flaky(task, prompt):
        if "Spain" in task:
            raise ConnectionError("down")
        return right(task, prompt)

    rows, _ = go(memory, flaky)
    assert [row["reward"] for row in rows] == [1, None, 1, 1] and outcomes(memory) == [1] * 3
    rows, model = go(memory)
    assert [row["reward"] for row in rows] == [1] * 4 and len(model.calls) == 3


def test_an_outage_stops_the_run(memory):
    def down(task, prompt):
        raise ConnectionError("down")

    with pytest.raises(ModelError, match="3 tasks in a row"):
        go(memory, down)
    assert memory.cases() == []


def test_a_failed_judge_is_asked_again_without_rerunning_the_task(memory):
    judge = ScriptedModel([TimeoutError("slow"), {"reason": "Same city.", "correct": True}])
    [row], _ = go(memory, lambda *_: "It is Paris", TASKS[:1], judge=judge)
    assert row["reward"] is None and memory.cases() == []
    [row], model = go(memory, tasks=TASKS[:1], judge=judge)
    assert (row["reward"], memory.cases()[0].reason, model.calls) == (1, "Same city.", [])


def test_a_kill_between_the_result_and_its_case_loses_nothing(memory, monkeypatch):
    def killed(*arguments, **options):
        raise OSError("killed")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="killed"):
        patch.setattr(type(memory), "rate", killed)
        go(memory)
    with OUTPUT.open("a") as file:
        file.write('{"task_id": "Spain", "pa')
    rows, model = go(memory)
    assert [row["task_id"] for row in rows] == list(CAPITALS)
    assert outcomes(memory) == [1] * 4 and len(model.calls) == 9


def test_another_file_or_other_options_are_not_resumed(memory):
    go(memory, tasks=TASKS[:1])
    with pytest.raises(InputError, match="frozen"):
        go(memory, frozen=True)
    OUTPUT.write_text("my own notes")
    with pytest.raises(InputError, match="not a result"):
        go(memory)
    assert OUTPUT.read_text() == "my own notes"


def test_compare_pairs_the_arms_and_learns_once(memory):
    rows, _ = go(memory, lambda task, prompt: right(task, prompt) if "Plan:" in prompt else "?", compare=True)
    found = {(one.arm, one.baseline): (one.difference, one.differing) for one in comparison.differences(rows)}
    assert found == {
        ("similarity", "no cases"): (0.75, 3),
        ("trained", "no cases"): (0.75, 3),
        ("trained", "similarity"): (0, 0),
    }
    assert outcomes(memory) == [1] * 4
