import os
import re
import subprocess
import sys
from contextlib import ExitStack

import httpx2
import pytest
from support.serving import served

_PATIENCE = 120  # seconds


def _client(url):
    return httpx2.Client(base_url=url, timeout=_PATIENCE, trust_env=False)


@pytest.fixture
def serve():
    """Serves a memory from this process, and returns an HTTP client."""
    with ExitStack() as stack:

        def start(memory):
            return stack.enter_context(_client(stack.enter_context(served(memory))))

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
