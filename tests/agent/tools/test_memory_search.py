import asyncio

from casenote.agent.tools import Builtins, Toolbox, ToolResult
from casenote.memory import Memory


def search(memory, query):
    async def run():
        async with Toolbox(builtins=Builtins(memory=memory, sandbox="off"), max_chars=1200) as toolbox:
            return await toolbox.call("search_memory", {"query": query})

    return asyncio.run(run())


def test_notes_of_this_scope_are_found_with_their_author_and_day():
    with Memory(":memory:", scope="alice") as memory:
        memory.add("I moved to Lisbon", author="Alice", time="2020-05-03")
        memory.add("Tea is best without milk")
        found = search(memory, "Where did Alice move?").text
        assert found.startswith("- (Alice, 2020-05-03) I moved to Lisbon")
        assert search(memory.scoped("bob"), "Lisbon") == ToolResult("No notes found.")


def test_a_long_note_is_cut_to_the_part_that_matters():
    filler = "The weather was mild that day. " * 80
    with Memory(":memory:") as memory:
        memory.add(f"{filler}The lighthouse was built in 1887. {filler}")
        memory.add("The lighthouse is red.")
        found = search(memory, "When was the lighthouse built?").text
    assert "built in 1887" in found and "- The lighthouse is red." in found and len(found) <= 1200
