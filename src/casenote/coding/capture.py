"""Store a Claude Code transcript's new turns as notes, and its corrected commands as cases."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casenote.coding.clients import MAX_TURN_CHARS, Call
from casenote.coding.corrections import Command, corrections
from casenote.coding.state import Session, digest
from casenote.errors import InputError
from casenote.files.readers.claude_code import Event, read_events
from casenote.notes.conversations.messages import Message, mended, worth_keeping
from casenote.scrubbing import scrub

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

_NARRATION_CHARS = 160
_BATCH = 16
_MAX_UNREAD_BYTES = 20_000_000  # A longer backlog would outlast the hook every time; it is for `casenote import`.
_FLUSH_PAUSES = (0.05, 0.1, 0.15, 0.2)  # seconds
_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def capture(memory: "AnyMemory", call: Call, session: Session, progress: Callable[[], object]) -> None:
    """Moves `session` on. Notes have the ids that an import gives them, so a run that was cut short does no harm."""
    if not call.text("transcript_path"):
        raise InputError("its input has no transcript_path")
    transcript, answer = Path(call.text("transcript_path")).expanduser(), call.text("last_assistant_message")
    earliest = transcript.stat().st_size - _MAX_UNREAD_BYTES
    events, offset = read_events(transcript, max(session.offset, earliest))
    progress()
    # Claude Code may run the hook before it has written the answer, and a session's last stop has no next one.
    is_ahead = bool(answer) and digest(answer) != session.answer and not _ends_in(events, answer)
    for pause in _FLUSH_PAUSES:
        if is_ahead:
            time.sleep(pause)
            more, offset = read_events(transcript, offset)
            events += more
            is_ahead = not _ends_in(events, answer)
    turns = [event for event in events if not (session.is_ahead and digest(event.message.text) == session.answer)]
    if is_ahead:
        name = f"claude-code-{digest(call.session, str(offset), answer)}"
        turns.append(Event(Message(answer, "assistant", name, thread=call.session, source=call.agent.title)))
    notes = list(_notes(turns))
    for start in range(0, len(notes), _BATCH):
        memory.add_many(notes[start : start + _BATCH])
        progress()
    if answer and digest(answer) != session.answer:
        session.answer, session.is_ahead = digest(answer), is_ahead
    elif len(turns) < len(events):
        session.is_ahead = False
    if not events:
        return
    # A command may fail in one turn, and work in the next with the user's help.
    with_earlier, _ = read_events(transcript, max(session.previous, earliest))
    progress()
    for found in corrections(list(_commands(with_earlier, {event.call_id for event in events}))):
        memory.add_case(found.task, found.plan, 1.0, lesson=found.lesson)
        progress()
    session.previous, session.offset = session.offset, offset


def _ends_in(events: Sequence[Event], answer: str) -> bool:
    """An answer in several blocks is several turns."""
    said = [event.message.text for event in events if event.message.role == "assistant"]
    return bool(said) and answer.endswith(said[-1])


def _notes(events: Sequence[Event]) -> Iterator[dict[str, Any]]:
    """Tools' calls and results are left out: they are bulky, and the project's files soon outdate them."""
    for before, event, after in zip([None, *events], events, [*events[1:], None], strict=False):
        message = event.message
        if event.call_id or message.role not in ("user", "assistant"):
            continue
        if message.role == "assistant" and after and after.tool and len(message.text) < _NARRATION_CHARS:
            continue  # "Let me look at the tests."
        if kept := worth_keeping(replace(message, text=scrub(message.text)), before.message if before else None):
            fields = {name: getattr(kept, name) for name in ("id", "role", "author", "time", "thread", "source")}
            yield {**fields, "text": kept.text[:MAX_TURN_CHARS], "metadata": {**kept.metadata, "session": kept.thread}}


def _commands(events: Sequence[Event], new_calls: set[str | None]) -> Iterator[Command]:
    results = {event.call_id: event for event in events if event.call_id and not event.tool}
    request, requests, edits = "", 0, 0
    for event in events:
        arguments = event.arguments or {}
        edits += event.tool in _EDITORS
        if event.message.role == "user":
            request, requests = event.message.text, requests + 1
        elif event.tool in _SHELLS and not arguments.get("run_in_background"):
            line, result = _clean(arguments.get("command") or ""), results.get(event.call_id or "")
            purpose = _clean(arguments.get("description") or request)[:300] or line
            output = _clean(result.message.text) if result else ""
            yield Command(
                line, output, bool(result and result.failed), purpose, edits, requests, event.call_id in new_calls
            )


def _clean(value: object) -> str:
    """A text that the store refused would stop the capture at that place for good."""
    return scrub(mended(str(value))).strip()
