import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from support.openai_server import OpenAIServer

from casenote import Lesson
from casenote.server.mcp.results import learned

COMMAND = [sys.executable, "-m", "casenote", "mcp"]


def over_stdio(db, *arguments, env=None, **options):
    env = {**os.environ, "CASENOTE_DB": db, **(env or {})}
    return mcp.Client(
        mcp.StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], *arguments], env=env), **options
    )


@asynccontextmanager
async def over_http(http, headers=None, **options):
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as sender,
        mcp.Client(streamable_http_client(str(http.base_url.join("/mcp")), http_client=sender), **options) as client,
    ):
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


@pytest.mark.parametrize(("transport", "mode"), [("stdio", "auto"), ("http", "auto"), ("http", "legacy")])
def test_every_tool_through_the_official_client(db, http, transport, mode):
    async def run():
        async with over_stdio(db, mode=mode) if transport == "stdio" else over_http(http, mode=mode) as client:
            assert "recall" in client.instructions and "feedback" in client.instructions
            tools = (await client.list_tools()).tools
            assert all(tool.output_schema for tool in tools)
            reading = {tool.name for tool in tools if tool.annotations.read_only_hint}
            assert reading == {"search", "profile", "recent", "get", "recall", "past_recalls", "lessons"}
            replacing = {tool.name for tool in tools if tool.annotations.destructive_hint}
            assert replacing == {"update", "correct_statement", "forget"}

            old = (await call(client, "remember", text="Ana lives in Lisbon"))["id"]
            new = (await call(client, "remember", text="Ana lives in Prto", supersedes=old))["id"]
            await call(client, "update", id=new, text="Ana lives in Porto")
            hits = (await call(client, "search", query="Where does Ana live?"))["hits"]
            assert [(hit["id"], hit["superseded_by"]) for hit in hits] == [(new, None), (old, new)]
            assert (await call(client, "get", id=new))["text"] == "Ana lives in Porto"
            await call(client, "forget", id=old)
            assert old in await refusal(client, "get", id=old)

            recall_id = (await call(client, "recall", task="Send Ana a parcel"))["recall_id"]
            stored = await call(client, "feedback", recall_id=recall_id, reward=0, plan=["post it"], lesson="she moved")
            again = await call(client, "recall", task="Send a parcel to Ana")
            assert again["avoid"] == [stored["case_id"]] and "she moved" in again["prompt"]
            past = (await call(client, "past_recalls"))["recalls"]
            assert [(one["recall_id"], one["reward"]) for one in past] == [(again["recall_id"], None), (recall_id, 0)]
            (one,) = (await call(client, "past_recalls", recall_id=again["recall_id"]))["recalls"]
            assert one["prompt"] == again["prompt"]
            assert await call(client, "lessons") == {"lessons": []}

    asyncio.run(run())


def test_no_tools_result_comes_back_as_a_memory(http, memory):
    note = memory.add("I live in Lisbon", role="user")
    about = "Lisbon"
    calls = {"search": {"query": about}, "recall": {"task": about}, "forget": {"about": about}, "get": {"id": note.id}}

    async def run():
        async with over_http(http) as client:
            tools = [*calls, "recent", "profile", "past_recalls"]
            return [(await client.call_tool(tool, calls.get(tool, {}))).content[0].text for tool in tools]

    texts = [
        *asyncio.run(run()),
        learned([Lesson("l", about, "f", "s", 1, 2, None, False, None, note.time)]).model_dump_json(),
    ]
    assert all(about in text for text in texts)
    wrapped = [json.dumps({"type": "text", "text": text}) for text in texts]
    assert memory.add_messages([{"role": "tool", "content": text} for text in texts + wrapped]) == []


@pytest.mark.one_database
def test_forget_pages_its_lists_and_erases_nothing_in_doubt(http, memory):
    first, *_ = memory.add_many({"text": f"She rowed {n} km" if n else "Priya rows", "thread": "t"} for n in range(61))

    async def run():
        async with over_http(http) as client:
            pages = [await call(client, "forget", about="Priya", offset=offset) for offset in (0, 50)]
            assert [(len(page["related"]), page["related_total"]) for page in pages] == [(50, 60), (10, 60)]
            assert "only is empty" in await refusal(client, "forget", about="Priya", apply=True, only=[])
            for arguments in ({"id": first.id, "apply": False}, {"about": "Zebedee", "apply": True}):
                assert not (await call(client, "forget", **arguments))["erased"]

    asyncio.run(run())
    assert memory.count() == 61


def test_text_that_looks_like_json_stays_text(http, memory):
    async def run():
        async with over_http(http) as client:
            for text in ("42", "null", "true", '["a"]', '{"a": 1}'):
                await call(client, "remember", text="at first", id=text, author=text, thread=text)
                await call(client, "update", id=text, text=text)
                note = memory.get(text)
                assert (note.text, note.author, note.thread) == (text, text, text)

    asyncio.run(run())


