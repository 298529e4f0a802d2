import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import httpx2
import pytest
import uvicorn

from casenote.server.app import create_app

_PATIENCE = 120  # seconds


def _client(url):
    return httpx2.Client(base_url=url, timeout=_PATIENCE, trust_env=False)


@pytest.fixture
def serve():
    """Serves a memory on a real port from this process, which starts sooner than the command. Returns a client."""
    with ExitStack() as stack:

        def start(memory):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server = uvicorn.Server(uvicorn.Config(create_app(memory), log_config=None, ws="none"))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(_client(url))

        yield start


@pytest.fixture
def http(memory, serve):
    return serve(memory)


@pytest.fixture
def launch(db):
    """Runs a real command that serves HTTP, on a free port. Returns its process and a client."""
    with ExitStack() as stack:

        def start(*arguments, env=None):
            command = [sys.executable, "-m", "casenote", *arguments, "--port", "0"]
            env = {**os.environ, "CASENOTE_DB": db, **(env or {})}
            process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            said = ""
            while not (port := re.search(r"http://\S+:(\d+)", said)):
                line = process.stdout.readline()
                assert line, said
                said += line
            return process, stack.enter_context(_client(f"http://127.0.0.1:{port[1]}"))

        yield start


@pytest.fixture
def bearer(memory):
    """Makes a token for a scope, and returns the header that carries it."""

    def make(scope, *, read_only=False):
        return {"Authorization": f"Bearer {memory.scoped(scope).tokens.create(read_only=read_only)[1]}"}

    return make
