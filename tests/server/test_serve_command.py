import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.enriching import PLAIN
from support.openai_server import OpenAIServer

from casenote import Memory


def wait_until(condition):
    for _ in range(2_400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_any_address_but_loopback_needs_a_token(cli, launch, bearer):
    assert "casenote token create" in cli("serve", "--host", "0.0.0.0", "--port", 0, status=1).stderr
    token = bearer("default")
    # casenote does not know this spelling for loopback, so it stands in for a public address without opening one.
    _, http = launch("serve", "--host", "127.1")
    assert [http.get("/v1/notes", headers=headers).status_code for headers in ({}, token)] == [401, 200]


@pytest.mark.one_database
def test_a_busy_port_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in cli("serve", "--port", taken.getsockname()[1], status=1).stderr


def test_a_request_in_flight_finishes_at_shutdown(launch, db):
    started, closed = threading.Event(), threading.Event()

    def body():
        yield b'{"text": '
        started.set()
        closed.wait(120)
        yield b'"sent during the shutdown"}'

    process, http = launch("serve")
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(http.post, "/v1/notes", content=body(), headers={"Content-Type": "application/json"})
        started.wait(120)
        http.get("/health")  # The server reads its connections in turn, so it now has the other request too.
        process.send_signal(signal.SIGTERM)
        wait_until(lambda: refuses_connections(http.base_url.port))
        closed.set()
        assert adding.result().status_code == 201
    assert (process.communicate(timeout=120)[0], process.returncode) == ("", 0)
    with Memory(db) as memory:
        assert memory.list()[0].text == "sent during the shutdown"


def test_the_worker_enriches_every_scope_and_adding_does_not_wait_for_it(launch):
    may_answer = threading.Event()
    with OpenAIServer(lambda _request: may_answer.wait(120) and PLAIN) as model:
        _, http = launch("serve", "--model", "mock", env=model.env)
        assert http.post("/v1/notes?scope=ana", json={"text": "I moved to Lisbon", "id": "n1"}).json()["tags"] == []
        may_answer.set()
        wait_until(lambda: http.get("/v1/queue?scope=ana").json()["done"])
    assert http.get("/v1/notes/n1?scope=ana").json()["context"] == PLAIN["context"]


@pytest.mark.one_database
def test_the_demo_is_served_with_impact_found_from_its_outcomes(launch, tmp_path):
    _, http = launch("demo", "--serve")
    overview = http.get("/v1/scope").json()
    assert overview["notes"] and overview["runs"] and "simulated" in overview["scope"]
    assert {"helps", "harms"} <= {effect["verdict"] for effect in http.get("/v1/impact").json()["memories"]["items"]}
    assert http.get("/v1/tidy").json()["total"] and "<title>casenote" in http.get("/").text
    assert not list(tmp_path.iterdir())
