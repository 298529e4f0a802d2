import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from casenote import Memory, StoreError
from casenote.server import gate
from casenote.upkeep.tokens import Tokens

pytestmark = pytest.mark.one_database
JSON = {"Content-Type": "application/json"}


def test_a_body_of_too_many_values_is_refused_unparsed(http):
    unfinished = "{" + '"k": 1,' * 1_000_000
    for path in ("/v1/notes", "/v1/call/add", "/mcp"):
        response = http.post(path, content=unfinished, headers=JSON)
        assert response.status_code == 422 and "500,000 JSON values" in response.text


def test_commas_and_quotes_in_a_text_are_not_values():
    assert not gate._has_too_many_values(json.dumps(["\\", ',[{"' * 600_000]).encode())
    assert gate._has_too_many_values(json.dumps(['\\"', *[0] * 600_000]).encode())


def test_many_unknown_fields_do_not_hide_the_known_ones(http):
    body = {f"k{number}": 1 for number in range(1000)} | {"text": "fine"}
    response = http.post("/v1/notes", json=body)
    assert response.status_code == 422 and response.json()["detail"].startswith("k0: there is no such field")


def test_a_where_of_a_thousand_keys_is_the_callers_fault(http):
    response = http.post("/v1/search", json={"query": "a", "where": {f"k{number}": 1 for number in range(1000)}})
    assert response.status_code == 422 and "limit" in response.json()["detail"]


def test_health_answers_while_the_store_and_every_worker_are_held_up(http, monkeypatch):
    release, held = threading.Event(), threading.Semaphore(0)

    def stuck(self):
        held.release()
        return not release.wait()

    monkeypatch.setattr(Tokens, "exist", stuck)
    with ThreadPoolExecutor(45) as callers:
        try:
            waiting = [callers.submit(http.get, "/v1/scope") for _ in range(45)]
            assert all(held.acquire(timeout=60) for _ in range(40))  # The server has no more workers.
            assert [http.get("/health").status_code for _ in range(2)] == [200, 200]
        finally:
            release.set()
    assert {one.result().status_code for one in waiting} == {200}


def test_health_fails_while_the_store_does(serve, monkeypatch):
    def broken(self):
        raise StoreError("the disk is gone")

    monkeypatch.setattr(gate, "_PROBE_SECONDS", 60)
    with Memory(":memory:") as memory:
        http = serve(memory)
        with monkeypatch.context() as patch:
            patch.setattr(Tokens, "exist", broken)
            assert http.get("/health").json() == {"detail": "the disk is gone"}
        assert http.get("/health").status_code == 200
