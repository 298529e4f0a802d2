"""What `Memory` does with statements: give the profile, and correct or dismiss a line of it."""

from collections.abc import Iterator, Mapping, Sequence

from casenote.context import Context
from casenote.errors import NotFoundError
from casenote.limits import check_count, check_name, check_text
from casenote.notes.adding import add_notes, make_draft
from casenote.records.notes import Note
from casenote.records.statements import STATEMENT_KINDS, Profile, Statement
from casenote.search.inert import inert
from casenote.statements import indexing, profile
from casenote.statements.currency import Timeline
from casenote.statements.reading import CORRECTS
from casenote.store import notes, statements
from casenote.store.database import Transaction
from casenote.store.statements import StoredStatement

_MAX_LIMIT = 10_000
_MAX_PROMPT_CHARS = 6_000
_MAX_LINE_CHARS = 500


def get_profile(context: Context, limit: int) -> Profile:
    check_count(limit, "limit", least=0, most=_MAX_LIMIT)
    with context.read() as transaction:
        timeline = Timeline(transaction)
        facts, preferences, instructions = (profile.of_kind(timeline, kind, limit) for kind in STATEMENT_KINDS)
    sections = {"Instructions from the user:": instructions, "Facts:": facts, "Preferences:": preferences}
    lines = list(_lines(sections))
    opening = "<memory>\nWhat the user has said, the latest first."
    return Profile(facts, preferences, instructions, "\n".join([opening, *lines, "</memory>"]) if lines else "")


def correct(context: Context, statement_id: str, text: str) -> Note:
    with context.read() as transaction:
        source = notes.get(transaction, _get(transaction, statement_id).note_id).fields
    fields = {"text": check_text(text, "text"), "author": source.author, "role": "user", "pinned": source.pinned}
    return add_notes(context, [make_draft({**fields, "metadata": {CORRECTS: statement_id}})])[0]


def dismiss(context: Context, statement_id: str) -> None:
    with context.write() as transaction:
        for statement in profile.with_repeats(Timeline(transaction), _get(transaction, statement_id)):
            statements.dismiss(transaction, statement)


def _get(transaction: Transaction, statement_id: str) -> StoredStatement:
    if found := indexing.find(transaction, check_name(statement_id, "id")):
        return found
    raise NotFoundError(f"no statement has the id {statement_id!r} in scope {transaction.scope!r}")


def _lines(sections: Mapping[str, Sequence[Statement]]) -> Iterator[str]:
    """The sections share the room evenly, and in each the standing statements have the first claim on it."""
    room = _MAX_PROMPT_CHARS // max(sum(map(bool, sections.values())), 1)
    for heading, own in sections.items():
        lines, left = {}, room
        for one in sorted(own, key=lambda one: not one.standing):
            label = ", ".join(filter(None, [one.author, one.time.date().isoformat()]))
            line = inert(f"- ({label}) {one.text[:_MAX_LINE_CHARS]}")
            if (left := left - len(line) - 1) >= 0:
                lines[one.id] = line
        if lines:
            yield from [heading, *(lines[one.id] for one in own if one.id in lines)]
