"""The memory over MCP and HTTP, and the inspector. Its modules need the `server` extra."""
