import asyncio
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import mcp
import pytest
from support.agents import answer, one_step, plan
from support.openai_server import Answer, OpenAIServer
from support.serving import served

SUM = [plan("Add"), Answer(tool_calls=[("calculate", {"expression": "2 + 2"})]), "It is 4.", answer("4")]
COUNTER = """
from mcp.server import MCPServer
server, seen = MCPServer("counter"), []

@server.tool()
def count() -> int:
    seen.append(1)
    return len(seen)

server.run()
"""


def answering(answer_for):
    reply = one_step(answer_for)
    return lambda request: reply(*(message["content"] for message in request.body["messages"][:2]))


def write_tasks(count):
    rows = ({"question": f"Repeat the number {number}", "answer": number} for number in range(count))
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))


@pytest.mark.one_database
def test_ask_show_and_rate(cli):
    Path("mcp.json").write_text('{"mcpServers": {"broken": {}}}')
    with OpenAIServer(SUM) as server:
        env = {**server.env, "META_MODEL": "big", "EXEC_MODEL": "small"}
        result = cli("ask", "What is 2 + 2?", "--json", "--mcp", "mcp.json", env=env)
    run = json.loads(result.stdout)
    assert (run["answer"], run["usage"]["input_tokens"]) == ("4", 44)
    assert [request.body["model"] for request in server.requests] == ["big", "small", "small", "big"]
    assert "1. Add" in result.stderr and "'broken' did not start" in result.stderr
    assert "It is case" in cli("ask", "--rate", run["id"], 1).stdout
    trace = cli("show", run["id"]).stdout
    assert "Call: calculate" in trace and "reward: 1.0" in trace


def test_no_model_is_one_line(cli):
    [line] = cli("ask", "Hello?", status=1).stderr.splitlines()
    assert "--model" in line


@pytest.mark.one_database
def test_a_hung_model_does_not_block_exit(cli):
    with OpenAIServer([Answer("late", delay=1000)]) as server:
        result = cli("ask", "Hello?", "--model", "m", "--max", "seconds=2", "--json", env=server.env, status=1)
    assert json.loads(result.stdout)["status"] == "failed"


@pytest.mark.one_database
def test_a_conversation_keeps_its_context_and_its_mcp_server(cli):
    Path("mcp.json").write_text(json.dumps({"counter": {"command": sys.executable, "args": ["-c", COUNTER]}}))
    counting = [plan("Count"), Answer(tool_calls=[("count", {})]), "Counted."]
    with OpenAIServer([*counting, answer("one"), *counting, answer("two")]) as server:
        result = cli("ask", "--model", "m", "--mcp", "mcp.json", env=server.env, input="Count\nAgain\n/bad Too slow\n")
    assert result.stdout.split() == ["one", "two"]
    assert "gave: 2" in result.stderr and "Rated 0." in result.stderr
    assert "Answered: one" in server.requests[4].body["messages"][-1]["content"]


@pytest.mark.one_database
def test_the_core_install_can_ask(db):
    hide = "import sys; sys.modules.update(dict.fromkeys(['mcp', 'trafilatura', 'pydantic_monty']))"
    program = f"{hide}; from casenote.cli import main; main()"
    with OpenAIServer(SUM) as server:
        command = [sys.executable, "-c", program, "ask", "What is 2 + 2?", "--model", "m", "--db", db]
        env = {**os.environ, **server.env, "CASENOTE_SANDBOX": "auto"}
        assert subprocess.run(command, env=env, capture_output=True, text=True).stdout == "4\n"


def test_a_killed_run_resumes(cli, db, memory):
    write_tasks(4)
    reached, killed = threading.Event(), threading.Event()

    def stall_on_the_third(task, prompt):
        if task.endswith("2"):
            reached.set()
            killed.wait()
        return task.split()[-1]

    with OpenAIServer(answering(stall_on_the_third)) as server:
        arguments = ["run", "tasks.jsonl", "--model", "m", "--db", db, "--json"]
        with subprocess.Popen(
            [sys.executable, "-m", "casenote", *arguments], env={**os.environ, **server.env}
        ) as child:
            assert reached.wait(120)
            child.kill()
        killed.set()
        [score] = json.loads(cli(*arguments, env=server.env).stdout)["scores"]
    assert (score["tasks"], score["reward"]) == (4, 1)
    assert len(server.requests) == 5 * 3
    assert [case.outcomes for case in memory.cases()] == [1] * 4


@pytest.mark.one_database
def test_compare_reports_intervals_and_a_plot(cli):
    write_tasks(3)
    with OpenAIServer(answering(lambda task, prompt: task.split()[-1])) as server:
        result = cli("run", "tasks.jsonl", "--model", "m", "--compare", "--concurrency", 2, env=server.env)
    assert "similarity - no cases: +0.000 (95% interval -" in result.stdout
    assert Path("tasks.results.svg").read_text().count("<polyline") == 3


@pytest.mark.one_database
def test_the_vision_model_s_tokens_count(cli):
    Path("dot.png").write_bytes(b"\x89PNG")
    looking = Answer(tool_calls=[("view_image", {"path": "dot.png"})])
    with OpenAIServer([plan("Look"), looking, "A dot.", "It is a dot.", answer("a dot")]) as server:
        env = {**server.env, "CASENOTE_VISION_MODEL": "eyes"}
        run = json.loads(cli("ask", "What is it?", "--file", "dot.png", "--model", "m", "--json", env=env).stdout)
    assert server.requests[2].body["model"] == "eyes"
    assert run["usage"]["input_tokens"] == 5 * 11


@pytest.mark.one_database
def test_ask_run_and_mcp_work_through_a_server(cli, memory):
    ana = memory.scoped("ana")
    ana.add("The number to repeat is written on the van")
    write_tasks(2)
    with served(memory) as url, OpenAIServer(answering(lambda task, _: task.split()[-1])) as server:
        remote = ["--url", url, "--token", ana.tokens.create()[1]]
        env = {**server.env, "CASENOTE_DB": "unused.db", "CASENOTE_MODEL": "m"}
        run = json.loads(cli("ask", "Repeat the number 7", "--json", *remote, env=env).stdout)
        assert ana.run(run["id"]).answer == "7"
        cli("run", "tasks.jsonl", *remote, env=env)
        assert [one.reward for one in ana.runs(rated=True)] == [1, 1] and len(ana.cases()) > 0

        async def remember():
            arguments = ["-m", "casenote", "mcp", *remote]
            command = mcp.StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ, **env})
            async with mcp.Client(command) as client:
                saved = await client.call_tool("remember", {"text": "The door is blue"})
                found = await client.call_tool("search", {"query": "What colour is the door?"})
                assert found.structured_content["hits"][0]["id"] == saved.structured_content["id"]

        asyncio.run(remember())
    assert (ana.count(), memory.count(), Path("unused.db").exists()) == (2, 0, False)
