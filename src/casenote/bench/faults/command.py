"""Run the real command on one store, untouched by the user's own settings."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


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
