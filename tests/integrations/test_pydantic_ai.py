import asyncio
import random

import pytest
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel as Model

from casenote import AsyncMemory
from casenote.integrations.pydantic_ai import CasenoteMemory

pytestmark = pytest.mark.one_database

ANSWER = "I refunded the second payment of 14 crowns."


def parts(result):
    return [(part.part_kind, getattr(part, "content", None)) for one in result.all_messages() for part in one.parts]


def test_random_conversations_go_as_without_memory_and_are_stored_once(backend):
    def weather(city: str) -> str:
        return "rain"

    chance, asked = random.Random(1), []
    options = {"model": Model(custom_output_text=ANSWER), "instructions": "Be brief.", "tools": [weather]}
    agents = Agent(**options, capabilities=[CasenoteMemory(AsyncMemory(backend))]), Agent(**options)
    histories = [None, None]
    for number in range(10):
        asked.append(f"{chance.choice(['My parcel is late', 'Wie spät ist es?', '{{ braces }}'])}, number {number}")
        prompt = chance.choice([asked[-1], [asked[-1]]])
        histories = histories if chance.random() < 0.7 else [None, None]
        ours, theirs = (one.run_sync(prompt, message_history=own) for one, own in zip(agents, histories, strict=True))
        assert parts(ours) == parts(theirs)
        histories = [ours.all_messages(), theirs.all_messages()]
    assert [note.text for note in reversed(backend.list(role="user"))] == asked
    assert backend.count(role="assistant") == 10


def test_overlapping_runs_each_get_their_own_users_memory(billing):
    memories = {"ana": billing, "bo": billing.scoped("default/bo")}
    capability = CasenoteMemory(lambda ctx: memories[ctx.deps], tool=True)
    agent = Agent(Model(custom_output_text=ANSWER), deps_type=str, instructions="Be brief.", capabilities=[capability])

    async def streamed(user):
        async with agent.run_stream("Refund a double charge, please", deps=user) as result:
            await result.get_output()
        return result

    async def both():
        return await asyncio.gather(streamed("ana"), agent.run("Refund a double charge, please", deps="bo"))

    for user, result in zip(memories, asyncio.run(both()), strict=True):
        assert ("later payment" in result.all_messages()[0].instructions) == (user == "ana")
        assert "tool-return" in dict(parts(result))
        assert [note.role for note in memories[user].list()] == ["assistant", "user"]
        memories[user].feedback(capability.recall_id(result), 1)
