"""Point the real command at stores that are read-only, truncated or not stores at all."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from casenote.bench.faults.command import casenote
from casenote.bench.faults.ledger import NotRun, Outcome
from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.memory import Memory
from casenote.settings import DEFAULT_SCOPE

_NOTES = [f"The key to locker {number} is kept in the hall" for number in range(30)]


def read_only(location: str) -> Outcome:
    _fill(location)
    if "://" in location:
        return _searched_but_not_written(location + "%20-cdefault_transaction_read_only%3Don", ())
    wrapper: tuple[str, ...] = ()
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            raise NotRun("root ignores permissions, and setpriv is not installed")
        wrapper = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
    path = Path(location)
    try:
        path.chmod(0o400)
        path.parent.chmod(0o500)
        return _searched_but_not_written(location, wrapper)
    finally:
        path.parent.chmod(0o700)


def truncated(location: str) -> Outcome:
    _fill(location)
    os.truncate(location, Path(location).stat().st_size // 2)
    return _refused_and_unchanged(Path(location), "damaged or truncated")


def foreign(location: str) -> Outcome:
    if "://" in location:
        from casenote.store.postgres.connections import Connections

        with closing(Connections(location)) as connections, connections.transaction("BEGIN") as connection:
            connection.execute("CREATE TABLE notes (body TEXT)")
            connection.commit()
        return _refused(casenote(location, "add", "one more"), "another program's")
    with closing(sqlite3.connect(location)) as other:
        other.execute("CREATE TABLE notes (body TEXT)")
    outcome = _refused_and_unchanged(Path(location), "another program's")
    Path(location).write_text("Dear diary\n" * 100)
    text_file = _refused_and_unchanged(Path(location), "not a casenote store")
    outcome.problems += text_file.problems
    outcome.messages += text_file.messages
    return outcome


def _fill(location: str) -> None:
    with Memory(location, scope=DEFAULT_SCOPE, embedder=DEFAULT_EMBEDDER) as memory:
        memory.add_many(_NOTES)


def _searched_but_not_written(location: str, wrapper: tuple[str, ...]) -> Outcome:
    outcome = _refused(casenote(location, "add", "one more", wrapper=wrapper), "is read-only")
    outcome.detail += "; search still works"
    if "locker" not in (found := casenote(location, "search", "locker", wrapper=wrapper)).stdout:
        outcome.problems.append(f"search failed: {found.stderr}")
    return outcome


def _refused_and_unchanged(path: Path, cause: str) -> Outcome:
    before = path.read_bytes()
    outcome = _refused(casenote(str(path), "add", "one more"), cause)
    outcome.detail += "; the file is unchanged"
    if path.read_bytes() != before:
        outcome.problems.append("the file was changed")
    return outcome


def _refused(result: subprocess.CompletedProcess[str], cause: str) -> Outcome:
    clear = result.returncode == 1 and cause in result.stderr and len(result.stderr.splitlines()) == 1
    problems = [] if clear else [f"expected one line with {cause!r} and status 1, not status {result.returncode}"]
    return Outcome("add is refused in one line", 0, problems, [result.stderr.strip()])
