"""Run the real command on one store, untouched by the user's own settings."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from casenote.errors import CasenoteError

_HOST = "127.0.0.1"
_START_SECONDS = 120


@contextmanager
def started(
    location: str, arguments: Sequence[str], wrapper: Sequence[str] = (), **streams: Any
) -> Iterator[subprocess.Popen[str]]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CASENOTE_")}
    command = [*wrapper, sys.executable, "-m", "casenote", *arguments]
    with (
        tempfile.TemporaryDirectory() as empty,  # so that no `.env` file is read
        subprocess.Popen(
            command, env=environment | {"CASENOTE_DB": location}, cwd=empty, text=True, **streams
        ) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


def casenote(location: str, *arguments: str, wrapper: Sequence[str] = ()) -> subprocess.CompletedProcess[str]:
    with started(location, arguments, wrapper, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        stdout, stderr = child.communicate(timeout=300)
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)


@contextmanager
def serving(location: str) -> Iterator[int]:
    """Yields the port of a `casenote serve` on this machine."""
    with socket.create_server((_HOST, 0)) as free:
        port: int = free.getsockname()[1]
    with (
        tempfile.TemporaryFile("w+") as log,
        started(location, ["serve", "--port", str(port)], stdout=log, stderr=log) as server,
    ):
        deadline = time.monotonic() + _START_SECONDS
        while not _listens(port):
            if server.poll() is not None or time.monotonic() > deadline:
                log.seek(0)
                raise CasenoteError(f"`casenote serve` did not start: {log.read()[-300:]}")
            time.sleep(0.1)
        yield port


def request(port: int, token: str, method: str, path: str, body: object = None, *, expect: int = 200) -> str:
    """One try, as `Client` would hide an error by trying again. Any status of the same hundred as `expect` will do."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    content = body if body is None or isinstance(body, bytes) else json.dumps(body)
    try:
        with closing(http.client.HTTPConnection(_HOST, port, timeout=600)) as connection:
            connection.request(method, path, content, headers)
            response = connection.getresponse()
            answer = response.read().decode()
    except (OSError, http.client.HTTPException) as error:
        raise CasenoteError(f"{path} got no answer: {error}") from None
    if response.status // 100 != expect // 100:
        raise CasenoteError(f"{path} answered {response.status}: {answer:.200}")
    return answer


def _listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection((_HOST, port)):
        return True
    return False
