"""Large stores for the speed benchmark. A filled one is reused."""

import random
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import fmean

import numpy as np

from casenote.bench.speed.filler import Filler
from casenote.context import Context
from casenote.memory import Memory
from casenote.records.notes import SUPERSEDES
from casenote.settings import DEFAULT_SCOPE
from casenote.store import packs
from casenote.store.index.vectors import unit_rows
from casenote.store.migrations import FORMAT, scoped_tables
from casenote.store.opening import open_database
from casenote.store.passages import PART_BITS, Corpus
from casenote.store.values import digest

NOTES_PER_SCOPE = 10
_ORIGINALS = 10_000  # notes
_STEP = 1_000  # notes
_SUPERSEDED_EVERY = 200  # notes
_TOP = 10
_ROWS_PER_READ = 50_000
# What a copy's rows have otherwise than the original's, by table and column.
_COPIED = {
    "notes": {"seq": "seq + shift", "id": "id || '-' || shift"},
    "labels": {"seq": "seq + shift"},
    "ordered_labels": {"seq": "seq + shift"},
    "links": {"source": "source || '-' || shift", "target": "target || '-' || shift"},
    "passages": {"id": f"id + (shift << {PART_BITS})", "vector": "moved(vector)"},
    "passage_words": {"id": f"id + (shift << {PART_BITS})"},
}


def kept_path(folder: Path, name: str) -> Path:
    """A store of another schema is not reused: upgrading it would embed every note."""
    return folder / f"{name}-{digest(FORMAT, scoped_tables()) & 0xFFFF:04x}.db"


def filled(folder: Path, size: int, filler: Callable[[], Filler]) -> Path:
    """Up to 10,000 notes are added through `Memory`. A larger store repeats those, each time with other vectors."""
    path = kept_path(folder, f"notes-{size}")
    if not path.exists():
        partial = path.with_suffix(".partial")
        for stale in folder.glob(f"{partial.name}*"):
            stale.unlink()
        if size <= _ORIGINALS:
            _add(partial, size, filler())
        else:
            shutil.copy(filled(folder, _ORIGINALS, filler), partial)
            _repeat(partial, -(-size // _ORIGINALS) - 1)
        partial.rename(path)
    return path


def _add(path: Path, size: int, filler: Filler) -> None:
    with Memory(path, scope=DEFAULT_SCOPE, embedder=filler) as memory:
        for start in range(0, size, _STEP):
            added = memory.add_many(filler.notes(start, min(size, start + _STEP)))
            for older, newer in zip(added[::_SUPERSEDED_EVERY], added[50::_SUPERSEDED_EVERY], strict=False):
                memory.link(newer, older, SUPERSEDES)


def _repeat(path: Path, copies: int) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as file:
        file.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; BEGIN")
        (clock,) = file.execute("SELECT clock FROM scopes").fetchone()
        file.create_function("moved", 1, _mover([row[0] for row in file.execute("SELECT vector FROM passages")]))
        file.execute("CREATE TEMP TABLE copies (shift INTEGER PRIMARY KEY)")
        file.executemany("INSERT INTO copies VALUES (?)", [[clock * (copy + 1)] for copy in range(copies)])
        for table, changed in _COPIED.items():
            listing = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql IS NOT NULL"
            indexes = dict(file.execute(listing, [table]))
            columns = [changed.get(row[1], row[1]) for row in file.execute(f"PRAGMA table_info({table})")]
            # In the order of the table's key, which is several times quicker.
            source = "copies CROSS JOIN originals" if table.startswith(("notes", "passage")) else "originals, copies"
            for statement in (
                *(f"DROP INDEX {name}" for name in indexes),
                f"CREATE TEMP TABLE originals AS SELECT * FROM {table}",
                f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {source}"
                + " ORDER BY 2, 3" * source.startswith("originals"),
                "DROP TABLE originals",
                *indexes.values(),
            ):
                file.execute(statement)
        file.execute("UPDATE scopes SET clock = ?", [end := clock * (copies + 1)])
        file.execute("COMMIT")
        file.execute("PRAGMA journal_mode = WAL")
    with closing(open_database(str(path))) as database:
        for start in range(0, end, _ROWS_PER_READ):
            with database.write(DEFAULT_SCOPE) as transaction:
                seqs = range(start, min(end, start + _ROWS_PER_READ), 256)
                packs.refresh(transaction, Corpus.NOTES, [seq << PART_BITS for seq in seqs])


def _mover(vectors: list[bytes]) -> Callable[[bytes], bytes]:
    """Moves a vector by what sets some other one apart."""
    rows = np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1).astype(np.float32)
    offsets, chance = 0.6 * (rows - rows.mean(axis=0)), random.Random(0)

    def moved(vector: bytes) -> bytes:
        result = np.frombuffer(vector, np.int8) + offsets[chance.randrange(len(offsets))]
        return bytes((result * (127 / abs(result).max())).round().astype(np.int8))

    return moved


def fill_scopes(path: Path, scopes: int, filler: Callable[[], Filler]) -> None:
    with Memory(path) as memory:
        count = len(memory.scopes())
    if count < scopes:
        with Memory(path, embedder=filler()) as memory:
            for number in range(count, scopes):
                scope = memory.scoped(f"user-{number}" if number else "default")
                scope.add_many(filler().notes(0, NOTES_PER_SCOPE))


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
