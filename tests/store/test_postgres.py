import random
import traceback
from contextlib import closing

import numpy as np
import pytest

from casenote import CasenoteError, InputError, Memory, StoreError
from casenote.bench.faults.embedder import HashEmbedder
from casenote.search.terms import as_array, text_terms
from casenote.store.database import WHOLE_STORE
from casenote.store.filters import Filters
from casenote.store.opening import open_database
from casenote.store.passages import Corpus

psycopg = pytest.importorskip("psycopg")
WORDS = [f"word{n}" for n in range(60)]


@pytest.fixture
def database(postgres):
    with closing(open_database(postgres)) as opened:
        yield opened


@pytest.mark.parametrize("password", ["hunter2", "hunter2@hunter2", "hunter2/hunter2", "hunter2%zz", "hunter2 x"])
def test_no_error_shows_the_password(tmp_path, password):
    """The host is a folder of this test's, where no server listens."""
    host = str(tmp_path).replace("/", "%2F")
    for url in (f"postgresql://me:{password}@{host}/db", f"postgresql://{host}/db?password={password}"):
        with pytest.raises(CasenoteError, match="cannot connect|malformed") as raised:
            Memory(url)
        assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_dropped_connections_are_replaced(postgres):
    with Memory(f"{postgres}&application_name=dropped", embedder=HashEmbedder()) as memory:
        memory.add("before")
        with psycopg.connect(postgres) as other:
            ended = other.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'dropped'"
            )
            assert ended.fetchall() == [(True,)]
        memory.add("after")
        assert memory.count() == 2


def test_the_pool_is_bounded(postgres, monkeypatch):
    monkeypatch.setenv("CASENOTE_POOL_SIZE", "2")
    with closing(open_database(postgres)) as database, database.read("a"), database.read("a"):  # noqa: SIM117
        with pytest.raises(StoreError, match="CASENOTE_POOL_SIZE"), database.write("a", wait=False):
            pass


def test_writers_to_one_scope_take_turns_and_others_go_on(database):
    with database.write("a"):
        for held_off in ("a", WHOLE_STORE):
            with pytest.raises(StoreError, match="locked"), database.write(held_off, wait=False):
                pass
        with database.write("b", wait=False) as other:
            assert other.tick() == 1


def test_a_reader_sees_one_state(db):
    with closing(open_database(db)) as database, database.read("a") as reader:
        assert reader.value("SELECT count(*) FROM scopes") == 0
        with database.write("a") as writer:
            writer.tick()
        assert reader.value("SELECT count(*) FROM scopes") == 0


def test_shared_sql_means_the_same(db):
    with closing(open_database(db)) as database, database.write(WHOLE_STORE) as transaction:
        transaction.run_many(
            "INSERT INTO scopes (scope, clock, epoch) VALUES (?, ?, ?)", [(s, 2**40, "") for s in "éaB"]
        )
        assert transaction.column("SELECT scope FROM scopes ORDER BY scope") == ["B", "a", "é"]
        assert transaction.column(
            "SELECT scope FROM scopes WHERE scope NOT IN ? AND scope IN ?", ["a"], ["a", "é"]
        ) == ["é"]
        assert transaction.column("SELECT scope FROM scopes WHERE clock IN ?", []) == []
        total = transaction.value("SELECT sum(clock) FROM scopes WHERE epoch <> '?%' AND clock > ?", 0)
        assert (total, type(total)) == (3 * 2**40, int)


def test_a_key_that_postgresql_cannot_hold_is_refused_clearly(postgres):
    chance = random.Random(0)
    name = "".join(chr(chance.randrange(0x20000, 0x2A000)) for _ in range(500))
    with Memory(postgres, scope=name, embedder=HashEmbedder()) as memory:
        memory.add("fits")
        with pytest.raises(InputError, match="2,600 bytes"):
            memory.add("does not", id=name[::-1])
        assert memory.count() == 1


