"""Retire notes that have expired or have long gone unused. They leave search, and stay stored."""

import json
from datetime import datetime, timedelta

from casenote.notes.editing import Editor
from casenote.records.upkeep import Proposal
from casenote.store import upkeep
from casenote.store.database import Transaction
from casenote.store.revisions import Origin
from casenote.store.values import to_micros
from casenote.times import now
from casenote.upkeep.proposals import ACTOR, MAX_PROPOSALS, out_of_date, proposal, still_searchable

_EXPIRED = "expired"


def propose(transaction: Transaction, unused_days: int) -> list[Proposal]:
    expiries = {note_id: json.loads(fields).get("expires") for note_id, fields in upkeep.expiring(transaction)}
    reasons = {note_id: _EXPIRED for note_id, expires in expiries.items() if _has_passed(expires)}
    for note_id in upkeep.unused_since(transaction, to_micros(now() - timedelta(days=unused_days)), MAX_PROPOSALS):
        reasons.setdefault(note_id, f"not used for {unused_days} days")
    return [proposal("retire", [note_id], None, reason) for note_id, reason in list(reasons.items())[:MAX_PROPOSALS]]


def apply(retirement: Proposal, editor: Editor) -> str:
    (note,) = still_searchable(editor.transaction, retirement.ids)
    if retirement.reason == _EXPIRED and not _has_passed(note.fields.get("expires")):
        raise out_of_date()
    revision = editor.revise(note.id, {"retired": True}, Origin("retire", ACTOR, retirement.reason))
    assert revision
    return revision.id


def _has_passed(expires: str | None) -> bool:
    return expires is not None and datetime.fromisoformat(expires) <= now()
