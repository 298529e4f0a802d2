"""Real replies of SmolLM2-1.7B, in the order that it gave them. The tools run for real."""

import json
from pathlib import Path

import pytest
from support.agents import calls

from casenote import Agent, Limits
from casenote.testing import ScriptedModel

TRANSCRIPTS = json.loads(Path(__file__).with_name("smollm2_replies.json").read_text())


def replay(memory, name, question, files=(), **options):
    replies = [calls(*reply["calls"]) if "calls" in reply else reply["text"] for reply in TRANSCRIPTS[name]]
    model = ScriptedModel(replies)
    run = Agent(memory, model=model, **options).ask(question, files=files)
    assert (run.status, len(model.calls)) == ("answered", len(replies))
    return run, model.calls[-1].prompt


@pytest.mark.parametrize(
    ("name", "question", "result", "wrong"),
    [
        ("miscopied product", "What is 73519 * 2846?", 73519 * 2846, "20,923,507,400"),
        ("guessed product", "What is 48213 * 917?", 48213 * 917, "4,506,021"),
        ("miscopied power", "What is 17 to the power of 6?", 17**6, "241,375,69"),
    ],
)
def test_a_wrong_number_never_reaches_the_planners_review(memory, name, question, result, wrong):
    run, review = replay(memory, name, question)
    assert wrong in str(TRANSCRIPTS[name]) and wrong not in review
    assert str(result) in review and run.answer == str(result)


def test_failed_calls_do_not_hide_what_the_file_said(memory):
    Path("harbour.txt").write_text("Harbour notes\nThe harbour master is Odile Marsh.\n")
    run, review = replay(memory, "failed calls", "Who is the harbour master?", files=["harbour.txt"])
    assert [step.is_error for step in run.steps if step.tool] == [False, True, True, True, True]
    assert "is Odile Marsh" in review


def test_repeated_searches_end_in_an_answer(memory, shared_data):
    entry = json.loads((shared_data / "hotpotqa" / "questions.json").read_bytes())[2]
    memory.add_many({"id": title, "text": f"{title}\n{''.join(text)}"} for title, text in entry["context"])
    run, review = replay(memory, "two hops", entry["question"], limits=Limits(cycles=1))
    assert any("repeated" in step.text for step in run.steps if step.kind == "problem")
    assert {title for title, _ in entry["supporting_facts"]} <= set(run.notes)
    assert entry["answer"] in review
