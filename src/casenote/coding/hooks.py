"""Answer a coding agent's hook: brief a new session, recall for a prompt, and store what was said."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from casenote.coding.briefing import briefing
from casenote.coding.clients import CLAUDE_CODE, MAX_TURN_CHARS, Call
from casenote.coding.reminders import reminders, render
from casenote.coding.state import Session
from casenote.scrubbing import scrub

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

_MAX_SHOWN = 500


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

        capture(memory, call, session, progress)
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
