"""A model describes a note, links it, and updates its neighbours. This loads pydantic."""

from collections.abc import Sequence
from typing import Self

from casenote.context import Context
from casenote.jobs.job import Job
from casenote.llm import Model, require_model
from casenote.llm.structured import Structured
from casenote.llm.text import one_line
from casenote.notes.editing import Editor, Prepared, prepare, reindexed
from casenote.notes.enrichment import applying, prompt
from casenote.notes.excerpts import borrowed_from
from casenote.records.notes import Description, NoteFields
from casenote.store import notes, queue
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote


class Enrichment(Job):
    _changes: list[applying.Change]
    _prepared: Prepared

    def __init__(self, context: Context, shown: prompt.Shown) -> None:
        self.ids = [shown.note.note.id]
        self._context = context
        self._shown = shown

    @classmethod
    def queue_backlog(cls, transaction: Transaction) -> None:
        queue.put_unqueued(transaction, queue.ENRICH)

    @classmethod
    def read(cls, context: Context, items: Sequence[queue.Item]) -> Self | None:
        (item,) = items
        with context.read() as transaction:
            note = notes.by_id(transaction, [item.id]).get(item.id)
        if note is None or note.fields.retired:
            return None
        return cls(context, prompt.show(context, note, max(item.position, note.seq)))

    def ask(self, model: Model) -> Structured[prompt.Analysis]:
        return prompt.ask(model, self._shown.note, self._shown.neighbours)

    def prepare(self, reply: prompt.Analysis) -> None:
        context = self._context
        self._changes = applying.check(context, one_line(require_model(context.model).name), self._shown, reply)
        described = {change.note_id: change for change in self._changes if isinstance(change, applying.Describe)}
        with context.read() as transaction:
            stored = notes.by_id(transaction, list(described)).values()
        upcoming = reindexed((note.fields, described[note.id].over(note.fields)) for note in stored)
        self._prepared = prepare(context, upcoming)

    def commit(self, transaction: Transaction) -> bool:
        gone = applying.missing(transaction, self._shown)
        if not gone.isdisjoint(self._changes[0].origin.sources):
            return False
        with Editor(transaction, self._prepared) as editor:
            applying.apply(editor, self._changes, gone)
        return True

    def quoted_in(self, transaction: Transaction, error: str) -> Sequence[str] | None:
        sources = borrowed_from(error, [self._shown.note], self._shown.neighbours)
        return sources if applying.missing(transaction, self._shown).isdisjoint(sources) else None


def describe(model: Model, text: str) -> Description:
    """Keywords, a context and tags for a text that is not stored."""
    shown = prompt.alone(StoredNote(0, "", NoteFields(text), 0))
    return applying.description(prompt.ask(model, shown, ()).value, shown)
