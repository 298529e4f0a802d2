"""The trained retriever: a low-rank bilinear estimate of how much a case adds to a task's reward."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casenote.errors import StoreError
from casenote.store.index import Floats

_NUMBER = np.dtype("<f4")
# Similarity still counts, so that it decides between cases that the outcomes say nothing about.
_SIMILARITY_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class Scorer:
    """lift = (query @ query_map + query_offset) . (case @ case_map) + closeness . (cosines with task and plan)"""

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
