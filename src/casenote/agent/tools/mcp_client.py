"""A connection to one MCP server, and its tools."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING, Any, TextIO, cast

from casenote.agent.tools.calling import describe
from casenote.agent.tools.mcp_config import expanded
from casenote.agent.tools.tool import MAX_NAME_CHARS, NOT_IN_NAMES, Tool, ToolResult
from casenote.errors import CasenoteError, InputError, missing_extra
from casenote.settings import Settings

if TYPE_CHECKING:
    import mcp

MAX_TOOL_PAGES = 100
MAX_DESCRIPTION_CHARS = 1_000


class Connection:
    """The client lives in a task of its own, so that a server that dies cannot cancel the caller."""

    def __init__(self, name: str, entry: Mapping[str, Any], settings: Settings) -> None:
        if find_spec("mcp") is None:
            raise missing_extra("Using MCP servers", "agent")
        self.name = name
        self.tools: list[Tool] = []
        self._cause: str | None = None
        self._entry = entry
        self._settings = settings
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @property
    def problem(self) -> str | None:
        return self._cause and f"MCP server {self.name!r} did not start: {self._cause}"

    async def open(self, timeout: float) -> None:
        """Fill in `tools`, or else `problem`."""
        self._task = asyncio.create_task(self._hold(timeout))
        await self._settled.wait()

    async def close(self) -> None:
        self._closing.set()
        if self._task is not None:
            if not self._settled.is_set():
                self._task.cancel()
            await asyncio.wait([self._task])

    async def _hold(self, timeout: float) -> None:
        import anyio
        import mcp

        with tempfile.TemporaryFile() as log:
            try:
                with anyio.fail_after(timeout) as start:
                    async with AsyncExitStack() as stack:
                        transport = await _transport(expanded(self._entry, self._settings), log, stack)
                        self.tools = await _list_tools(await stack.enter_async_context(mcp.Client(transport)))
                        start.deadline = float("inf")
                        self._settled.set()
                        await self._closing.wait()
            except TimeoutError:
                self._cause = f"no answer in {timeout:g} seconds{_last_line(log)}"
            except CasenoteError as error:
                self._cause = str(error)
            except Exception as error:  # noqa: BLE001 - a foreign server can fail in any way
                self._cause = " ".join(describe(error).split()) + _last_line(log)
            finally:
                self._settled.set()


@asynccontextmanager
async def connected(
    servers: Mapping[str, Mapping[str, Any]], settings: Settings, timeout: float
) -> AsyncIterator[list[Connection]]:
    """Start the servers side by side, and stop them on leaving."""
    connections = [Connection(name, entry, settings) for name, entry in servers.items()]
    async with AsyncExitStack() as stack:
        for connection in connections:
            stack.push_async_callback(connection.close)
        await asyncio.gather(*(connection.open(timeout) for connection in connections))
        yield connections


async def _transport(entry: Mapping[str, Any], log: IO[bytes], stack: AsyncExitStack) -> Any:
    import httpx2
    from mcp.client.sse import sse_client
    from mcp.client.stdio import StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    if entry.get("command"):
        given = {key: entry[key] for key in ("command", "args", "env", "cwd") if entry.get(key)}
        return stdio_client(StdioServerParameters(**given), errlog=cast(TextIO, log))
    url = entry.get("url") or entry.get("serverUrl")
    if not url:
        raise InputError('it needs a "command" or a "url"')
    if entry.get("type", entry.get("transport")) == "sse":
        return sse_client(url, headers=entry.get("headers"))
    http = httpx2.AsyncClient(headers=entry.get("headers"), timeout=httpx2.Timeout(30, read=None))
    return streamable_http_client(url, http_client=await stack.enter_async_context(http))


async def _list_tools(client: "mcp.Client") -> list[Tool]:
    tools: list[Tool] = []
    cursor = None
    for _ in range(MAX_TOOL_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += (_as_tool(client, listed) for listed in page.tools)
        if not (cursor := page.next_cursor):
            break
    return tools


def _as_tool(client: "mcp.Client", listed: "mcp.types.Tool") -> Tool:
    async def call(**arguments: Any) -> ToolResult:
        result = await client.call_tool(listed.name, arguments)
        text = "\n".join(_block_text(block) for block in result.content)
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        return ToolResult(text, bool(result.is_error))

    name = NOT_IN_NAMES.sub("_", listed.name)[:MAX_NAME_CHARS] or "tool"
    description = " ".join((listed.description or "").split())[:MAX_DESCRIPTION_CHARS]
    return Tool(name, description, {"properties": {}, **listed.input_schema}, call)


def _block_text(block: Any) -> str:
    block = getattr(block, "resource", block)
    text: str | None = getattr(block, "text", None)
    return text if text is not None else f"[{getattr(block, 'uri', None) or block.mime_type}, not shown]"


def _last_line(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, 2) - 300))
    lines = log.read().decode(errors="replace").strip().splitlines()
    return f"; it last printed {lines[-1]!r}" if lines else ""
