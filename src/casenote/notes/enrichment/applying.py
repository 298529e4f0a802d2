"""Check what a model proposed for a note, then store it as revisions. This loads pydantic."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from casenote.context import Context
from casenote.llm.text import one_line
from casenote.notes.editing import Editor
from casenote.notes.enrichment import supersession
from casenote.notes.enrichment.prompt import MAX_KEYWORDS, MAX_TAGS, Analysis, Evolution, ProposedLink, Shown
from casenote.notes.excerpts import Excerpt, borrowed_from
from casenote.records.notes import SUPERSEDES, Description, Link, NoteFields
from casenote.search.terms import text_terms
from casenote.store import links, notes
from casenote.store.database import Transaction
from casenote.store.revisions import Origin

_WORD_CHARS = 60
_SENTENCE_CHARS = 300
_MAX_TAGS_IN_ALL = 8
_MIN_CONFIDENCE_TO_SUPERSEDE = 0.5


@dataclass(frozen=True, slots=True)
class Describe:
    note_id: str
    derived: Description
    origin: Origin

    def over(self, fields: NoteFields) -> NoteFields:
        current, new = fields.derived, self.derived
        # A later note's update may have got here first, and it knows more.
        updated_first = self.origin.cause is None and current.context and not current.keywords
        context = current.context if updated_first else new.context or current.context
        tags = _words([*current.tags, *new.tags])[-_MAX_TAGS_IN_ALL:]
        return replace(fields, derived=Description(new.keywords or current.keywords, context, tags))


@dataclass(frozen=True, slots=True)
class Connect:
    note_id: str
    link: Link
    origin: Origin


Change = Describe | Connect


def check(context: Context, actor: str, shown: Shown, reply: Analysis) -> list[Change]:
    """The changes that may be made, the note's own description first. Calls the embedder."""
    derived = description(reply, shown.note, shown.neighbours)
    sources = borrowed_from(_wording(derived), [shown.note], shown.neighbours)
    origin = Origin("enrich", actor, "described the note", sources=sources)
    changes: list[Change] = [Describe(shown.note.note.id, derived, origin)]
    if isinstance(reply, Evolution):
        origin = Origin("evolve", actor, cause=shown.note.note.id)
        numbered = dict(enumerate(shown.neighbours, 1))
        # One link to a note is enough, and a supersession matters most.
        proposed = {link.old: link for link in sorted(reply.links, key=lambda link: link.kind == SUPERSEDES)}
        changes += [
            _connect(context, shown, numbered[n], link, origin) for n, link in proposed.items() if n in numbered
        ]
        changes += _updates(shown, reply, origin)
    return changes


def description(reply: Analysis, note: Excerpt, neighbours: Sequence[Excerpt] = ()) -> Description:
    """The reply's description, without the parts that are about a neighbour instead."""
    own = _terms(note)

    def fits(written: str) -> bool:
        return not own.isdisjoint(text_terms(written)) or not borrowed_from(written, [note], neighbours)

    context = one_line(reply.context, _SENTENCE_CHARS)
    copied = not _repeats(context, note.wording) and any(_repeats(context, other.wording) for other in neighbours)
    return Description(
        keywords=tuple(filter(fits, _words(reply.keywords)))[:MAX_KEYWORDS],
        context=context if context and fits(context) and not copied else None,
        tags=_words(reply.tags)[:MAX_TAGS],
    )


def missing(transaction: Transaction, shown: Shown) -> set[str]:
    """The neighbours that were deleted or rewritten while the model was answering."""
    stored = notes.by_id(transaction, [other.note.id for other in shown.neighbours])
    same = {(note.id, note.text, note.fields.author) for note in stored.values()}
    then = (other.note for other in shown.neighbours)
    return {note.id for note in then if (note.id, note.text, note.fields.author) not in same}


def apply(editor: Editor, changes: Sequence[Change], gone: set[str]) -> None:
    for change in changes:
        if not gone.isdisjoint((change.note_id, *change.origin.sources)):
            continue
        if isinstance(change, Describe):
            note = notes.get(editor.transaction, change.note_id)
            editor.revise(note, change.over(note.fields), change.origin)
        elif change.link.target not in gone:
            _link(editor, change)


def _connect(context: Context, shown: Shown, other: Excerpt, proposed: ProposedLink, origin: Origin) -> Connect:
    source, target, kind = shown.note, other, str(proposed.kind)
    # Some models answer in per cent.
    confidence = proposed.confidence / 100 if proposed.confidence > 1 else proposed.confidence
    confidence = round(confidence, 2) if 0 <= confidence <= 1 else 0.0
    if kind == SUPERSEDES:
        older, newer = supersession.in_time_order(other, shown.note)
        sure = confidence >= _MIN_CONFIDENCE_TO_SUPERSEDE
        if sure and supersession.could_replace(context, older, newer) and not supersession.says_more(context, older):
            source, target = newer, older
        else:
            kind = "related"
    reason = one_line(proposed.reason, _SENTENCE_CHARS)
    sources = borrowed_from(reason, [shown.note, other], shown.neighbours)
    origin = replace(origin, reason=reason or kind, sources=sources)
    return Connect(source.note.id, Link(target.note.id, kind, reason, confidence), origin)


def _updates(shown: Shown, reply: Evolution, origin: Origin) -> Iterator[Describe]:
    for number, update in {update.old: update for update in reply.updates}.items():
        if not 1 <= number <= len(shown.neighbours):
            continue
        other = shown.neighbours[number - 1]
        context = one_line(update.context, _SENTENCE_CHARS)
        # A small model often repeats a note here, or writes about another one.
        said = [f"{shown.note.wording} {reply.context}", *(neighbour.wording for neighbour in shown.neighbours)]
        about_it = any(link.old == number for link in reply.links) or _terms(other) & set(text_terms(context))
        if context and (not about_it or any(_repeats(context, wording) for wording in said)):
            continue
        derived = Description(context=context or None, tags=_words(update.tags)[:MAX_TAGS])
        sources = borrowed_from(_wording(derived), [shown.note, other], shown.neighbours)
        yield Describe(
            other.note.id, derived, replace(origin, reason="a new note changed its meaning", sources=sources)
        )


def _link(editor: Editor, change: Connect) -> None:
    source, link = change.note_id, change.link
    if links.find(editor.transaction, source, link.target, link.kind):
        return  # It may be the user's own.
    if link.kind != SUPERSEDES or not supersession.would_loop(editor.transaction, link.target, source):
        editor.set_link(source, link.target, link.kind, link, change.origin)


def _terms(shown: Excerpt) -> set[int]:
    return set(text_terms(shown.text)) - set(text_terms(shown.author))


def _repeats(written: str, said: str) -> bool:
    return set(text_terms(written)) <= set(text_terms(said))


def _words(written: Iterable[str]) -> tuple[str, ...]:
    unique: dict[str, str] = {}
    for word in filter(None, (one_line(word, _WORD_CHARS) for word in written)):
        unique.setdefault(word.casefold(), word)
    return tuple(unique.values())


def _wording(derived: Description) -> str:
    return " ".join([*derived.keywords, derived.context or "", *derived.tags])
