"""Kill writers, and restart the database under them."""

import random
import shlex
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, closing

from casenote.bench.faults.embedder import HashEmbedder
from casenote.bench.faults.ledger import Ledger, Outcome
from casenote.bench.faults.old_store import make_format_6
from casenote.bench.faults.writer import CRASHED, OPENING, Writer
from casenote.context import Context
from casenote.errors import InputError
from casenote.memory import Memory

_SCOPES = ("red", "red", "green", "blue")
_LONGEST_LIFE = 0.12  # seconds, after the last kill
_ROUNDS_PER_SCOPE = 25  # A new process loads its scope's index, and should be killed writing rather than loading.
_OLD_SCOPE = "old"
_OLD_NOTES = 450  # three batches of the upgrade


def kill_writers(location: str, kills: int) -> Outcome:
    """Four writers run at a time, two of them in one scope. The first four also race to create the store."""
    killer = _Killer(location)
    for turn in range(-(-kills // len(_SCOPES))):
        scopes = [f"{scope}{turn // _ROUNDS_PER_SCOPE}" for scope in _SCOPES][: kills - killer.kills]
        # However slow the machine, the run has a write to lose.
        killer.round(scopes, after="done" if killer.kills + len(scopes) == kills else "will" if turn else OPENING)
    problems = killer.errors + killer.ledger.audit(location, HashEmbedder())
    during = ", ".join(f"{count} in {action}" for action, count in killer.during.most_common() if action)
    return Outcome(f"{kills} writers killed: {during}", killer.ledger.acknowledged, problems)


def kill_upgrades(new_store: Callable[[], AbstractContextManager[str]], kills: int) -> Outcome:
    """Two writers race to upgrade a store of format 6. Each pair lives longer, until one of them gets to write."""
    notes = {f"old{number}x": f"parcel old{number}x" for number in range(_OLD_NOTES)}
    outcome, killed, opening, stores = Outcome(""), 0, 0, 0
    while killed < kills:
        with new_store() as location:
            make_format_6(
                location, {_OLD_SCOPE: [{"id": id, "text": text, "author": "user"} for id, text in notes.items()]}
            )
            killer = _Killer(location, seed=stores)
            killer.ledger.acknowledge(_OLD_SCOPE, notes)
            while killer.during[OPENING] == killer.kills < kills - killed:
                killer.round([_OLD_SCOPE] * 2, after=OPENING, life=_LONGEST_LIFE * (0.1 + killer.kills / 8))
            outcome.problems += killer.errors + killer.ledger.audit(location, HashEmbedder()) + _not_upgraded(location)
        outcome.acknowledged += killer.ledger.acknowledged - 1
        killed, opening, stores = killed + killer.kills, opening + killer.during[OPENING], stores + 1
    outcome.detail = f"{killed} writers killed on {stores} stores of format 6: {opening} in the upgrade"
    return outcome


def _not_upgraded(location: str) -> list[str]:
    with closing(Context.open(location, scope=_OLD_SCOPE, embedder=HashEmbedder())) as context:
        with context.read() as transaction:
            missed = transaction.value("SELECT count(*) FROM passages WHERE length(terms) = 0")
        missed += Memory(context).count(role="user") < _OLD_NOTES
    return ["the upgrade missed some notes"] if missed else []


class _Killer:
    def __init__(self, location: str, seed: int = 0) -> None:
        self._location, self._chance = location, random.Random(seed)
        self.ledger, self.kills = Ledger(), 0
        self.errors: list[str] = []
        self.during: Counter[str | None] = Counter()

    def round(self, scopes: list[str], *, after: str, life: float = _LONGEST_LIFE) -> None:
        """Start a writer in each scope and, once the first has said `after`, kill them at random moments."""
        writers = [Writer(self._location, scope, f"w{number}") for number, scope in enumerate(scopes, self.kills)]
        try:
            writers[0].wait_for(after)
        finally:
            for writer in self._chance.sample(writers, len(writers)):
                time.sleep(self._chance.uniform(0, life))
                self.errors += writer.kill(self.ledger)
                self.during[writer.killed_in] += 1
                self.kills += 1


def restart_under_load(location: str, command: str, restarts: int = 3) -> Outcome:
    ledger, problems = Ledger(), []
    writers = [Writer(location, scope, f"w{n}") for n, scope in enumerate(_SCOPES)]
    try:
        for turn in range(restarts + 1):
            if turn:
                run_restart(command)
            if not all(writer.wait_for("done", again=True) for writer in writers):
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
