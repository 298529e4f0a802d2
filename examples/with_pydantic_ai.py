"""A pydantic-ai agent that remembers across conversations. Run it with a model's name."""

import sys

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

from casenote import Memory
from casenote.integrations.pydantic_ai import CasenoteMemory

with Memory("pydantic-ai.db", scope="ana") as memory:
    agent = Agent(OpenAIChatModel(sys.argv[1]), instructions="Be brief.", capabilities=[CasenoteMemory(memory)])
    for text in ["My dog is called Biscuit. Say hello.", "What is my dog called?"]:
        result = agent.run_sync(text)
        print(result.output)
    memory.feedback(CasenoteMemory.recall_id(result), float("Biscuit" in result.output))
