"""A toolbox, served over MCP."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from casenote.agent.tools.calling import first_error
from casenote.agent.tools.toolbox import Toolbox
from casenote.errors import CasenoteError, missing_extra

if TYPE_CHECKING:
    from mcp.server import Server


_ADDED_BY_CLIENTS = ("wait_for_previous", "toolCallId")  # by Gemini CLI and by n8n


def meant_arguments(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """Without what clients add, and without the "" that models send for an option they mean to leave out."""
    required, known = schema.get("required", ()), schema.get("properties", ())
    return {
        name: value
        for name, value in arguments.items()
        if (name in known or name not in _ADDED_BY_CLIENTS) and (value != "" or name in required)
    }


def tools_server(toolbox: Toolbox) -> "Server[Toolbox]":
    """An MCP server that opens `toolbox` when it starts and closes it when it stops."""
    try:
        from mcp import types
        from mcp.server import Server
    except ImportError:
        raise missing_extra("Serving tools over MCP", "agent") from None

    @asynccontextmanager
    async def lifespan(_server: object) -> AsyncIterator[Toolbox]:
        async with toolbox:
            yield toolbox

    async def list_tools(_context: Any, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool.name, description=tool.description, input_schema=dict(tool.parameters))
                for tool in toolbox.tools
            ]
        )

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        schema = next((tool.parameters for tool in toolbox.tools if tool.name == params.name), {})
        result = await toolbox.call(params.name, meant_arguments(params.arguments or {}, schema))
        return types.CallToolResult(content=[types.TextContent(text=result.text)], is_error=result.is_error)

    return Server("casenote-tools", lifespan=lifespan, on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio(toolbox: Toolbox) -> None:
    """Serve on stdin and stdout until the client leaves."""
    server = tools_server(toolbox)
    from mcp.server.stdio import stdio_server

    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* CasenoteError as group:
        raise first_error(group) from None
