"""Large stores for the speed benchmark. They are filled through `Memory`, and a filled one is reused."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import fmean

import numpy as np

from casenote.bench.speed.filler import Filler
from casenote.context import Context
from casenote.memory import Memory
from casenote.store.index.vectors import unit_rows
from casenote.store.passages import Corpus

NOTES_PER_SCOPE = 10
_STEP = 5_000
_TOP = 10
_ROWS_PER_READ = 50_000


def fill(path: Path, size: int, filler: Callable[[], Filler]) -> None:
    with Memory(path) as memory:
        count = memory.count()
    if count < size:
        with Memory(path, embedder=filler()) as memory:
            while (count := memory.count()) < size:
                memory.add_many(filler().notes(count, min(size, count + _STEP)))


def fill_scopes(path: Path, scopes: int, filler: Callable[[], Filler]) -> None:
    with Memory(path) as memory:
        count = len(memory.scopes())
    if count < scopes:
        with Memory(path, embedder=filler()) as memory:
            for number in range(count, scopes):
                scope = memory.scoped(f"user-{number}" if number else "default")
                scope.add_many(filler().notes(0, NOTES_PER_SCOPE))


def bulk_ms_per_note(path: Path, filler: Filler) -> float:
    """The cost of adding more notes to a copy of this store, with embedding all but left out."""
    copy = path.with_name("bulk-copy.db")
    try:
        with Memory(path) as memory:
            memory.backup(copy)
        with Memory(copy, embedder=filler) as memory:
            size = memory.count()
            memory.add_many(filler.notes(size, size + 10))  # Loads the index.
            notes = list(filler.notes(size, size + _STEP))
            start = time.perf_counter()
            memory.add_many(notes)
            return 1000 * (time.perf_counter() - start) / _STEP
    finally:
        copy.unlink(missing_ok=True)


def agreement(path: Path, queries: list[str]) -> float:
    """The share of an exact scan's top 10, over the stored vectors, that the index finds."""
    with closing(Context.open(path)) as context:
        vectors = np.array([encoding.vector for encoding in context.encode(queries)])
        with context.index(Corpus.NOTES) as (transaction, index):
            found = [index.nearest(vector, _TOP)[1] for vector in vectors]
            exact, last = np.full((len(queries), _TOP), -1.0), -1
            sql = "SELECT id, vector FROM passages WHERE scope = ? AND shelf = 0 AND id > ? ORDER BY id LIMIT ?"
            while rows := transaction.rows(sql, context.scope, last, _ROWS_PER_READ):
                stored = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
                exact = np.sort(np.hstack([exact, vectors @ unit_rows(stored).T]), axis=1)[:, -_TOP:]
                last = rows[-1][0]
    return fmean(float((cosines >= best[0] - 1e-6).mean()) for cosines, best in zip(found, exact, strict=True))
