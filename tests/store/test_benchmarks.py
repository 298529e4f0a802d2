import json

import pytest

from casenote import Memory
from casenote.bench.speed import stores
from casenote.bench.speed.filler import COMMON_AUTHOR, Filler
from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
from casenote.store import integrity


def test_a_repeated_store_is_a_sound_one(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "_ORIGINALS", 60)
    turns = [{"author": "Ann", "text": f"The parcel for Room {n} has arrived."} for n in range(9)]
    path = stores.filled(tmp_path, 1_200, lambda: Filler(load_embedder(DEFAULT_EMBEDDER), turns))
    with Memory(path) as memory:
        assert (memory.count(), memory.count(author=COMMON_AUTHOR)) == (1_200, 600)
        assert integrity.check(memory._context.database) == []
        assert len({hit.score for hit in memory.search("parcel", 30)}) > 20


@pytest.mark.one_database
def test_the_hostile_client_does_everything_and_nobody_sees_an_error(cli):
    phases = json.loads(cli("bench", "load", "--clients", 3, "--seconds", 1, "--long-note", 500, "--json").stdout)
    hostile = phases["SQLite"]["beside hostile"]
    assert len(hostile["hostile_s"]) == 6 and hostile["errors"] == {}
