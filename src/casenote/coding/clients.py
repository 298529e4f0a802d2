"""What differs between coding agents: their files, their hooks' names and the shapes that they expect."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from casenote.errors import InputError
from casenote.llm.text import storable

Moment = Literal["start", "prompt", "stop"]

MAX_TURN_CHARS = 20_000  # of one turn that is stored; the rest is a pasted log
_INJECTED = re.compile(r"<hook_context>.*?(?:</hook_context>|\Z)", re.DOTALL)  # Gemini CLI puts it in the prompt.


def _as_hook_output(event: str, context: str) -> str:
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}})


@dataclass(frozen=True, kw_only=True)
class CodingAgent:
    """`files` gives where its MCP servers and its hooks are listed, and `reply` what a hook prints."""

    name: str
    title: str
    files: Callable[[], tuple[Path, Path]]
    events: Mapping[str, Moment]
    reply: Callable[[str, str], str] = _as_hook_output
    answer_key: str | None = None  # Where the last hook finds the assistant's reply; with None, in the transcript.
    project: str = "."  # The project's folder, as its MCP server is told it.
    groups_hooks: bool = True
    timeout_units: int = 1  # in a second
    afterwards: str = "Start a new session to use it."


def _folder(variable: str, default: str = "") -> Path:
    # Not from `Settings`: a .env file must not choose which files are written.
    return Path(os.environ.get(variable) or Path.home() / default)


_CLAUDE_EVENTS: Mapping[str, Moment] = {"SessionStart": "start", "UserPromptSubmit": "prompt", "Stop": "stop"}

CLAUDE_CODE = CodingAgent(
    name="claude-code",
    title="Claude Code",
    files=lambda: (
        _folder("CLAUDE_CONFIG_DIR") / ".claude.json",
        _folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json",
    ),
    events=_CLAUDE_EVENTS,
    reply=lambda _event, context: context,
)
CODEX = CodingAgent(
    name="codex",
    title="Codex",
    files=lambda: (_folder("CODEX_HOME", ".codex") / "config.toml", _folder("CODEX_HOME", ".codex") / "hooks.json"),
    events=_CLAUDE_EVENTS,
    answer_key="last_assistant_message",
    afterwards="Start a new session, and trust the hooks with /hooks.",
)
CURSOR = CodingAgent(
    name="cursor",
    title="Cursor",
    files=lambda: (Path.home() / ".cursor/mcp.json", Path.home() / ".cursor/hooks.json"),
    events={"sessionStart": "start", "beforeSubmitPrompt": "prompt", "afterAgentResponse": "stop"},
    reply=lambda _event, context: json.dumps({"continue": True, "additional_context": context}),
    answer_key="text",
    project="${workspaceFolder}",
    groups_hooks=False,
)
GEMINI_CLI = CodingAgent(
    name="gemini-cli",
    title="Gemini CLI",
    files=lambda: (settings := _folder("GEMINI_CLI_HOME") / ".gemini/settings.json", settings),
    events={"SessionStart": "start", "BeforeAgent": "prompt", "AfterAgent": "stop"},
    answer_key="prompt_response",
    timeout_units=1_000,
)

AGENTS = {agent.name: agent for agent in (CLAUDE_CODE, CODEX, CURSOR, GEMINI_CLI)}
ALIASES = {"claude": CLAUDE_CODE.name, "gemini": GEMINI_CLI.name}


@dataclass(frozen=True)
class Call:
    """One run of a hook, in the same terms for every agent."""

    agent: CodingAgent
    event: str
    folder: str
    session: str
    fields: Mapping[str, Any]

    @classmethod
    def parse(cls, agent: CodingAgent, data: bytes) -> "Call":
        try:
            fields = json.loads(data)
            event = str(fields["hook_event_name"])
        except (ValueError, LookupError, TypeError):
            raise InputError("its input is not a JSON object with a hook_event_name") from None
        if "cursor_version" in fields:  # Cursor also runs the hooks that it finds in Claude Code's settings.
            agent = CURSOR
        folder = fields.get("cwd") or next(iter(fields.get("workspace_roots") or ()), ".")
        return cls(agent, event, folder, str(fields.get("conversation_id") or fields.get("session_id") or ""), fields)

    @property
    def moment(self) -> Moment | None:
        return self.agent.events.get(self.event)

    def text(self, key: str) -> str:
        value = self.fields.get(key) or ""
        if not isinstance(value, str):
            raise InputError(f"its input's {key} is not text")
        return _INJECTED.sub("", storable(value)).strip()
