"""A store of format 6, the last whose upgrade needs the embedder, with any notes and on either database."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from casenote.bench.faults.embedder import HashEmbedder
from casenote.context import Context
from casenote.memory import Memory
from casenote.settings import Settings
from casenote.store.database import WHOLE_STORE
from casenote.store.opening import open_database

# What that format kept otherwise is left out, so that a note which the upgrade missed cannot be found by its words.
_ROWS = {
    "settings": "name, value FROM settings WHERE name = 'embedder'",
    "scopes": "scope, clock, epoch FROM scopes",
    "notes": "scope, seq, id, time, retired, created, retrieval_count, last_accessed, fields, text FROM notes",
    "labels": "scope, 0, seq FROM notes",
    "passages": "scope, shelf, id, author, thread, time, 0, vector, x'' FROM passages",
}


def make_format_6(location: str, scopes: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """`scopes` holds each scope's notes."""
    context = Context.open(":memory:", embedder=HashEmbedder())
    with Memory(context) as memory, closing(open_database(location, Settings.read(), format=6)) as old:
        for scope, notes in scopes.items():
            memory.scoped(scope).add_many(notes)
        with context.database.read(WHOLE_STORE) as source, old.write(WHOLE_STORE) as target:
            for table, query in _ROWS.items():
                rows = source.rows(f"SELECT {query}")
                target.run_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
