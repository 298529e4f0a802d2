"""Stored cases as records. Staleness is worked out here, so that no change to a note can miss it."""

from collections.abc import Sequence

from casenote.cases.fields import note_version, steps_of, worked
from casenote.records.cases import Case
from casenote.store import blocks, cases, notes
from casenote.store.cases import StoredCase
from casenote.store.database import Transaction
from casenote.store.values import from_micros


def get_case(transaction: Transaction, case_id: str) -> Case:
    return records(transaction, [cases.get(transaction, case_id)])[0]


def records(transaction: Transaction, stored: Sequence[StoredCase]) -> list[Case]:
    stale = stale_among(transaction, stored)
    blocked = blocks.blocked_among(transaction, [case.id for case in stored])
    return [record(case, stale=case.id in stale, blocked=case.id in blocked) for case in stored]


def record(case: StoredCase, *, stale: bool, blocked: bool) -> Case:
    fields = case.fields
    return Case(
        id=case.id,
        task=fields.task,
        plan=steps_of(fields.plan),
        reward=fields.reward,
        lesson=fields.lesson,
        outcomes=fields.outcomes,
        worked=worked(fields),
        run=fields.run,
        reason=fields.reason,
        notes=tuple(fields.notes or ()),
        stale=stale,
        blocked=blocked,
        merged_into=fields.merged_into,
        created=from_micros(case.created),
    )


def stale_among(transaction: Transaction, stored: Sequence[StoredCase]) -> set[str]:
    """The ids of cases that relied on a note which has since been corrected, superseded or deleted."""
    relied_on = list({note_id for case in stored for note_id in case.fields.notes or ()})
    if not relied_on:
        return set()
    found = notes.records(transaction, list(notes.by_id(transaction, relied_on).values()))
    current = {note.id: note_version(note.text) for note in found if not note.superseded_by}
    return {case.id for case in stored if not (case.fields.notes or {}).items() <= current.items()}
