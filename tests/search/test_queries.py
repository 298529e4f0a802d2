from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from casenote import Memory


@pytest.fixture(scope="module")
def three_notes():
    with Memory(":memory:") as memory:
        memory.add_many(
            [
                {"text": "The Who played here", "author": "A. N. Other", "thread": "t", "time": "0001-01-02"},
                {"text": "?!", "author": "the", "thread": "t", "time": "9999-12-30"},
                "100% of 'quotes' are \"fine\"",
            ]
        )
        yield memory


@settings(max_examples=150)
@given(st.text(st.characters(), max_size=60) | st.from_regex(r"(in |on )?[0-9]{1,4}[-./][0-9]{1,2}[-./][0-9]{1,4}"))
@example('" OR 1=1; DROP TABLE notes; --')
@example("NEAR(a b) AND NOT c* ^d {e}")
@example("the")
@example("Other")
@example("\0\ud800 [SEP] [CLS]")
@example("29 February, 31.02.2023 or ٣ may")
@example("x" * 20_000)
@example("的" * 20_000)
def test_any_query_is_safe(three_notes, query):
    hits = three_notes.search(query, 3)
    assert len(hits) == (3 if query.replace("\0", "").strip() else 0)
    assert all(np.isfinite(hit.score) for hit in hits)


def test_an_empty_scope_finds_nothing(memory):
    assert memory.search("anything at all") == []


def test_searches_beside_writers_see_only_whole_states(memory):
    memory.add("the first note about gardens", thread="t")

    def churn(number):
        note = memory.add(f"garden note {number} by Quillon", thread="t")
        if number % 2:
            memory.update(note.id, text=f"garden note {number}, revised")
        return len(memory.search("garden note", 5))

    with ThreadPoolExecutor(6) as workers:
        assert min(workers.map(churn, range(60))) >= 2


class Clusters:
    """Random vectors in loose clusters, fixed by the text."""

    name, dim = "clusters", 96

    def embed(self, texts):
        numbers = [int(text.split()[-1]) for text in texts]
        centres = [np.random.default_rng(number % 50).normal(size=self.dim) for number in numbers]
        rows = np.array([np.random.default_rng(1000 + number).normal(size=self.dim) for number in numbers]) + centres
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_a_large_scope_finds_what_an_exact_scan_finds(tmp_path):
    embedder = Clusters()
    texts = [f"item {number}" for number in range(4_500)]
    vectors = embedder.embed(texts)
    with Memory(tmp_path / "large.db", embedder=embedder) as memory:
        memory.add_many([{"text": text, "tags": ["rare"] * (place % 900 == 0)} for place, text in enumerate(texts)])
        shares = []
        for query in (f"probe {number}" for number in range(10_000, 10_020)):
            exact = {texts[place] for place in np.argsort(-vectors @ embedder.embed([query])[0])[:10]}
            shares.append(len(exact & {hit.note.text for hit in memory.search(query)}) / 10)
        assert np.mean(shares) >= 0.95
        assert len(memory.search("probe 10000", tags=["rare"])) == 5