def made_up_notes(count, words):
    chance = random.Random(count)
    return [
        {
            "id": f"n{n}",
            "text": " ".join(chance.choices(WORDS, k=chance.randint(*words))),
            "author": chance.choice(["Ann", "Bob", None]),
            "thread": chance.choice(["t1", "t2", None]),
            "time": f"2024-01-{chance.randint(1, 28):02}",
            "tags": ["rare"] * (n % 100 == 0) + ["most"] * (n % 50 != 1),
        }
        for n in range(count)
    ]


@pytest.mark.parametrize("filters", [Filters(), Filters(author="Ann")])
def test_the_index_answers_as_the_one_in_process_does(postgres, filters):
    embedder, terms = HashEmbedder(), as_array(text_terms("word1 word2 word3 absent"))
    answers = []
    for location in ("memory.db", postgres):
        with Memory(location, embedder=embedder) as memory:
            memory.add_many(made_up_notes(120, (3, 30)))
            memory.update("n3", " ".join(WORDS * 20))
            memory.delete("n4")
            with memory._context.write() as transaction:
                transaction.run("UPDATE passages SET traits = traits | (1 << 20) WHERE (id >> 16) % 3 = 0")
                transaction.run("UPDATE scopes SET epoch = 'again'")
            with memory._context.index(Corpus.NOTES) as (_, index):
                index.restrict(filters.restriction(memory.scope))
                nearest, cosines = index.nearest(embedder.embed(["word1 word2"])[0], 10)
                pool, statistics = index.pool(nearest, 2), index.statistics(terms)
                order = np.argsort(pool.ids)
                answers.append(
                    {
                        "nearest": nearest.tolist(),
                        "avoiding": index.nearest(embedder.embed(["word1"])[0], 5, 1 << 20)[0].tolist()
                        + sorted(index.matching(terms, np.ones(4, np.float32), 500, 1 << 20)),
                        "cosines": cosines.tolist(),
                        "recent": index.nearest_recent(embedder.embed(WORDS[:9]), 3)[8][0].tolist(),
                        "statistics": [statistics.passages, statistics.mean_terms, *statistics.doc_freq],
                        "matching": sorted(index.matching(terms, np.array([3.1, 2.3, 1, 5], np.float32), 500)),
                        "best match": index.matching(terms, np.array([3.1, 2.3, 1, 5], np.float32), 1).tolist(),
                        "passages": index.passages_of([1, 2, 3, 4, 5, 6], 2).tolist(),
                        "vectors": pool.vectors[order].ravel().tolist(),
                        "terms": sorted(pool.terms),
                        "authors": [pool.author_names[place] for place in pool.authors[order]],
                        "previous": np.where(pool.previous < 0, -1, pool.ids[pool.previous])[order].tolist(),
                        "following": np.where(pool.following < 0, -1, pool.ids[pool.following])[order].tolist(),
                    }
                    | {
                        name: getattr(pool, name)[order].tolist()
                        for name in ("ids", "allowed", "term_counts", "threads", "times", "traits")
                    }
                )
    in_process, in_database = answers
    for name, value in in_process.items():
        assert in_database[name] == (pytest.approx(value, abs=1e-3) if name in ("cosines", "vectors") else value), name


def test_small_scopes_and_narrow_filters_escape_the_filter_trap(postgres):
    embedder = HashEmbedder()
    notes = made_up_notes(4_600, (3, 5))
    query = embedder.embed(["word1 word2"])[0]
    cosines = embedder.embed([note["text"] for note in notes]) @ query
    with Memory(postgres, embedder=embedder) as large:
        large.add_many(notes)
        small = large.scoped("small")
        small.add_many(f"unrelated thing {n}" for n in range(12))
        assert len(small.search("word1 word2", k=12)) == 12
        for tag in (None, "most", "rare"):
            passing = np.array([tag is None or tag in note["tags"] for note in notes])
            with large._context.index(Corpus.NOTES) as (transaction, index):
                if tag:
                    index.restrict(Filters(tags=tag).restriction(large.scope))
                _, found = index.nearest(query, 40)
                walks = transaction.value("SELECT pg_stat_get_xact_numscans('passage_graph_384'::regclass)")
            assert found == pytest.approx(np.sort(cosines[passing])[::-1][:40], abs=0.02), tag
            assert walks or tag == "rare"
            assert len(large.search("word1 word2", k=40, tags=tag)) == 40
