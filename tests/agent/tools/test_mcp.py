import asyncio
import json
import os
import socket
import sys

import mcp
import pytest
import uvicorn

from casenote.agent.tools import Builtins, Toolbox, ToolResult, tools_server
from casenote.errors import InputError

SERVER = """
import asyncio, os
from casenote.agent.tools import Builtins, Toolbox, serve_stdio
def word(): return os.environ["WORD"]
def die(): os._exit(1)
toolbox = Toolbox([word, die], builtins=Builtins(sandbox="off"), only=["word", "die", "calculate"])
asyncio.run(serve_stdio(toolbox))
"""


def python(code, **entry):
    return {"command": sys.executable, "args": ["-c", code], **entry}


def test_the_official_client_can_use_the_built_in_tools():
    async def run():
        async with mcp.Client(tools_server(Toolbox(builtins=Builtins(sandbox="off")))) as client:
            listed = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert listed["calculate"].input_schema["required"] == ["expression"]
            await client.call_tool("write_file", {"path": "a.txt", "text": "kept"})
            assert (await client.call_tool("read_file", {"path": "a.txt"})).content[0].text == "kept"
            failed = await client.call_tool("calculate", {"expression": "1/0"})
            assert (failed.is_error, failed.content[0].text) == (True, "Division by zero.")

    asyncio.run(run())


def test_stdio_servers_that_clash_fail_and_die(tmp_path, monkeypatch):
    monkeypatch.setenv("GREETING", "hello")
    servers = {
        "one": python(SERVER, env={"WORD": "${GREETING}"}),
        "no. 2": python(SERVER, env={"WORD": 2}),
        "absent": {"command": str(tmp_path / "absent")},
        "broken": python("raise SystemExit('needs a token')"),
        "unset": python("", env={"KEY": "${NO_SUCH_SETTING}"}),
        "blank": {},
        "off": {"disabled": True},
    }
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8-sig")

    async def run():
        async with Toolbox(builtins=Builtins(sandbox="off"), mcp_servers=tmp_path / "mcp.json") as toolbox:
            causes = ["No such file", "needs a token", "NO_SUCH_SETTING is not set", '"command" or a "url"']
            for problem, cause in zip(toolbox.problems, causes, strict=True):
                assert cause in problem
            assert await toolbox.call("word") == ToolResult("hello")
            assert await toolbox.call("one_calculate", {"expression": "1/0"}) == ToolResult("Division by zero.", True)
            assert (await toolbox.call("die")).is_error
            assert (await toolbox.call("word")).is_error
            assert await toolbox.call("no__2_word") == ToolResult("2")

    asyncio.run(run())


def test_a_silent_server_is_given_up_on():
    async def run():
        servers = {"mute": python("import sys; sys.stdin.read()")}
        async with Toolbox(builtins=None, mcp_servers=servers, timeout=0.5) as toolbox:
            assert toolbox.problems == ["MCP server 'mute' did not start: no answer in 0.5 seconds"]

    asyncio.run(run())


def test_an_http_server_gets_its_headers():
    app = tools_server(Toolbox(builtins=Builtins(sandbox="off"))).streamable_http_app()
    tokens = set()

    async def recording(scope, receive, send):
        if scope["type"] == "http":
            tokens.add(dict(scope["headers"]).get(b"authorization"))
        await app(scope, receive, send)

    async def run(listener):
        server = uvicorn.Server(uvicorn.Config(recording, log_config=None))
        serving = asyncio.create_task(server.serve([listener]))
        entry = {
            "url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp",
            "headers": {"Authorization": "t"},
        }
        async with Toolbox(builtins=None, mcp_servers={"mcpServers": {"web": entry}}) as toolbox:
            result = await toolbox.call("calculate", {"expression": "6*7"})
        server.should_exit = True
        await serving
        return result

    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert asyncio.run(run(listener)) == ToolResult("42")
    assert tokens == {b"t"}


@pytest.mark.parametrize(("content", "cause"), [("{", "not valid JSON"), ("[]", "mcpServers"), (None, "cannot read")])
def test_a_bad_configuration_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "mcp.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        Toolbox(mcp_servers=tmp_path / "mcp.json")


TIME_SERVER = os.environ.get("CASENOTE_TEST_MCP_SERVER")


@pytest.mark.skipif(not TIME_SERVER, reason="CASENOTE_TEST_MCP_SERVER does not name an mcp-server-time command")
def test_a_third_party_server():
    async def run():
        async with Toolbox(builtins=None, mcp_servers={"time": {"command": TIME_SERVER}}) as toolbox:
            assert toolbox.problems == []
            zones = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
            assert "T21:00:00+09:00" in (await toolbox.call("convert_time", zones)).text
            assert (await toolbox.call("get_current_time", {"timezone": "Nowhere"})).is_error

    asyncio.run(run())
