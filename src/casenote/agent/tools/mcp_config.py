"""The `mcpServers` JSON that MCP clients share."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from casenote.errors import InputError
from casenote.files.source import Source
from casenote.settings import Settings

McpConfig = str | os.PathLike[str] | Mapping[str, Any]
VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]{0,4000}))?\}")


def read_servers(config: McpConfig) -> dict[str, Mapping[str, Any]]:
    """Each server that is not disabled, by name. The outer `mcpServers` key may be left out."""
    servers = config if isinstance(config, Mapping) else _load(Path(config).expanduser())
    if isinstance(servers, Mapping):
        servers = servers.get("mcpServers", servers.get("servers", servers))
    if not isinstance(servers, Mapping) or not all(isinstance(entry, Mapping) for entry in servers.values()):
        raise InputError('MCP servers must be given as {"mcpServers": {"NAME": {"command" or "url": ...}}}')
    return {name: entry for name, entry in servers.items() if not entry.get("disabled")}


def _load(path: Path) -> Any:
    try:
        return json.loads(Source(path).text())
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def expanded(value: Any, settings: Settings) -> Any:
    """Fill in `${NAME}` and `${NAME:-default}`, so that keys can stay out of the file."""
    if isinstance(value, Mapping):
        return {key: expanded(item, settings) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [expanded(item, settings) for item in value]
    return None if value is None else VARIABLE.sub(lambda match: _variable(match, settings), str(value))


def _variable(match: re.Match[str], settings: Settings) -> str:
    value = settings.variable(match[1]) or match[2]
    if value is None:
        raise InputError(f"the variable {match[1]} is not set")
    return value
