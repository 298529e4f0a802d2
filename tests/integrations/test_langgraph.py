import asyncio
import random

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from casenote import InputError
from casenote.integrations.langgraph import CasenoteStore

pytestmark = pytest.mark.one_database

LABELS = ["a", "ab", "a/b", "%2F", "ü "]
KEYS = ["k", "", "K\0", '"k"']
FILTERS = [
    None,
    {"n": 1},
    {"n": {"$gte": 1, "$lt": 3}},
    {"n": {"$ne": 0}, "tags": ["x"]},
    {"who": {"name": "Ana"}},
    {"who": {"name": {"$eq": None}}},
    {"absent": None},
]


def contents(items):
    return [(item.namespace, item.key, item.value) for item in items if item]


def test_it_agrees_with_the_reference_on_random_operations(backend):
    ours, theirs, chance = CasenoteStore(backend), InMemoryStore(), random.Random(1)

    def labels(least, extra=()):
        return tuple(chance.choices([*LABELS[: chance.choice([2, 5])], *extra], k=chance.randint(least, 2)))

    def put():
        who = {"name": chance.choice(["Ana", "Bo", None])}
        value = {"n": chance.randint(0, 3), "tags": chance.choice([[], ["x"]]), "who": who}
        index = chance.choice([None, False, ["who.name"], ["absent"]])
        return PutOp(labels(1), chance.choice(KEYS), value if chance.random() < 0.75 else None, index)

    for _ in range(40):
        ops = [put(), put(), GetOp(labels(1), chance.choice(KEYS))]
        assert contents(ours.batch(ops)) == contents(theirs.batch(ops))

        prefix, filter = labels(0), chance.choice(FILTERS)
        # Neither promises an order among namespaces.
        wanted = sorted(contents(theirs.search(prefix, filter=filter, limit=999)), key=lambda item: item[0])
        offset, limit = chance.randint(0, 2), chance.choice([0, 2, 999])
        assert contents(ours.search(prefix, filter=filter, offset=offset, limit=limit)) == wanted[offset:][:limit]
        if chance.random() < 0.2:
            ranked = contents(ours.search(prefix, query="Ana", filter=filter, limit=999))
            assert sorted(ranked, key=lambda item: item[:2]) == sorted(wanted, key=lambda item: item[:2])

        # The reference also lists namespaces that were only read, or are empty again.
        live = InMemoryStore()
        live.batch([PutOp(*item) for item in contents(theirs.search((), limit=999))])
        options = {"prefix": labels(0, "*")[:1], "suffix": labels(0, "*")[:1], "max_depth": chance.choice([None, 1])}
        options |= {"offset": offset, "limit": limit}
        assert ours.list_namespaces(**options) == live.list_namespaces(**options)


def test_a_query_ranks_indexed_items_and_keeps_users_apart(backend):
    store = CasenoteStore(backend)
    for number in range(12):
        store.put(("users", "ana"), f"pet{number}", {"text": f"my cat number {number} is asleep", "kind": "pet"})
    store.put(("users", "ana"), "tea", {"text": "green tea every morning, even with the cat", "kind": "drink"})
    store.put(("users", "ana"), "pin", {"text": "green tea locker"}, index=False)
    store.put(("users", "anabel"), "tea", {"text": "green tea"})
    [best] = asyncio.run(store.asearch(("users", "ana"), query="green tea", limit=1))
    assert (best.namespace, best.key) == (("users", "ana"), "tea") and 0 < best.score <= 1
    assert [item.key for item in store.search(("users",), query="cat asleep", filter={"kind": "drink"}, limit=1)] == [
        "tea"
    ]

    store.put(("users", "ana"), "tea", {"text": "coffee"}, index=False)
    changed = store.get(("users", "ana"), "tea")
    assert changed.created_at == best.created_at < changed.updated_at
    assert not [note for note in store.memory(("users", "ana")).list() if "tea" in note.text]
    assert CasenoteStore(backend.scoped("default/users.ana")).list_namespaces() == []
    with pytest.raises(InputError, match="JSON"):
        store.put(("users", "bo"), "k", {"text": "fine", "set": {1}})
    assert store.memory(("users", "bo")).count() == 0


