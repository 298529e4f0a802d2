"""Enrichment for a caller that waits for it. Imports are late, so that pydantic loads only if a model is used."""

from typing import Any

from casenote.context import Context
from casenote.llm import Model
from casenote.notes.enrichment.neighbours import alone
from casenote.records.upkeep import EnrichReport
from casenote.store import revisions
from casenote.store.notes import StoredNote


def enrich(context: Context, note_id: str) -> EnrichReport:
    """Do this one note's queued work, if it has any."""
    if context.model is None:
        return EnrichReport()
    from casenote.notes.enrichment.draining import Drain

    return Drain(context, only=note_id).run(workers=1)


def describe(model: Model, text: str) -> dict[str, Any]:
    """Keywords, a context and tags for a text that is not stored."""
    from casenote.notes.enrichment import applying, prompt

    shown = alone(StoredNote(0, "", {"text": text}, 0))
    return applying.description(prompt.ask(model, shown, ()).value, shown)


def has_evolved(context: Context, note_id: str) -> bool:
    """Whether the note led a model to make a link or to update another note."""
    with context.read() as transaction:
        steps = revisions.drawing_on(transaction, note_id)
    return any(step.action == "evolve" and step.cause == note_id and not step.undone for step in steps)
