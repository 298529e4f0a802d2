"""A LangGraph agent that remembers across threads. Run it with a model's name; it also needs langchain-openai."""

import sys

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

from casenote import Memory
from casenote.integrations.langgraph import CasenoteStore

with Memory("langgraph.db") as memory:
    store = CasenoteStore(memory)
    model = store.remembering(ChatOpenAI(model=sys.argv[1], max_completion_tokens=200), ("users", "{user_id}"))

    builder = StateGraph(MessagesState)
    builder.add_node("chat", lambda state: {"messages": model.invoke(state["messages"])})
    graph = builder.add_edge(START, "chat").compile(store=store)

    for thread, text in [("monday", "My dog is called Biscuit. Say hello."), ("friday", "What is my dog called?")]:
        config = {"configurable": {"user_id": "ana", "thread_id": thread}}
        reply = graph.invoke({"messages": text}, config)["messages"][-1]
        print(reply.text)
    store.memory(("users", "ana")).feedback(reply.response_metadata["recall_id"], float("Biscuit" in reply.text))
