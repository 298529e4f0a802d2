"""What a prompt brings to mind from earlier sessions.

It comes unasked with every prompt, so the bar is higher than `recall`'s. And in a coding session the user's turn
only names the subject: what was learned is in the reply, so the two are shown together.
"""

from collections.abc import Collection, Iterator
from itertools import dropwhile, islice, takewhile
from typing import TYPE_CHECKING, Any

from casenote.cases.prompt import block
from casenote.coding.briefing import case_line, note_line
from casenote.limits import MAX_QUERY_CHARS
from casenote.notes.conversations.messages import Message, worth_keeping
from casenote.records.notes import Hit, Note
from casenote.search.inert import inert
from casenote.search.terms import text_terms

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

_HITS = 3
_CASES = 3
_ENTRY_CHARS = 700
_LIKELY = 0.5  # a relevance that needs no word in common
_SHARED = 1 / 3  # of the prompt's own terms
_MIN_REQUEST_WORDS = 4  # "Commit this" says nothing out of its context.
_TURNS_AHEAD = 8
_ANY_REQUEST = frozenset(text_terms("add change check create do fix get make new please remove run update use write"))


def reminders(memory: "AnyMemory", prompt: str, where: dict[str, Any] | None, shown: Collection[str]) -> dict[str, str]:
    """The lines to show, by id, less those `shown` before."""
    query = prompt[:MAX_QUERY_CHARS]
    if not worth_keeping(Message(query, "user")):
        return {}
    recall = memory.recall(query, _CASES, log=False, where=where)
    servable = {note.id for note in recall.notes}
    hits = memory.search(query, 2 * len(servable), where=where) if servable else []
    terms = set(text_terms(query)) - _ANY_REQUEST
    telling = [hit for hit in hits if hit.note.id in servable and _is_telling(hit, terms)][:_HITS]
    lines: dict[str, str] = {}
    for hit in sorted(telling, key=lambda hit: hit.note.time):  # What is newer stands last.
        lines[hit.note.id] = note_line(hit.note, _ENTRY_CHARS, hit.excerpt if len(hit.note.text) > _ENTRY_CHARS else "")
        lines |= {reply.id: note_line(reply, _ENTRY_CHARS) for reply in _reply_to(memory, hit.note)}
    lines |= {case.id: case_line(case, _ENTRY_CHARS) for case in (*recall.imitate, *recall.avoid)}
    return {id: line for id, line in lines.items() if id not in shown}


def render(lines: Collection[str]) -> str:
    return block(["From earlier sessions:", *map(inert, lines)]) if lines else ""


def _is_telling(hit: Hit, terms: set[int]) -> bool:
    if hit.note.role == "user" and len(hit.note.text.split()) < _MIN_REQUEST_WORDS and hit.note.text.isascii():
        return False
    shared = len(terms.intersection(text_terms(hit.excerpt)))
    return hit.relevance >= _LIKELY or shared >= max(1, min(_SHARED * len(terms), 3))


def _reply_to(memory: "AnyMemory", request: Note) -> Iterator[Note]:
    """The longest of the assistant's turns before the user spoke again."""
    if request.role != "user" or not request.thread:
        return
    since: dict[str, Any] = {"thread": request.thread, "since": request.time}
    turns = memory.list(offset=max(0, memory.count(**since) - _TURNS_AHEAD), limit=_TURNS_AHEAD, **since)[::-1]
    after = dropwhile(lambda turn: turn.id != request.id, turns)
    replies = takewhile(lambda turn: turn.role == "assistant", islice(after, 1, None))
    yield from sorted(replies, key=lambda reply: len(reply.text))[-1:]
