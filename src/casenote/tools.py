"""The agent's tools, under the name by which programs import them."""

from casenote.agent.tools import Builtins, Tool, Toolbox, ToolResult, serve_stdio, tools_server

__all__ = ["Builtins", "Tool", "ToolResult", "Toolbox", "serve_stdio", "tools_server"]
