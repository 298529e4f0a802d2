"""Built-in tools, the user's own and those of MCP servers, behind one `call`."""

from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import count
from typing import Any, Self

from casenote.agent.tools.builtin import Builtins, builtin_tools
from casenote.agent.tools.calling import call_tool, capped
from casenote.agent.tools.mcp_client import Connection, connected
from casenote.agent.tools.mcp_config import McpConfig, read_servers
from casenote.agent.tools.tool import MAX_NAME_CHARS, NOT_IN_NAMES, Tool, ToolResult
from casenote.errors import InputError
from casenote.limits import MAX_TEXT_CHARS, check_count, check_names
from casenote.settings import Settings


class Toolbox:
    """Use as `async with Toolbox(...) as toolbox`. Calls may run concurrently.

    `tools` lists what is offered, and `problems` has a line for each MCP server that did not start.
    `connections` are servers that the caller keeps open, so that several toolboxes can share them.

    Args:
        tools: Typed functions, plain or async, or `Tool`s. One with a built-in tool's name replaces it. A plain
            function that times out runs on in a daemon thread; an async one is cancelled.
        builtins: What the built-in tools may use. None leaves them out.
        mcp_servers: `mcpServers` JSON, as a path or a dict. An entry has `command`, `args`, `env` and `cwd`, or `url`
            and `headers`; also `disabled`, and `"type": "sse"`. A tool whose name is taken becomes `SERVER_NAME`.
        only: The names to offer.
        timeout: Seconds for one call, and for a server to start.
        max_chars: The longest result. The middle of a longer one is cut.
    """

    def __init__(
        self,
        tools: Iterable[Tool | Callable[..., Any]] = (),
        *,
        builtins: Builtins | None = Builtins(),  # noqa: B008 - it is frozen
        mcp_servers: McpConfig | None = None,
        connections: Iterable[Connection] = (),
        only: Iterable[str] | None = None,
        timeout: float = 120,
        max_chars: int = 4_000,
        _settings: Settings | None = None,
    ) -> None:
        if not timeout > 0:
            raise InputError(f"the tool timeout must be more than 0 seconds, not {timeout}")
        self._own = [tool if isinstance(tool, Tool) else Tool.from_function(tool) for tool in tools]
        self._builtins = builtins
        self._settings = _settings or Settings.read()
        self._servers = read_servers(mcp_servers) if mcp_servers is not None else {}
        self._connections = list(connections)
        self._only = None if only is None else check_names(only, "the tools to use")
        self._timeout = timeout
        self._max_chars = check_count(max_chars, "max_chars", least=200, most=MAX_TEXT_CHARS)
        self._resources = AsyncExitStack()
        self._by_name: dict[str, Tool] = {}
        self.problems: list[str] = []

    @property
    def tools(self) -> list[Tool]:
        return list(self._by_name.values())

    async def __aenter__(self) -> Self:
        self._by_name, self.problems = {}, []
        async with AsyncExitStack() as resources:
            for tool in self._own:
                self._add(tool, "user")
            unavailable: dict[str, str] = {}
            if self._builtins is not None:
                offered, unavailable = await builtin_tools(self._builtins, self._settings, self._max_chars, resources)
                for tool in offered:
                    self._by_name.setdefault(tool.name, tool)  # The user's tool replaces a built-in one.
            await self._add_servers(resources)
            self._select(unavailable)
            self._resources = resources.pop_all()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._by_name = {}
        await self._resources.aclose()

    async def call(self, name: str, arguments: object = None) -> ToolResult:
        """Call a tool with a dict of arguments, or their JSON. A failure is a result, never an exception."""
        if tool := self._by_name.get(str(name)):
            result = await call_tool(tool, arguments, self._timeout)
        else:
            advice = f"Use one of: {', '.join(self._by_name)}." if self._by_name else "Answer without tools."
            result = ToolResult(f"There is no tool {name!r:.80}. {advice}", True)
        return capped(result, self._max_chars)

    async def _add_servers(self, resources: AsyncExitStack) -> None:
        own = await resources.enter_async_context(connected(self._servers, self._settings, self._timeout))
        for connection in (*own, *self._connections):
            if connection.problem:
                self.problems.append(connection.problem)
            for tool in connection.tools:
                self._add(tool, connection.name)

    def _add(self, tool: Tool, source: str) -> None:
        """The first tool keeps its name. A later one gets its source as a prefix, then a number."""
        name, numbers = tool.name, count(2)
        prefixed = NOT_IN_NAMES.sub("_", f"{source}_{name}")[-MAX_NAME_CHARS:]
        if name in self._by_name:
            name = prefixed
        while name in self._by_name:
            name = f"{prefixed}_{next(numbers)}"[-MAX_NAME_CHARS:]
        self._by_name[name] = replace(tool, name=name)

    def _select(self, unavailable: dict[str, str]) -> None:
        if self._only is None:
            return
        for name in self._only:
            if name in self._by_name:
                continue
            if name in unavailable:
                raise InputError(f"the tool {name} is not available: {unavailable[name]}")
            message = f"there is no tool {name!r}; choose from {', '.join(self._by_name) or 'none'}"
            if not self.problems:
                raise InputError(message)
            self.problems.append(message)  # It may belong to a server that did not start.
        self._by_name = {name: self._by_name[name] for name in self._only if name in self._by_name}
