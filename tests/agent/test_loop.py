import asyncio
import threading

import pytest
from support.agents import answer, calls, plan

from casenote import Agent, InputError, Limits, ModelError, Reply, Usage
from casenote.testing import ScriptedModel

PRODUCT = ("calculate", {"expression": "73519 * 2846"})


def ask(memory, replies, question="What is 73519 * 2846?", **options):
    model = ScriptedModel(replies)
    return Agent(memory, model=model, **options).ask(question), model


def of_kind(run, kind):
    return [step for step in run.steps if step.kind == kind]


def test_plans_calls_a_tool_and_answers(memory):
    seen = []
    replies = [plan("Multiply"), calls(PRODUCT), Reply("It is 209235074.", usage=Usage(5, 2)), answer(209235074)]
    run, model = ask(memory, replies, on_step=seen.append)
    assert (run.status, run.answer, run.plan) == ("answered", "209235074", ("Multiply",))
    assert [step.kind for step in run.steps] == ["plan", "step", "tool", "result", "answer"]
    assert tuple(seen) == run.steps
    assert (run.usage.model_calls, run.usage.tool_calls, run.usage.input_tokens) == (4, 1, 5)
    assert model.calls[2].messages[-1].text == "209235074"


def test_recalls_before_planning_and_drops_citations(memory):
    note = memory.add("Alice lives in Lisbon")
    case = memory.add_case("Where does Bob live?", ["search the notes for Bob"], 1.0)
    run, model = ask(memory, [plan("Look"), "Lisbon", answer(f"Lisbon [{note.id}]")], "Where does Alice live?")
    assert "Alice lives in Lisbon" in model.calls[0].prompt and "search the notes for Bob" in model.calls[0].prompt
    assert (run.answer, run.notes, run.cases) == ("Lisbon", (note.id,), (case.id,))


def test_plans_again_with_a_shared_history_and_separate_models(memory):
    planner = ScriptedModel([plan("First"), plan("Second"), answer("done")], name="big")
    executor = ScriptedModel(["apples", "pears"], name="small")
    run = Agent(memory, planner=planner, executor=executor).ask("Name fruit")
    assert (run.plan, run.planner, run.executor) == (("First", "Second"), "big", "small")
    assert "apples" in executor.calls[1].prompt
    assert "apples" in planner.calls[2].prompt and "pears" in planner.calls[2].prompt


def test_a_reply_s_state_is_sent_back(memory):
    thinking = Reply(tool_calls=calls(PRODUCT).tool_calls, state="reasoning")
    _, model = ask(memory, [plan("Multiply"), thinking, "ok", answer("ok")])
    assert model.calls[2].messages[-2].state == "reasoning"


def test_a_miscopied_number_is_put_back(memory):
    wrong = "20,923,507,400"
    run, model = ask(memory, [plan("Multiply"), calls(PRODUCT), f"It is {wrong}.", answer(wrong), answer(wrong)])
    assert run.answer == "209235074"
    assert wrong not in model.calls[3].prompt and "is in no result" in model.calls[4].prompt


def test_a_guessed_number_sends_the_executor_to_a_tool(memory):
    run, _ = ask(memory, [plan("Multiply"), "It is 208111222.", calls(PRODUCT), "209235074", answer("209,235,074")])
    assert (run.answer, run.usage.tool_calls) == ("209,235,074", 1)


def test_a_number_from_nowhere_is_kept_and_flagged(memory):
    run, _ = ask(memory, [plan("Recall"), "299792458", "299792458", answer("299792458")], "Light's speed in m/s?")
    assert run.answer == "299792458"
    assert "is in no note or tool result" in of_kind(run, "problem")[-1].text


def test_a_repeated_call_is_not_run_again(memory):
    run, model = ask(memory, [plan("Multiply"), calls(PRODUCT, PRODUCT), calls(PRODUCT), answer("209235074")])
    assert (run.status, run.usage.tool_calls) == ("answered", 1)
    assert "Result: 209235074" in model.calls[-1].prompt


def test_a_call_may_be_repeated_after_another(memory):
    listing, writing = calls(("list_files", {})), calls(("write_file", {"path": "a.txt", "text": "x"}))
    run, _ = ask(memory, [plan("Write"), listing, writing, listing, "ok", answer("ok")])
    assert [step.text for step in of_kind(run, "tool")] == ["(no files)", "Wrote a.txt.", "a.txt"]


