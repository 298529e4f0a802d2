"""An agent of the OpenAI Agents SDK that remembers across sessions. Run it with a model's name."""

import sys

from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
from openai import AsyncOpenAI

from casenote import Memory
from casenote.integrations.openai_agents import CasenoteSession

agent = Agent("Helper", instructions="Be brief.", model=OpenAIChatCompletionsModel(sys.argv[1], AsyncOpenAI()))

with Memory("openai-agents.db", scope="ana") as memory:
    for session_id, text in [("monday", "My dog is called Biscuit. Say hello."), ("friday", "What is my dog called?")]:
        session = CasenoteSession(memory, session_id)
        config = RunConfig(call_model_input_filter=session.inject, tracing_disabled=True)
        answer = Runner.run_sync(agent, text, session=session, run_config=config).final_output
        print(answer)
    memory.feedback(session.recall_id, float("Biscuit" in answer))