def test_a_graph_recalls_stores_and_takes_feedback(backend):
    store, prompts = CasenoteStore(backend), []
    ana = store.memory(("users", "ana"))
    ana.add_case("Refund a double charge", "Refund only the later payment", 1)

    def look_up():
        """Looks the payments up."""
        get_store().put(("audit",), "last", {"tool": "look_up"})
        return "two payments"

    def chat_model(messages):
        prompts.append(messages[0].text)
        if messages[-1].type == "human":
            return AIMessage("", tool_calls=[{"name": "look_up", "args": {}, "id": "c1"}])
        return AIMessage("I refunded the second payment of 14 crowns.")

    model = store.remembering(RunnableLambda(chat_model), ("users", "{user_id}"))
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([look_up]))
    builder.add_node("chat", lambda state: {"messages": model.invoke([SystemMessage("Be brief."), *state["messages"]])})
    builder.add_edge(START, "chat").add_conditional_edges("chat", tools_condition).add_edge("tools", "chat")
    graph = builder.compile(checkpointer=InMemorySaver(), store=store)

    def ask(user, thread):
        config = {"configurable": {"user_id": user, "thread_id": thread}}
        return graph.invoke({"messages": "Refund a double charge for me"}, config)["messages"]

    _, call, _, reply = ask("ana", "t1")
    assert prompts[0] == prompts[1] and prompts[0].startswith("Be brief.") and "later payment" in prompts[0]
    assert call.response_metadata["recall_id"] == reply.response_metadata["recall_id"]
    ana.feedback(reply.response_metadata["recall_id"], 1)
    assert [(note.role, note.thread) for note in ana.list()] == [("assistant", "t1"), ("user", "t1")]
    ask("bo", "t2")
    assert prompts[2] == "Be brief." and store.get(("audit",), "last")
    with pytest.raises(InputError, match="user_id"):
        ask(None, "t3")


def said(memory):
    return [(note.role, note.text) for note in reversed(memory.list())]


@pytest.mark.parametrize("way", ["invoke", "ainvoke", "stream", "astream"])
def test_each_way_to_call_a_chat_model_recalls_and_stores(billing, way):
    async def collected(chunks):
        return [chunk async for chunk in chunks]

    model = CasenoteStore(billing).remembering(GenericFakeChatModel(messages=iter(["I refunded it"])))
    finish = {"invoke": lambda one: [one], "ainvoke": lambda one: [asyncio.run(one)], "stream": list}
    parts = finish.get(way, lambda chunks: asyncio.run(collected(chunks)))(
        getattr(model, way)("Refund a double charge", stop=["."])
    )
    assert len(parts) == (5 if "stream" in way else 1)
    assert "later payment" in billing.get_recall(sum(parts[1:], parts[0]).response_metadata["recall_id"]).prompt
    assert said(billing) == [("user", "Refund a double charge"), ("assistant", "I refunded it")]


def test_a_model_is_awaited_and_may_give_structured_output(backend):
    async def route(_messages):
        return {"queue": "billing"}

    model = CasenoteStore(backend).remembering(RunnableLambda(route))
    assert asyncio.run(model.ainvoke("I was billed twice")) == {"queue": "billing"}
    assert said(backend) == [("user", "I was billed twice")]


@pytest.mark.filterwarnings("ignore:create_react_agent")
def test_a_prebuilt_agent_takes_its_user_from_the_context_and_keeps_a_plain_answer(backend):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools):
            return self

    def book():
        """Books a table."""

    store = CasenoteStore(backend)
    model = store.remembering(Model(messages=iter(["Is it for tonight?", "I booked it"])), ("user-{user_id}",))
    agent = create_react_agent(model, [book], checkpointer=InMemorySaver())
    for text in ("Book me a table", "Yes"):
        agent.invoke({"messages": text}, {"configurable": {"thread_id": "t"}}, context={"user_id": "ana"})
    ana = store.memory(("user-ana",))
    assert [text for _, text in said(ana)] == ["Book me a table", "Is it for tonight?", "Yes", "I booked it"]
    assert [one.task for one in ana.recalls()] == ["Book me a table"] * 2
    with pytest.raises(InputError, match="tuple"):
        store.memory("ana")


def test_forgetting_reaches_every_namespace_and_values_that_are_not_indexed(backend):
    store = CasenoteStore(backend)
    store.put(("users", "ana"), "boss", {"name": "Priya"})
    store.put(("users", "bob"), "boss", {"name": "Priya"}, index=False)
    store.put(("users", "bob"), "pet", {"name": "Rex"})
    ana, bob = store.forget("Priya").values()
    assert (len(ana.notes), ana.items, bob.notes, bob.items[0].text) == (1, (), (), '{"name": "Priya"}')
    store.forget("Priya", apply=True)
    assert [item.key for item in store.search(("users",))] == ["pet"]
