"""What a prompt brings to mind from earlier sessions.

It comes unasked with every prompt, so the bar is higher than `recall`'s. And in a coding session the user's turn
only names the subject: what was learned is in the reply, so the two are shown together.
"""

from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from casenote.cases.prompt import block
from casenote.coding.briefing import case_line, note_line
from casenote.limits import MAX_QUERY_CHARS
from casenote.notes.conversations.messages import Message, worth_keeping
from casenote.records.notes import Hit, Note
from casenote.search.excerpts import shorten_hit
from casenote.search.inert import inert
from casenote.search.terms import text_terms

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

_NOTES = 3
_CASES = 3
_ENTRY_CHARS = 700
_EXCERPT_CHARS = 600
_LIKELY = 0.5  # a relevance that needs no word in common
_SHARED = 1 / 3  # of the prompt's own terms
_ENOUGH_TERMS = 3  # however long the prompt
_MIN_REQUEST_WORDS = 4  # "Commit this" says nothing out of its context.
_TURNS_AHEAD = 8
_ANY_REQUEST = frozenset(text_terms("add change check create do fix get make new please remove run update use write"))


def reminders(memory: "AnyMemory", prompt: str, where: dict[str, Any] | None, shown: Collection[str]) -> dict[str, str]:
    """The lines to show, by id, less those `shown` before."""
    query = prompt[:MAX_QUERY_CHARS]
    if not worth_keeping(Message(query, "user")):
        return {}
    recall = memory.recall(query, _CASES, log=False, where=where)
    notes = [note for note in recall.notes if _says_something(note)]
    terms = set(text_terms(query)) - _ANY_REQUEST
    excerpts = {note.id: shorten_hit(Hit(note, 0, "", excerpt=note.text), query, _EXCERPT_CHARS) for note in notes}
    telling = [note for note in notes if _shares_enough(terms, excerpts[note.id])]
    if notes and not telling:  # It may be the same thing in other words.
        likely = {hit.note.id for hit in memory.search(query, _NOTES, min_relevance=_LIKELY, where=where)}
        telling = [note for note in notes if note.id in likely]
    lines: dict[str, str] = {}
    for note in sorted(telling[:_NOTES], key=lambda note: note.time):  # What is newer stands last.
        lines[note.id] = note_line(note, _ENTRY_CHARS, excerpts[note.id])
        lines |= {reply.id: note_line(reply, _ENTRY_CHARS) for reply in _reply_to(memory, note)}
    lines |= {case.id: case_line(case, _ENTRY_CHARS) for case in (*recall.imitate, *recall.avoid)}
    return {id: line for id, line in lines.items() if id not in shown}


def render(lines: Collection[str]) -> str:
    return block(["From earlier sessions:", *map(inert, lines)]) if lines else ""


def _says_something(note: Note) -> bool:
    return note.role != "user" or len(note.text.split()) >= _MIN_REQUEST_WORDS or not note.text.isascii()


def _shares_enough(terms: set[int], text: str) -> bool:
    return len(terms.intersection(text_terms(text))) >= max(1, min(_SHARED * len(terms), _ENOUGH_TERMS))


def _reply_to(memory: "AnyMemory", request: Note) -> Iterator[Note]:
    """The longest of the assistant's turns before the user spoke again."""
    if request.role != "user" or not request.thread:
        return
    _, *after = memory.conversation(request.id, before=0, after=_TURNS_AHEAD)
    replies = takewhile(lambda turn: turn.role == "assistant", after)
    yield from sorted(replies, key=lambda reply: len(reply.text))[-1:]
