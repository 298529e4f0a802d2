"""What a new session is told of its project: the profile, the latest work, and the commands that worked."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from casenote.cases.prompt import block
from casenote.records.cases import Case
from casenote.records.notes import Note
from casenote.search.inert import inert

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

_MAX_CHARS = 9_800  # Agents take 10,000 whole.
_SESSIONS = 3
_LOOSE_NOTES = 5
_CASES = 5
_STATEMENTS = 20  # of each kind
_LINE_CHARS = 300
_LATEST_NOTES = 200


def briefing(memory: "AnyMemory", own_session: str | None) -> str:
    profile = memory.profile(limit=_STATEMENTS).prompt
    notes = [note for note in memory.list(limit=_LATEST_NOTES) if not note.superseded_by]
    cases = [case for case in memory.cases(limit=4 * _CASES) if case.worked and not case.stale][:_CASES]
    sections = {
        "What worked here:": [case_line(case) for case in cases],
        "Recent work:": list(_recent_work([note for note in notes if note.thread and note.thread != own_session])),
        "Recent notes:": [note_line(note) for note in notes if not note.thread and note.text not in profile][
            :_LOOSE_NOTES
        ],
    }
    lines = [line for heading, entries in sections.items() if entries for line in (heading, *map(inert, entries))]
    while lines and len(profile) + len(block(lines)) > _MAX_CHARS:
        lines.pop()
    return "\n".join(filter(None, [profile, block(lines)]))


def _recent_work(notes: Sequence[Note]) -> Iterator[str]:
    """Of each of the latest sessions, what was asked first and how it ended."""
    sessions: dict[str | None, list[Note]] = {}
    for note in notes:
        sessions.setdefault(note.thread, []).insert(0, note)
    for turns in islice(sessions.values(), _SESSIONS):
        asked = [turn for turn in turns if turn.role == "user"]
        yield from map(note_line, {turn.id: turn for turn in (*asked[:1], *asked[-1:], turns[-1])}.values())


def note_line(note: Note, most: int = _LINE_CHARS, excerpt: str = "") -> str:
    facts = [note.author or note.role, f"{note.time:%Y-%m-%d}", note.superseded_by and "outdated"]
    return _short(f"[{note.id}] ({', '.join(filter(None, facts))}) {excerpt or note.text}", most)


def case_line(case: Case, most: int = _LINE_CHARS) -> str:
    outcome = f"{'worked' if case.worked else 'failed'}{', may be outdated' * case.stale}"
    lesson = f" ({case.lesson})" if case.lesson else ""
    return _short(f"[{case.id}] {_short(case.task, most // 3)}; {outcome}: {', then '.join(case.plan)}{lesson}", most)


def _short(text: str, most: int) -> str:
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else line[: most - 3] + "..."