def test_errors_say_what_to_change(http):
    async def run():
        async with over_http(http) as client:
            assert "its arguments are query, k" in await refusal(client, "search", query="a", limit=3)
            assert "write it like" in await refusal(client, "remember", text="a", time="soon")
            assert "give one of text" in await refusal(client, "update", id="a")
            assert await refusal(client, "feedback", recall_id="a", reward=5) == (
                "reward: Input should be less than or equal to 1"
            )
            assert await refusal(client, "remember") == "text: Field required"

    asyncio.run(run())


def test_results_are_bounded_and_a_long_note_is_read_in_pages(http, memory):
    text = "Nothing happened. " * 1_000 + "The key is under the mat. " + "Nothing happened. " * 1_000
    memory.add(text, id="long", metadata={"blob": "x" * 50_000})

    async def run():
        async with over_http(http) as client:
            found = await call(client, "search", query="where is the key?")
            assert "under the mat" in found["hits"][0]["text"] and len(json.dumps(found)) < 3_000
            offset, read = 0, ""
            while offset is not None:
                page = await call(client, "get", id="long", offset=offset)
                assert len(json.dumps(page)) < 13_000
                offset, read = page["next_offset"], read + page["text"]
            assert read == text

    asyncio.run(run())


def test_over_http_each_token_keeps_its_scope_and_its_rights(http, memory, bearer):
    async def run():
        async with (
            over_http(http, bearer("ana")) as ana,
            over_http(http, bearer("bob")) as bob,
            over_http(http, bearer("ana", read_only=True)) as reader,
        ):
            writers = {"ana": ana, "bob": bob}
            await asyncio.gather(*(call(writers[w], "remember", text=f"{w} {n}") for n in range(8) for w in writers))
            hits = (await call(reader, "search", query="bob", k=20))["hits"]
            assert sorted(hit["text"] for hit in hits) == [f"ana {n}" for n in range(8)]
            assert "read-only" in await refusal(reader, "forget", id=hits[0]["id"])

    asyncio.run(run())
    assert [memory.scoped(scope).count() for scope in ("ana", "bob", "default")] == [8, 8, 0]


def test_parallel_calls_to_two_processes_lose_nothing(db):
    async def run():
        async with over_stdio(db) as one, over_stdio(db, mode="legacy") as other:
            adding = (call((one, other)[n % 2], "remember", text=f"Parcel {n} has arrived") for n in range(40))
            saved = {result["id"] for result in await asyncio.gather(*adding)}
            assert len(saved) == 40
            for client in (one, other):
                assert {hit["id"] for hit in (await call(client, "search", query="parcel", k=50))["hits"]} == saved

    asyncio.run(run())


def test_the_handshake_needs_no_model_and_stdout_holds_only_protocol(db, tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    # The mock serves no files, so it stands for a hub from which the download fails.
    with OpenAIServer() as hub, (tmp_path / "stderr").open("w") as log:
        env = {**os.environ, "CASENOTE_DB": db, "HF_HUB_CACHE": str(tmp_path / "empty"), "HF_ENDPOINT": hub.url}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(COMMAND, env=env, text=True, **pipes) as process:

            def send(method, params, **id):
                print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}), file=process.stdin)
                process.stdin.flush()
                return id and json.loads(process.stdout.readline())["result"]

            assert send("initialize", hello, id=1)["serverInfo"]["name"] == "casenote"
            send("notifications/initialized", {})
            assert send("tools/list", {}, id=2)["tools"]
            assert (tmp_path / "stderr").read_text() == ""

            failed = send("tools/call", {"name": "remember", "arguments": {"text": "a"}}, id=3)
            assert failed["isError"] and "cannot download" in failed["content"][0]["text"]
            assert "Downloading" in (tmp_path / "stderr").read_text()
            assert (process.communicate(timeout=120)[0], process.returncode) == ("", 0)


def test_the_agents_tools_are_served_on_request(db, memory):
    memory.add("The key is under the mat")

    async def run():
        async with over_stdio(db, "--tools", env={"CASENOTE_SANDBOX": "off"}) as client:
            assert (await client.call_tool("calculate", {"expression": "6 * 7"})).content[0].text == "42"
            assert "under the mat" in (await client.call_tool("search_memory", {"query": "key"})).content[0].text

    asyncio.run(run())


@pytest.mark.one_database
def test_what_clients_add_and_empty_options_are_ignored(http):
    async def run():
        async with over_http(http) as client:
            extras = {"wait_for_previous": True, "toolCallId": "call_1"}
            saved = await call(client, "remember", text="Ada likes tea", time="", id="", tags="", **extras)
            found = await call(client, "search", query="tea", k="", author="", since="", where="", **extras)
            assert [hit["id"] for hit in found["hits"]] == [saved["id"]]
            assert "text" in await refusal(client, "remember", text="")

    asyncio.run(run())


def test_recent_lists_the_latest_notes_within_bounds(memory, http):
    memory.add_many([{"text": "The first", "thread": "a"}, "The second " * 1_000, "The third"])

    async def run():
        async with over_http(http) as client:
            third, second = (await call(client, "recent", limit=2))["notes"]
            assert (third["text"], second["truncated"], len(second["text"])) == ("The third", True, 2_000)
            for options in ({"offset": 2}, {"thread": "a"}):
                assert [note["text"] for note in (await call(client, "recent", **options))["notes"]] == ["The first"]

    asyncio.run(run())
