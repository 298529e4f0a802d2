"""Cause each fault on a throwaway store of each database."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from casenote.bench.faults import crashes, disk, files, servers
from casenote.bench.faults.ledger import NotRun, Outcome

SQLITE, POSTGRES = "SQLite", "PostgreSQL"


@dataclass(frozen=True)
class Setup:
    postgres: str | None
    restart: str | None
    small_disk: Path | None
    kills: int
    seconds: int


@dataclass(frozen=True)
class Result:
    """`status` is "ok", "failed" or "not run"."""

    database: str
    fault: str
    status: str
    outcome: Outcome


def run_faults(faults: Sequence[str], setup: Setup) -> Iterator[Result]:
    if setup.small_disk:
        disk.check_small(setup.small_disk)
    for fault in faults:
        for database in (SQLITE, POSTGRES):
            if (fault, database) in (("restart", SQLITE), ("truncated", POSTGRES)):
                continue
            try:
                with throwaway_store(
                    database, setup.postgres, setup.small_disk if fault == "disk" else None
                ) as location:
                    outcome = _cause(fault, database, location, setup)
            except NotRun as reason:
                yield Result(database, fault, "not run", Outcome(str(reason)))
            else:
                yield Result(database, fault, "failed" if outcome.problems else "ok", outcome)


def _cause(fault: str, database: str, location: str, setup: Setup) -> Outcome:
    if fault == "kills":
        return crashes.kill_writers(location, setup.kills)
    if fault == "upgrade":
        return crashes.kill_upgrades(partial(throwaway_store, database, setup.postgres), -(-setup.kills // 4))
    if fault == "servers":
        return servers.two_servers(location, setup.seconds)
    if fault == "restart":
        if setup.restart is None:
            raise NotRun("needs --restart")
        return crashes.restart_under_load(location, setup.restart)
    if fault == "disk":
        if setup.small_disk is None:
            raise NotRun("needs --small-disk")
        return disk.fill_disk(location, setup.small_disk, setup.restart if database == POSTGRES else None)
    return {"read-only": files.read_only, "truncated": files.truncated, "foreign": files.foreign}[fault](location)


@contextmanager
def throwaway_store(database: str, postgres: str | None, parent: Path | None = None) -> Iterator[str]:
    if database == SQLITE:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            yield str(Path(folder, "memory.db"))
    elif postgres is None:
        raise NotRun("needs --postgres")
    else:
        from casenote.store.postgres.scratch import scratch_schema

        with scratch_schema(postgres) as url:
            yield url
