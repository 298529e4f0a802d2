"""A client behind a link that loses requests and replies."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.word_embedder import WordCounts

from casenote import Client, ConflictError, InputError, Memory, StoreError
from casenote.remote import transport


@pytest.fixture
def memory(db):
    with Memory(db, embedder=WordCounts()) as opened:
        yield opened


@pytest.fixture
def flaky(monkeypatch):
    """Gives a client whose every request takes the next step: a server to ask, and what then happens to its reply."""
    monkeypatch.setattr(transport, "_FIRST_PAUSE", 0)
    steps = []

    class Link(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server, fate = steps.pop(0)
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            reply = server and server.post(self.path, content=body, headers=headers)
            if fate == "delivered":
                self.send_response(reply.status_code)
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.content)
            elif fate != "lost":
                self.send_error(fate)

        def log_message(self, *_):
            pass

    def client(*planned):
        steps[:] = planned
        return Client(f"http://127.0.0.1:{link.server_port}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Link) as link:
        threading.Thread(target=link.serve_forever, args=(0.01,)).start()
        yield client
        link.shutdown()
    assert not steps


def test_a_retried_write_is_stored_once_and_gets_its_reply(memory, http, flaky):
    case = flaky((None, "lost"), (http, "lost"), (http, "delivered")).add_case("Refund a charge", "refund it", 1)
    assert memory.cases() == [case] and case.outcomes == 1
    recall = memory.recall("Refund a charge")
    assert flaky((http, 502), (http, "delivered")).feedback(recall.id, 1, "refund it").outcomes == 2
    note = flaky((http, "lost"), (http, "delivered")).add("The van is red")
    flaky((http, 504), (http, "delivered")).delete(note.id)
    assert memory.count() == 0


def test_a_retry_that_reaches_another_server_is_not_stored_twice(memory, http, serve, flaky):
    other = serve(memory)
    with pytest.raises(ConflictError, match="already stored"):
        flaky((http, "lost"), (other, "delivered")).add_case("Refund a charge", "refund it", 1)
    assert [case.outcomes for case in memory.cases()] == [1]
    assert [flaky((http, "lost"), (other, "delivered")).add("The van is red")] == memory.list()


@pytest.mark.one_database
def test_a_retry_waits_for_the_try_that_timed_out(memory, http, monkeypatch):
    retried, add_case, tries = threading.Event(), Memory.add_case, []

    def slow(self, task, plan, reward):
        tries.append(task)
        retried.wait()
        return add_case(self, task, plan, reward)

    monkeypatch.setattr(Memory, "add_case", slow)
    monkeypatch.setattr(transport.time, "sleep", lambda _: retried.set())
    case = Client(str(http.base_url), timeout=0.2, retries=100).add_case("Refund a charge", "refund it", 1)
    assert len(tries) == case.outcomes == 1


@pytest.mark.one_database
def test_a_refusal_is_not_retried_and_tries_run_out(http, flaky):
    with pytest.raises(InputError, match="empty"):
        flaky((http, "delivered")).add(" ")
    with pytest.raises(StoreError, match="answered 503"):
        flaky(*[(None, 503)] * 3).count()
    with pytest.raises(StoreError, match="may still be stored"):
        flaky(*[(None, "lost")] * 3).add("a")


def test_a_silent_server_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(StoreError, match="within 0.05 s"):
        Client(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05, retries=0).count()


@pytest.mark.parametrize("url", ["memory.db", "ftp://host", "https://me:secret@host", "http://", None])
def test_a_url_that_is_none_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="url must be like") as raised:
        Client(url)
    assert "secret" not in str(raised.value)
