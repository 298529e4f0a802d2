"""Keep, load and roll back trained retrievers."""

import threading
from collections import OrderedDict
from dataclasses import replace
from typing import NamedTuple

from casenote.cases.scorer import Scorer
from casenote.context import Context
from casenote.errors import ConflictError, NotFoundError
from casenote.records.learning import Checkpoint
from casenote.store import embedder_stamp, learning
from casenote.store.database import Transaction

SIMILARITY = "similarity"

_KEPT = {True: 10, False: 3}  # by whether they were promoted
_MAX_LOADED = 16
_loaded: OrderedDict[tuple[str, str, str], Scorer] = OrderedDict()
_lock = threading.Lock()


class InUse(NamedTuple):
    id: str
    trained_until: int
    scorer: Scorer


def in_use(context: Context, transaction: Transaction) -> InUse | None:
    """The embedder must be loaded already."""
    embedder = context.embedding.embedder
    active = learning.active_checkpoint(transaction, embedder.name)
    if active is None:
        return None
    key = (context.database.name, context.scope, active[0])
    with _lock:
        if key not in _loaded:
            _loaded[key] = Scorer.from_bytes(learning.weights(transaction, active[0]), embedder.dim)
            if len(_loaded) > _MAX_LOADED:
                _loaded.popitem(last=False)
        _loaded.move_to_end(key)
        return InUse(*active, _loaded[key])


def listed(transaction: Transaction) -> list[Checkpoint]:
    stamp = embedder_stamp.read(transaction)
    return [
        replace(checkpoint, active=False) if stamp and stamp.name != checkpoint.embedder else checkpoint
        for checkpoint in learning.checkpoints(transaction)
    ]


def save(transaction: Transaction, checkpoint: Checkpoint, scorer: Scorer) -> None:
    learning.add_checkpoint(transaction, checkpoint, scorer.to_bytes())
    if checkpoint.active:
        _activate(transaction, checkpoint.id)
    idle = [stored for stored in learning.checkpoints(transaction) if not stored.active]
    for promoted, kept in _KEPT.items():
        learning.delete_checkpoints(transaction, [old.id for old in idle if old.report.promoted == promoted][kept:])


def roll_back(transaction: Transaction, to: str | None) -> Checkpoint | None:
    """Use the named checkpoint, or else the one that was promoted before the one in use. None is similarity."""
    stored, stamp = listed(transaction), embedder_stamp.read(transaction)
    usable = [checkpoint for checkpoint in stored if not stamp or checkpoint.embedder == stamp.name]
    if to is None:
        active = next((checkpoint for checkpoint in usable if checkpoint.active), None)
        if active is None:
            raise ConflictError("no trained retriever is in use, so there is nothing to roll back")
        target = next((old for old in usable if old.report.promoted and old.created < active.created), None)
    else:
        target = next((checkpoint for checkpoint in stored if checkpoint.id == to), None)
        if target is None and to != SIMILARITY:
            raise NotFoundError(f"no checkpoint has the id {to!r} in scope {transaction.scope!r}")
        if target and target not in usable:
            raise ConflictError(f"checkpoint {to} was trained with another embedder, {target.embedder!r}; train again")
    _activate(transaction, target.id if target else None)
    return replace(target, active=True) if target else None


def _activate(transaction: Transaction, checkpoint_id: str | None) -> None:
    learning.save_learner(transaction, replace(learning.learner(transaction), checkpoint_id=checkpoint_id))
