"""Retire notes that have expired or have long gone unused. They leave search, and stay stored."""

from dataclasses import replace
from datetime import datetime, timedelta

from casenote.context import Context
from casenote.notes.editing import commit, prepare
from casenote.records.upkeep import Proposal
from casenote.statements.profile import standing_notes
from casenote.store import tidying
from casenote.store.database import Transaction
from casenote.store.revisions import Origin
from casenote.store.values import to_micros
from casenote.times import now
from casenote.upkeep.proposals import ACTOR, MAX_PROPOSALS, out_of_date, proposal, still_searchable, still_wanted

_EXPIRED = "expired"


def propose(transaction: Transaction, unused_days: int) -> list[Proposal]:
    reasons = {note_id: _EXPIRED for note_id, expires in tidying.expiries(transaction).items() if _has_passed(expires)}
    always_served = standing_notes(transaction)
    for note_id in tidying.unused_since(transaction, to_micros(now() - timedelta(days=unused_days)), MAX_PROPOSALS):
        if note_id not in always_served:
            reasons.setdefault(note_id, f"not used for {unused_days} days")
    return [proposal("retire", [note_id], None, reason) for note_id, reason in list(reasons.items())[:MAX_PROPOSALS]]


def apply(context: Context, retirement: Proposal) -> str:
    with commit(prepare(context)) as editor:
        still_wanted(editor.transaction, retirement)
        (note,) = still_searchable(editor.transaction, retirement.ids)
        if retirement.reason == _EXPIRED and not _has_passed(note.fields.expires):
            raise out_of_date()
        revision = editor.revise(note, replace(note.fields, retired=True), Origin("retire", ACTOR, retirement.reason))
    assert revision
    return revision.id


def _has_passed(expires: datetime | None) -> bool:
    return expires is not None and expires <= now()
