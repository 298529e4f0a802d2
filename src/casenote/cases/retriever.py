"""The trained retriever, and its checkpoints: keeping, loading and rolling them back."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from casenote.context import Context
from casenote.errors import ConflictError, NotFoundError, StoreError
from casenote.records.training import Checkpoint
from casenote.store import checkpoints, embedder_stamp
from casenote.store.database import Transaction
from casenote.store.index import Floats

_NUMBER = np.dtype("<f4")
# Similarity still counts, so that it decides between cases that the outcomes say nothing about.
_SIMILARITY_WEIGHT = 0.2
SIMILARITY = "similarity"

_KEPT = {True: 10, False: 3}  # by whether they were promoted
_MAX_LOADED = 16
_loaded: OrderedDict[tuple[str, str, str], "Scorer"] = OrderedDict()
_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class Scorer:
    """A low-rank bilinear estimate of how much a case adds to a task's reward.

    lift = (query @ query_map + query_offset) . (case @ case_map) + closeness . (cosines with task and plan)
    """

    query_map: Floats
    query_offset: Floats
    case_map: Floats
    closeness: Floats

    def lifts(self, queries: Floats, cases: Floats) -> Floats:
        """For each row of `cases` and the same row of `queries`, or one query for all. It is linear in `cases`."""
        paired = ((queries @ self.query_map + self.query_offset) * (cases @ self.case_map)).sum(axis=-1)
        lifts: Floats = paired + cosines(queries, cases) @ self.closeness
        return lifts

    def scores(self, queries: Floats, cases: Floats) -> Floats:
        """What recall ranks by."""
        return self.lifts(queries, cases) + np.float32(_SIMILARITY_WEIGHT) * cosines(queries, cases)[:, 0]

    def to_bytes(self) -> bytes:
        parts = (self.closeness, self.query_offset, self.query_map, self.case_map)
        return b"".join(part.astype(_NUMBER).tobytes() for part in parts)

    @classmethod
    def from_bytes(cls, weights: bytes, dim: int) -> Self:
        """The bytes are only ever read as numbers."""
        numbers = np.frombuffer(weights, _NUMBER, len(weights) // _NUMBER.itemsize)
        rank, spare = divmod(len(numbers) - 2, 3 * dim + 2)
        if spare or rank < 1 or not np.isfinite(numbers).all():
            raise StoreError("the checkpoint in use is damaged; leave it with: casenote train --rollback similarity")
        rows = numbers[2:].reshape(-1, rank)
        return cls(rows[1 : dim + 1], rows[0], rows[dim + 1 :], numbers[:2])


def cosines(queries: Floats, cases: Floats) -> Floats:
    """Two columns: with each case's task, and with its plan."""
    dim = queries.shape[-1]
    return np.column_stack([(queries * cases[:, start : start + dim]).sum(axis=1) for start in (0, dim)])


class InUse(NamedTuple):
    id: str
    trained_until: int
    scorer: Scorer


def in_use(context: Context, transaction: Transaction) -> InUse | None:
    """The embedder must be loaded already."""
    embedder = context.embedding.embedder
    active = checkpoints.active(transaction, embedder.name)
    if active is None:
        return None
    key = (context.database.name, context.scope, active[0])
    with _lock:
        if key not in _loaded:
            _loaded[key] = Scorer.from_bytes(checkpoints.weights(transaction, active[0]), embedder.dim)
            if len(_loaded) > _MAX_LOADED:
                _loaded.popitem(last=False)
        _loaded.move_to_end(key)
        return InUse(*active, _loaded[key])


def listed(transaction: Transaction) -> list[Checkpoint]:
    stamp = embedder_stamp.read(transaction)
    return [
        replace(checkpoint, active=False) if stamp and stamp.name != checkpoint.embedder else checkpoint
        for checkpoint in checkpoints.listed(transaction)
    ]


def save(transaction: Transaction, checkpoint: Checkpoint, scorer: Scorer) -> None:
    checkpoints.add(transaction, checkpoint, scorer.to_bytes())
    if checkpoint.active:
        _activate(transaction, checkpoint.id)
    idle = [stored for stored in checkpoints.listed(transaction) if not stored.active]
    for promoted, kept in _KEPT.items():
        checkpoints.delete(transaction, [old.id for old in idle if old.report.promoted == promoted][kept:])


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
    checkpoints.save_learner(transaction, replace(checkpoints.learner(transaction), checkpoint_id=checkpoint_id))
