"""Nearest vectors in the database: an exact scan for few, and the HNSW graph for the rest."""

from typing import Any

import numpy as np

from casenote.store.database import Transaction
from casenote.store.index import Floats
from casenote.store.passages import PART_BITS

# These two repeat schema/0001_search.sql.
EXACT_UP_TO = 4_000
_WIDTHS = (384, 768, 1536, 3072)

_MIN_BREADTH, _MAX_BREADTH = 200, 1_000  # pgvector allows no more
Condition = tuple[str, tuple[object, ...]]


class VectorSearch:
    """Each method returns rows of cosine distance and passage id, nearest first."""

    def __init__(self, transaction: Transaction, corpus: int, vector: Floats, count: int) -> None:
        self._transaction = transaction
        self._where = (transaction.scope, corpus)
        self._count = count
        self._width = next((width for width in _WIDTHS if width >= len(vector)), _WIDTHS[-1])
        padded = np.pad(vector, (0, max(self._width - len(vector), 0)))
        self._vector = f"[{','.join(map('{:.5g}'.format, padded.tolist()))}]"

    def exact(self, allowed: Condition) -> list[Any]:
        return self._scan(f"passage_vectors WHERE scope = ? AND shelf = ?{allowed[0]}", *self._where, *allowed[1])

    def among(self, seqs: list[int]) -> list[Any]:
        return self._scan(
            "unnest(?::bigint[]) AS seq, LATERAL (SELECT id, embedding FROM passage_vectors WHERE scope = ? AND "
            f"shelf = ? AND id >= seq << {PART_BITS} AND id < (seq + 1) << {PART_BITS} OFFSET 0) AS own",
            seqs,
            *self._where,
        )

    def approximate(self, allowed: Condition) -> list[Any]:
        from_graph = self._walk(allowed)
        if len(from_graph) < self._count:
            # The walk gave up among other scopes' rows, or those that the filters refuse.
            return self.exact(allowed)
        outside_graph = self.exact((f" AND graph = 0{allowed[0]}", allowed[1]))
        return sorted(from_graph + outside_graph)[: self._count]

    def _scan(self, source: str, *arguments: object) -> list[Any]:
        sql = f"SELECT embedding <=> ?::halfvec, id FROM {source} ORDER BY 1, 2 LIMIT ?"
        return self._transaction.rows(sql, self._vector, *arguments, self._count)

    def _walk(self, allowed: Condition) -> list[Any]:
        # HNSW filters after it scans. Only an iterative scan goes on until enough rows have passed.
        breadth = min(max(2 * self._count, _MIN_BREADTH), _MAX_BREADTH)
        self._transaction.run(
            "SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', ?, true)",
            str(breadth),
        )
        width = self._width
        # `|| ''` hides the scope from the planner, which knows nothing of its size and would sort it all.
        return self._transaction.rows(
            f"SELECT embedding <=> ?::halfvec, id FROM passage_vectors WHERE graph = {width} "
            f"AND scope || '' = ? AND shelf + 0 = ?{allowed[0]} "
            f"ORDER BY subvector(embedding, 1, {width})::halfvec({width}) "
            f"<=> subvector(?::halfvec, 1, {width}) LIMIT ?",
            self._vector,
            *self._where,
            *allowed[1],
            self._vector,
            self._count,
        )