def test_bad_calls_and_bad_tools_become_results(memory):
    release = threading.Event()

    def crash():
        raise RuntimeError("boom")

    def hang():
        release.wait()

    bad = calls(("nope", {}), ("calculate", "{oops"), ("crash", {}), ("hang", {}))
    run, model = ask(
        memory, [plan("Try"), bad, "No luck", answer("?")], tools=[crash, hang], limits=Limits(tool_seconds=0.3)
    )
    release.set()
    assert [step.is_error for step in of_kind(run, "tool")] == [True] * 4
    assert all(cause in model.calls[2].prompt for cause in ("no tool 'nope'", "not valid JSON", "boom", "not finish"))
    assert run.status == "answered"


def test_a_failed_call_is_retried_only_once(memory):
    failing = calls(("calculate", {"expression": "1/0"}))
    run, _ = ask(memory, [plan("Divide"), failing, failing, failing, answer("undefined")])
    assert (run.answer, run.usage.tool_calls) == ("undefined", 2)


def test_an_unusable_plan_makes_the_task_the_step(memory):
    run, _ = ask(memory, ["no JSON", "still none", calls(PRODUCT), "", answer("209235074")])
    assert (run.plan, run.answer) == (("Do the task.",), "209235074")


def test_only_empty_replies_end_in_a_clear_failure(memory):
    run, _ = ask(memory, lambda messages: "")
    assert (run.status, run.answer) == ("failed", None)
    assert "no usable reply" in run.error


def test_an_outage_keeps_the_best_answer_so_far(memory):
    run, _ = ask(memory, [plan("Multiply"), calls(PRODUCT), ConnectionError("down")])
    assert (run.status, run.answer) == ("failed", "209235074")
    assert "down" in run.error


def test_a_hung_model_meets_the_deadline(memory):
    release = threading.Event()
    run, _ = ask(memory, lambda messages: release.wait() and "", limits=Limits(seconds=1))
    release.set()
    assert run.status == "failed" and "had not finished" in run.error


def endless():
    """Always another plan, or another call."""
    numbers = iter(range(10**6))

    def reply(messages):
        if "JSON" in messages[0].text:
            return {"answer": "", "steps": [f"step {next(numbers)}" for _ in range(9)]}
        return calls(("calculate", {"expression": f"{next(numbers)} + 1"}))

    return reply


def test_tool_calls_and_tokens_are_bounded(memory):
    run, _ = ask(memory, endless(), limits=Limits(tool_calls=3))
    assert (run.status, run.usage.tool_calls) == ("stopped", 3) and run.answer
    run, _ = ask(memory, endless(), limits=Limits(tokens=400))
    assert run.status == "stopped" and "400 tokens" in run.error


def test_cycles_and_steps_are_bounded(memory):
    agent = Agent(
        memory,
        planner=ScriptedModel(endless()),
        executor=ScriptedModel(lambda _: "ok"),
        limits=Limits(cycles=2, steps=3),
    )
    run = agent.ask("Go on")
    assert [len(step.plan) for step in of_kind(run, "plan")] == [3, 3]
    assert (run.status, run.answer) == ("stopped", "ok")


def test_attached_files_can_be_read_and_their_facts_kept(memory, tmp_path):
    (tmp_path / "stock.txt").write_text("The depot holds 48213 bolts.")
    facts = [("The depot holds 48213 bolts.", 1), ("It holds 99881 nuts.", 1), ("It is red.", 7)]
    reading = calls(("read_file", {"path": "/files/stock.txt"}))
    listed = {"facts": [{"text": text, "source": source} for text, source in facts]}
    agent = Agent(memory, model=ScriptedModel([plan("Read"), reading, "48213", answer("48213"), listed]))
    run = agent.ask("How many bolts?", files=[tmp_path / "stock.txt"])
    [note] = agent.keep(run.id)
    assert (note.text, note.source, note.metadata["run"]) == (facts[0][0], "/files/stock.txt", run.id)


def test_ask_works_inside_a_running_loop(memory):
    async def notebook_cell():
        return ask(memory, [plan("Think"), "4", answer("4")])[0]

    assert asyncio.run(notebook_cell()).answer == "4"


def test_bad_arguments_are_refused(memory):
    with pytest.raises(ModelError, match="no model is named"):
        Agent(memory)
    with pytest.raises(InputError, match="cycles"):
        Limits(cycles=0)
    with pytest.raises(InputError, match="empty"):
        ask(memory, [], " ")
