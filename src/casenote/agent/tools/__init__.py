"""What the executor can call."""

from casenote.agent.tools.builtin import Builtins
from casenote.agent.tools.mcp_server import serve_stdio, tools_server
from casenote.agent.tools.tool import Tool, ToolResult
from casenote.agent.tools.toolbox import Toolbox

__all__ = ["Builtins", "Tool", "ToolResult", "Toolbox", "serve_stdio", "tools_server"]
