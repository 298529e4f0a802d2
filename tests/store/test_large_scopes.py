"""Past a thousand notes, a SQLite store keeps packed copies of its passages."""

import random

import numpy as np
import pytest
from support.stores import everything_stored, tamper
from support.word_embedder import WordCounts

from casenote import Memory
from casenote.search.terms import as_array, text_terms
from casenote.store import integrity
from casenote.store.index import postings, table
from casenote.store.index.vectors import Vectors, unit_rows
from casenote.store.passages import Corpus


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


def test_the_vote_finds_nearly_all_true_neighbours_even_from_four_bits():
    chance = np.random.default_rng(0)
    topics = chance.normal(size=(300, 191))
    floats = topics[chance.integers(300, size=9_000)] + topics[chance.integers(300, size=9_000)] + 0.5
    rows = (floats * 127 / np.abs(floats).max(axis=1, keepdims=True)).astype(np.int8)
    queries = unit_rows(topics[:20] + topics[20:40] + 0.5)
    exact = np.argsort(-queries @ unit_rows(rows).T)[:, :10]
    for compact in (False, True):
        vectors = Vectors(compact=compact)
        for part in np.split(rows, [4_100, 4_101, 8_300]):
            vectors.extend(part)
            vectors.nearest(queries[0], 1, np.ones(len(vectors._rows.values), bool))
        found = [vectors.nearest(query, 20, np.ones(len(rows), bool))[0] for query in queries]
        assert np.mean([np.isin(best, own) for best, own in zip(exact, found, strict=True)]) > 0.97


@pytest.mark.parametrize("compact", [False, True])
def test_an_index_that_follows_changes_equals_one_that_is_loaded_anew(compact, monkeypatch):
    """With tiny blocks, so that a few notes cross many of their borders."""
    monkeypatch.setattr(postings, "_BLOCK_BITS", 4)
    monkeypatch.setattr(postings, "_BLOCK", 16)
    monkeypatch.setattr(postings, "_SORT_COST_IN_SCANS", 150)
    monkeypatch.setattr(table, "_COMPACT_FROM", 0 if compact else 10**6)
    chance, words = random.Random(0), [f"word{letter}" for letter in "abcdefghijkl"]
    terms = as_array(dict.fromkeys(text_terms(" ".join(words))))

    def answers(memory):
        with memory._context.index(Corpus.NOTES) as (_, index):
            matching = [
                sorted(index.matching(terms[n : n + 1], np.ones(1, np.float32), 999)) for n in range(len(terms))
            ]
            pool = index.pool(index.nearest(WordCounts().embed(["worda"])[0], 999)[0], 1)
            own_terms = np.split(pool.terms, pool.term_counts.cumsum()[:-1])
            ends = (np.where(end < 0, -1, pool.ids[end]) for end in (pool.previous, pool.following))
            passages = sorted(zip(pool.ids, *ends, map(list, own_terms), strict=True))
            return matching, passages, compact or index.statistics(terms).doc_freq.tolist()

    with Memory("memory.db", embedder=WordCounts()) as memory:
        for step in range(45):
            memory.add_many(
                {
                    "id": str(chance.randrange(90)),
                    "text": " ".join(chance.choices(words, k=chance.choice([1, 5, 400]))),
                    "thread": chance.choice(["a", "b", None]),
                    "time": f"2024-01-01T00:{max(0, step - chance.choice([0, 0, 9])):02}",
                }
                for _ in range(chance.choice([1, 1, 3]))
            )
            if step % 5 == 4:
                memory.delete(chance.choice(memory.list()).id)
            if step % 3 == 2:
                with monkeypatch.context() as plain, Memory("memory.db", embedder=WordCounts()) as fresh:
                    plain.setattr(table, "_COMPACT_FROM", 10**6)
                    expected = answers(fresh)
                assert answers(memory) == expected, step
