import pytest
from support.serving import served
from support.word_embedder import WordCounts

from casenote import Client, Memory


@pytest.fixture(params=["memory", "client"])
def backend(request, db):
    with Memory(db, embedder=WordCounts()) as memory:
        if request.param == "memory":
            yield memory
        else:
            with served(memory) as url, Client(url, token=memory.tokens.create(prefix="default")[1]) as client:
                yield client


@pytest.fixture
def billing(backend):
    """A memory that knows one case, which a question about a double charge recalls."""
    backend.add_case("Refund a double charge", "Refund only the later payment", 1)
    return backend
