import asyncio
import random

import pytest
from agents import Agent, RunConfig, Runner, SessionSettings, SQLiteSession
from agents.testing import ScriptedModel, assistant_message, function_call

from casenote.integrations.openai_agents import CasenoteSession

ITEMS = [
    {"role": "user", "content": "I live in Lisbon"},
    {"role": "user", "content": "ok"},
    {"role": "user", "content": " "},
    {"role": "user", "content": "a NUL \0 and half a pair \ud800"},
    {"role": "system", "content": "Be brief"},
    {"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}, {"type": "input_text", "text": "42"}]},
    {"id": "m1", "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Noted, Lisbon"}]},
    {"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "x" * 200_000},
    {"type": "function_call_output", "call_id": "c1", "output": "1.0", "z": {"b": 1.0, "a": None}},
]


@pytest.mark.one_database
def test_it_agrees_with_the_reference_on_random_operations(backend):
    chance, settings = random.Random(1), {"a": None, "ab": SessionSettings(limit=3)}
    pairs = [
        (CasenoteSession(backend, name, session_settings=own), SQLiteSession(name, session_settings=own))
        for name, own in settings.items()
    ]

    async def compare():
        for _ in range(80):
            ours, theirs = chance.choice(pairs)
            name, *arguments = chance.choices(
                [
                    ("add_items", chance.choices(ITEMS, k=chance.randint(0, 4))),
                    ("get_items", chance.choice([None, -1, 0, 2, 99])),
                    ("pop_item",),
                    ("clear_session",),
                ],
                weights=[8, 8, 4, 1],
            )[0]
            assert repr(await getattr(ours, name)(*arguments)) == repr(await getattr(theirs, name)(*arguments))
        assert backend.count() > 0
        for ours, theirs in pairs:
            await ours.clear_session()
            theirs.close()
        assert backend.count() == 0

    asyncio.run(compare())


def test_erasing_a_note_takes_its_item_out_and_each_item_is_popped_once(backend):
    session = CasenoteSession(backend, "chat")
    items = [{"role": "user", "content": f"The code of locker {number} is secret"} for number in range(5)]

    async def check():
        await session.add_items(items)
        backend.delete(next(note.id for note in backend.list() if "locker 0" in note.text))
        popped = await asyncio.gather(*(session.pop_item() for _ in range(5)))
        assert sorted(filter(None, popped), key=repr) == items[1:]

    asyncio.run(check())


@pytest.mark.one_database
@pytest.mark.parametrize("streamed", [False, True])
def test_a_run_recalls_stores_and_takes_feedback(billing, streamed):
    billing.add("The bakery pays by card")
    session = CasenoteSession(billing, "chat")
    search = function_call("search_memory", {"query": "how does the bakery pay?"}, call_id="c1")
    model = ScriptedModel([[search], [assistant_message("I refunded the second payment of 14 crowns.")]])
    agent = Agent("Clerk", instructions="Be brief.", model=model, tools=[session.tool()])
    options = {
        "session": session,
        "run_config": RunConfig(call_model_input_filter=session.inject, tracing_disabled=True),
    }

    async def run():
        if streamed:
            result = Runner.run_streamed(agent, "Refund a double charge, please", **options)
            assert [event async for event in result.stream_events()]
        else:
            result = await Runner.run(agent, "Refund a double charge, please", **options)
        assert await session.get_items() == result.to_input_list()

    asyncio.run(run())
    first, second = (call.system_instructions for call in model.calls)
    assert first == second and first.startswith("Be brief.") and "later payment" in first and "please" not in first
    assert "pays by card" in model.calls[1].input[-1]["output"]
    assert [note.role for note in billing.list(thread="chat")] == ["assistant", "user"]
    billing.feedback(session.recall_id, 1)


def run(session, text, *steps, tools=()):
    model = ScriptedModel([[step] for step in steps])
    config = RunConfig(call_model_input_filter=session.inject, tracing_disabled=True)
    Runner.run_sync(Agent("Clerk", model=model, tools=list(tools)), text, session=session, run_config=config)
    return model.calls


@pytest.mark.one_database
def test_a_session_that_is_made_for_each_request_keeps_a_plain_answer_and_no_reasoning(backend):
    for text, reply in (("Book me a table", "<think>Hm, when</think>Is it for tonight?"), ("Yes", "I booked it")):
        run(CasenoteSession(backend, "chat"), text, assistant_message(reply))
    assert [note.text for note in backend.list()] == ["I booked it", "Yes", "Is it for tonight?", "Book me a table"]
    assert [one.task for one in backend.recalls()] == ["Book me a table"] * 2


@pytest.mark.one_database
def test_an_agent_that_is_a_tool_does_not_take_over_the_turns_recall(billing):
    session = CasenoteSession(billing, "chat")
    inner = Agent("Weather", model=ScriptedModel([[assistant_message("Rain")]])).as_tool("weather", "The weather")
    call = function_call("weather", {"input": "Will it rain in Oslo?"}, call_id="c1")
    first, second = run(session, "Refund a double charge", call, assistant_message("Refunded"), tools=[inner])
    assert "later payment" in first.system_instructions == second.system_instructions
    assert billing.get_recall(session.recall_id).task == "Refund a double charge"


@pytest.mark.one_database
def test_the_search_tool_keeps_to_the_filters_and_does_not_find_the_question(backend):
    backend.add("The vault code is 4471", role="tool")
    session = CasenoteSession(backend, "chat", role="user")
    search = function_call("search_memory", {"query": "What is the vault code?"}, call_id="c1")
    _, second = run(session, "What is the vault code?", search, assistant_message("No idea"), tools=[session.tool()])
    assert second.input[-1]["output"] == "Nothing is stored about that."
