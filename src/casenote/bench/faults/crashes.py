"""Kill writers, and restart the database under them."""

import random
import shlex
import subprocess
import time

from casenote.bench.faults.embedder import HashEmbedder
from casenote.bench.faults.ledger import Ledger, Outcome
from casenote.bench.faults.writer import CRASHED, Writer
from casenote.errors import InputError

_SCOPES = ("red", "red", "green", "blue")
_LONGEST_LIFE = 0.4  # seconds


def kill_writers(location: str, kills: int) -> Outcome:
    """Four writers run at a time, two of them in one scope. The first four also race to create the store."""
    chance, ledger, errors = random.Random(0), Ledger(), []
    for first in range(0, kills, len(_SCOPES)):
        writers = [Writer(location, scope, f"w{n}") for n, scope in zip(range(first, kills), _SCOPES, strict=False)]
        try:
            for writer in writers:
                writer.wait_for("opening")
            if first + len(writers) == kills:
                writers[0].wait_for("done")  # However slow the machine, the run has a write to lose.
        finally:
            for writer in chance.sample(writers, len(writers)):
                time.sleep(chance.uniform(0, _LONGEST_LIFE))
                errors += writer.kill(ledger)
    problems = errors + ledger.audit(location, HashEmbedder())
    return Outcome(f"{kills} writers killed, {ledger.in_doubt} in mid-write", ledger.acknowledged, problems)


def restart_under_load(location: str, command: str, restarts: int = 3) -> Outcome:
    ledger, problems = Ledger(), []
    writers = [Writer(location, scope, f"w{n}") for n, scope in enumerate(_SCOPES)]
    try:
        for turn in range(restarts + 1):
            if turn:
                run_restart(command)
            if not all(writer.wait_for("done") for writer in writers):
                problems.append(f"a writer had not recovered a minute after restart {turn}")
            time.sleep(1)
    finally:
        errors = [error for writer in writers for error in writer.kill(ledger)]
    problems += [error for error in errors if error.startswith(CRASHED)] + ledger.audit(location, HashEmbedder())
    detail = f"{restarts} restarts under {len(writers)} writers, {len(errors)} writes refused"
    return Outcome(detail, ledger.acknowledged, problems, sorted(set(errors)))


def run_restart(command: str) -> None:
    if status := subprocess.run(shlex.split(command), stdout=subprocess.DEVNULL, timeout=120).returncode:
        raise InputError(f"the restart command ended with status {status}")
