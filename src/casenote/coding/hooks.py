"""Answer a coding agent's hook: brief a new session, recall for a prompt, and store what was said."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casenote.coding.briefing import briefing
from casenote.coding.clients import CLAUDE_CODE, CURSOR, MAX_TURN_CHARS, CodingAgent, Moment
from casenote.coding.reminders import reminders, render
from casenote.coding.state import Session
from casenote.errors import InputError
from casenote.llm.text import storable
from casenote.scrubbing import scrub

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

_MAX_SHOWN = 500
_INJECTED = re.compile(r"<hook_context>.*?(?:</hook_context>|\Z)", re.DOTALL)  # Gemini CLI puts it in the prompt.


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


def answer(call: Call, memory: "AnyMemory", store: str, progress: Callable[[], object]) -> str:
    """What to print. `progress` is called after each part of long work."""
    key = (store, memory.scope, call.session)
    session, context = Session.load(*key), ""
    reader = memory.scoped(memory.scope, read_only=True)  # It writes nothing, so it waits for no writer.
    if call.moment == "start":
        if call.fields.get("source") == "compact":
            session.shown, session.compacted = [], True
        context = briefing(reader, None if session.compacted else call.session)
    elif call.moment == "prompt":
        context = _news(reader, call, session)
    if call.agent is CLAUDE_CODE and call.moment == "stop":
        from casenote.coding.capture import capture

        if not call.text("transcript_path"):
            raise InputError("its input has no transcript_path")
        capture(memory, Path(call.text("transcript_path")).expanduser(), session, progress)
    elif call.agent.answer_key and call.moment != "start":
        role, name = ("user", "prompt") if call.moment == "prompt" else ("assistant", call.agent.answer_key)
        message = {"role": role, "content": scrub(call.text(name))[:MAX_TURN_CHARS]}
        thread = call.session or None
        memory.add_messages([message], thread=thread, source=call.agent.title, metadata={"session": call.session})
    if call.session:
        session.save(*key)
    return call.agent.reply(call.event, context) if context else ""


def _news(memory: "AnyMemory", call: Call, session: Session) -> str:
    """The agent still has this session's turns, and what it was shown."""
    where = None if session.compacted else {"session": {"$ne": call.session}}
    lines = reminders(memory, scrub(call.text("prompt")), where, session.shown)
    session.shown = [*session.shown, *lines][-_MAX_SHOWN:]
    return render(lines.values())
