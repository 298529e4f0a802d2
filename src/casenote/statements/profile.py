"""The statements that hold: all of them for a profile, and those that go in every prompt."""

from collections.abc import Iterable

from casenote.context import Context
from casenote.records.statements import INSTRUCTION, Statement
from casenote.statements.currency import Timeline
from casenote.statements.indexing import STANDING_KEY, public_id
from casenote.store import labels, links, notes, statements
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote
from casenote.store.statements import StoredStatement, Verdict
from casenote.store.values import to_micros

_MAX_STANDING = 200
_MAX_EARLIER = 10
_ROOM_FOR_OUTDATED = 3
_FOREVER = 2**62


def of_kind(timeline: Timeline, kind: str, limit: int) -> tuple[Statement, ...]:
    """The latest first, each with the values that it replaced."""
    transaction = timeline.transaction
    held = _current(timeline, statements.newest(transaction, kind, timeline.at, limit * _ROOM_FOR_OUTDATED))[:limit]
    earlier = _earlier(timeline, held)
    sources = _sources(timeline, [*held, *(one for own in earlier.values() for one in own)])
    return tuple(record(one, sources[one.seq], [record(o, sources[o.seq]) for o in earlier[one.id]]) for one in held)


def standing(context: Context, as_of: int | None) -> list[Statement]:
    """Pinned notes, then constraints, then instructions, each the latest first: the order of their claim on room."""
    with context.read() as transaction:
        return _standing(Timeline(transaction, as_of))


def standing_notes(transaction: Transaction) -> set[str]:
    return {one.note for one in _standing(Timeline(transaction))}


def _standing(timeline: Timeline) -> list[Statement]:
    pinned = _pinned(timeline)
    if not (keyed := statements.until(timeline.transaction, [STANDING_KEY], _FOREVER, _MAX_STANDING)):
        return pinned
    found = statements.by_id(timeline.transaction, {one for _, _, one in keyed}, timeline.at).values()
    held = _current(timeline, [one for one in found if timeline.has_begun(one.time)])
    sources = _sources(timeline, held)
    unpinned = [record(one, sources[one.seq]) for one in held if not sources[one.seq].fields.pinned]
    return pinned + sorted(unpinned, key=lambda one: one.kind == INSTRUCTION)


def record(statement: StoredStatement, note: StoredNote, earlier: Iterable[Statement] = ()) -> Statement:
    span = note.text[statement.span_start : statement.span_end]
    return Statement(
        id=public_id(statement),
        text=span if statement.fact is None else note.fields.facts[statement.fact],
        kind=statement.kind,
        note=note.id,
        time=note.time,
        author=note.fields.author if statement.speaker else None,
        standing=bool(statement.standing or note.fields.pinned),
        earlier=tuple(earlier),
    )


def with_repeats(timeline: Timeline, statement: StoredStatement) -> set[StoredStatement]:
    """The statement, and the earlier wordings that it stands for in the profile."""
    found, reached = {statement}, {statement}
    while reached:
        before = statements.forerunners(timeline.transaction, [one.id for one in reached], timeline.at)
        repeated = (one for own in before.values() for verdict, one in own if verdict == Verdict.REPEATS)
        reached = {one for one in repeated if one.standing <= statement.standing} - found
        found |= reached
    return found


def _current(timeline: Timeline, own: list[StoredStatement]) -> list[StoredStatement]:
    """What was said twice is kept in its later wording, unless only the earlier one stands in every prompt."""
    timeline.load(own)
    changed = {one.seq for one in own if timeline.follower(one, Verdict.REPLACES, Verdict.MAY_REPLACE)}
    # A link outdates a whole note, unless it is known which of its statements changed.
    superseded = _superseded(timeline, {one.note_id for one in own if one.seq not in changed})
    held = [
        one
        for one in own
        if one.note_id not in superseded
        and not timeline.follower(one, Verdict.REPLACES)
        and not ((again := timeline.follower(one, Verdict.REPEATS)) and again.standing >= one.standing)
    ]
    return sorted(held, key=lambda one: (-one.time, -one.seq, one.id))


def _superseded(timeline: Timeline, ids: set[str]) -> set[str]:
    linked = links.of_notes(timeline.transaction, list(ids)) if ids else {}
    successors = {one: newer for one, own in linked.items() if (newer := notes.successor(own))}
    found = notes.by_id(timeline.transaction, list(successors.values())) if successors else {}
    return {one for one, newer in successors.items() if timeline.has_begun(to_micros(found[newer].time))}


def _earlier(timeline: Timeline, held: list[StoredStatement]) -> dict[int, list[StoredStatement]]:
    earlier: dict[int, list[StoredStatement]] = {one.id: [] for one in held}
    reached = {one.id: one for one in held}
    for _ in range(_MAX_EARLIER):
        before = statements.forerunners(timeline.transaction, {one.id for one in reached.values()}, timeline.at)
        steps = {
            own: [pair for pair in before[one.id] if pair[0] != Verdict.MAY_REPLACE] for own, one in reached.items()
        }
        reached = {own: pairs[-1][1] for own, pairs in steps.items() if pairs}
        for own, one in reached.items():
            earlier[own] += [one] * (steps[own][-1][0] == Verdict.REPLACES)
    return earlier


def _pinned(timeline: Timeline) -> list[Statement]:
    """Only another pinned note takes one's place: a passing remark does not undo what was set by hand."""
    transaction, label = timeline.transaction, labels.field_label("pinned", True)
    if not (seqs := labels.postings(transaction, [label], _MAX_STANDING)[label]):
        return []
    found = [note for note in notes.by_seq(transaction, seqs).values() if not note.fields.retired]
    superseded = _superseded(timeline, {note.id for note in found})
    stated = statements.of_notes(transaction, seqs, timeline.at)
    timeline.load(stated)
    holding = {
        one.seq for one in stated if not (newer := timeline.follower(one, Verdict.REPLACES)) or newer.seq not in seqs
    }
    replaced = {one.seq for one in stated} - holding
    current = [
        note
        for note in found
        if note.seq not in replaced
        and note.id not in superseded
        and timeline.has_begun(to_micros(note.time))
        and not (note.fields.expires and to_micros(note.fields.expires) <= timeline.at)
    ]
    partly_dismissed = {one.seq for one in set(statements.of_notes(transaction, seqs)) - set(stated)}
    served = []
    for note in sorted(current, key=lambda note: (note.time, note.seq), reverse=True):
        if note.seq in partly_dismissed:
            served += [record(one, note) for one in stated if one.seq == note.seq]
        else:
            served.append(Statement(note.id, note.text, INSTRUCTION, note.id, note.time, standing=True))
    return served


def _sources(timeline: Timeline, own: Iterable[StoredStatement]) -> dict[int, StoredNote]:
    return notes.by_seq(timeline.transaction, list({one.seq for one in own}))
