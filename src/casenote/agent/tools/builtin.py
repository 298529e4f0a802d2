"""The built-in tools. Each is offered only when it can work."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

from casenote.agent.tools.arithmetic import calculate
from casenote.agent.tools.fetch import fetch_tool
from casenote.agent.tools.media import media_tools
from casenote.agent.tools.memory_search import memory_tool
from casenote.agent.tools.sandbox import code_tools
from casenote.agent.tools.tool import Tool
from casenote.agent.tools.web_search import web_search_tool
from casenote.agent.tools.workspace import Workspace, file_tools
from casenote.limits import check_names
from casenote.llm import Model, resolve_model
from casenote.settings import Settings

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

NEEDS = {
    "search_memory": "it needs a Memory",
    "web_search": "set SEARXNG_URL or SERPAPI_API_KEY",
    "fetch_page": "install the 'documents' extra",
    "python": "install bubblewrap or the 'agent' extra, and leave CASENOTE_SANDBOX on",
    "shell": "it needs a working bubblewrap, or CASENOTE_SANDBOX=host to run with no sandbox",
    "view_image": "set CASENOTE_VISION_MODEL",
    "transcribe_audio": "set CASENOTE_AUDIO_MODEL",
    "view_video": "set CASENOTE_VISION_MODEL and install the 'video' extra",
}


@dataclass(frozen=True, kw_only=True)
class Builtins:
    """What the built-in tools may use. With no `workspace`, they get a temporary folder.

    `files` are others that they may read, as `/files/NAME`. `allow_private` lists private hosts that `fetch_page`
    may reach. The sandbox, those hosts and the models fall back on their settings.
    """

    memory: "AnyMemory | None" = None
    workspace: str | os.PathLike[str] | None = None
    files: Sequence[str | os.PathLike[str]] = ()
    sandbox: str | None = None
    code_seconds: float = 30
    allow_private: Sequence[str] | None = None
    vision_model: str | Model | None = None
    audio_model: str | None = None


async def builtin_tools(
    options: Builtins, settings: Settings, max_chars: int, resources: AsyncExitStack
) -> tuple[list[Tool], dict[str, str]]:
    """The tools that can work, and what each of the others needs."""
    root = options.workspace or resources.enter_context(
        tempfile.TemporaryDirectory(prefix="casenote-", ignore_cleanup_errors=True)
    )
    files = [options.files] if isinstance(options.files, str | os.PathLike) else options.files
    workspace = Workspace(root, files)
    vision = options.vision_model or settings.vision_model
    audio_model = settings.audio_model if options.audio_model is None else options.audio_model
    candidates = [
        memory_tool(options.memory, max_chars) if options.memory is not None else None,
        Tool.from_function(calculate),
        web_search_tool(settings),
        fetch_tool(_allowed_hosts(options, settings), max_chars) if find_spec("trafilatura") else None,
        *file_tools(workspace, max_chars),
        *await code_tools(options.sandbox or settings.sandbox, workspace, options.code_seconds),
        *media_tools(workspace, resolve_model(vision, settings) if vision else None, audio_model, settings, max_chars),
    ]
    offered = {tool.name: tool for tool in candidates if tool is not None}
    return list(offered.values()), {name: need for name, need in NEEDS.items() if name not in offered}


def _allowed_hosts(options: Builtins, settings: Settings) -> Sequence[str]:
    if options.allow_private is not None:
        return check_names(options.allow_private, "allow_private")
    return settings.allow_private
