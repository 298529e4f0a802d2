"""Fill the disk under a store."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from casenote.bench.faults.crashes import run_restart
from casenote.bench.faults.embedder import HashEmbedder
from casenote.bench.faults.ledger import Ledger, NotRun, Outcome
from casenote.errors import InputError, StoreError
from casenote.memory import Memory

_LARGEST_DISK = 2**30
_ROOM_LEFT = 2**19
_MAX_WRITES = 1_000


def check_small(folder: Path) -> None:
    if shutil.disk_usage(folder).total > _LARGEST_DISK:
        raise InputError(f"{folder} would be filled, so it must be on a throwaway file system of at most 1 GB")


def fill_disk(location: str, folder: Path, restart: str | None) -> Outcome:
    """Write until refused, free the space, and write again. `restart` revives a server that may have given up."""
    ledger = Ledger()
    with Memory(location, embedder=HashEmbedder()) as memory:

        def write(id: str) -> str | None:
            text = " ".join(f"{id}x{n}" for n in range(200))
            try:
                memory.add(text, id=id)
            except StoreError as error:
                ledger.doubt(memory.scope, {id: text})
                return str(error)
            ledger.acknowledge(memory.scope, {id: text})
            return None

        with _nearly_full(folder):
            message = next(filter(None, (write(f"n{n}") for n in range(_MAX_WRITES))), None)
        if message is None:
            raise NotRun(f"the database is not kept in {folder}")
        if restart:
            run_restart(restart)
        problems = [f"with space again: {error}"] if (error := write("afterwards")) else []
    if "full" not in message:
        problems.append("the error does not name the full disk")
    problems += ledger.audit(location, HashEmbedder())
    return Outcome("written until full, and again once freed", ledger.acknowledged, problems, [message])


@contextmanager
def _nearly_full(folder: Path) -> Iterator[None]:
    with tempfile.TemporaryFile(dir=folder, buffering=0) as ballast:
        try:
            while True:
                ballast.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        ballast.truncate(max(0, ballast.tell() - _ROOM_LEFT))
        yield
