"""Past a thousand notes, a SQLite store keeps packed copies of its passages."""

import numpy as np
import pytest
from support.stores import everything_stored, tamper
from support.word_embedder import WordCounts

from casenote import Memory
from casenote.store import integrity
from casenote.store.index.vectors import Vectors, unit_rows


@pytest.fixture
def large(tmp_path):
    with Memory(tmp_path / "large.db", embedder=WordCounts()) as memory:
        memory.add_many(
            {"id": str(n), "text": f"parcel p{n} arrived", "author": f"name{n}x", "time": f"{2000 + n % 20}-01-01"}
            for n in range(2_200)
        )
        yield memory


def found_anew(memory, query, **filters):
    with Memory(memory._context.database.name, embedder=WordCounts()) as fresh:
        return [(hit.note.id, round(hit.score, 4)) for hit in fresh.search(query, **filters)]


def test_a_new_process_sees_changes_to_old_notes(large):
    path = large._context.database.name
    assert everything_stored(path).count(b'"name7x", "name8x"') > 0, "the notes were not packed"
    large.update("5", text="the walrus escaped")
    large.delete("7")
    assert b"name7x" not in everything_stored(path)
    queries = ("walrus", "parcel p7", "parcel p1500", "parcel p2199")
    packed = [found_anew(large, query) for query in queries]
    assert [packed[place][0][0] for place in (0, 2, 3)] == ["5", "1500", "2199"] and "7" not in dict(packed[1])

    tamper(path, "DELETE FROM passage_packs WHERE number = 0")
    assert [found_anew(large, query) for query in queries] == packed


def test_a_period_is_applied_before_the_cut(large):
    hits = found_anew(large, "parcel p40", since="2003-01-01", until="2004-01-01", k=300)
    assert sorted(int(id) for id, _ in hits) == [n for n in range(2_200) if n % 20 in (3, 4)]


def test_a_damaged_pack_is_found_and_mended(large):
    database = large._context.database
    tamper(database.name, "UPDATE passage_packs SET terms = zeroblob(length(terms)) WHERE number = 1")
    assert integrity.check(database) == ["scope 'default' has packs that differ from their passages (1)"]
    integrity.repair(database)
    assert integrity.check(database) == []


@pytest.mark.parametrize("count", [20_001, 600_000])
def test_sign_bits_find_the_nearest_allowed_vector(count):
    rows = np.random.default_rng(0).integers(-127, 128, (count, 96), np.int8)
    vectors, allowed = Vectors(), np.arange(count) != 7
    vectors.extend(rows)
    places = [0, 7, count // 2, count - 1]
    found = [vectors.nearest(query, 3, allowed)[0][0] for query in unit_rows(rows[places])]
    assert [slot == place for slot, place in zip(found, places, strict=True)] == [True, False, True, True]
