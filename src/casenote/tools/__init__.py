"""What the executor can call."""

from casenote.tools.builtin import Builtins
from casenote.tools.mcp_server import serve_stdio, tools_server
from casenote.tools.tool import Tool, ToolResult
from casenote.tools.toolbox import Toolbox

__all__ = ["Builtins", "Tool", "ToolResult", "Toolbox", "serve_stdio", "tools_server"]
