import pytest

from casenote import Memory
from casenote.bench.faults.embedder import HashEmbedder


@pytest.fixture
def quick(db):
    """A memory whose embedder costs nothing, for tests of storage that make many writes."""
    with Memory(db, embedder=HashEmbedder()) as opened:
        yield opened
