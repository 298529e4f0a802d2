"""A process that writes until it is killed, and says what it is about to do and what it has done."""

import itertools
import json
import random
import subprocess
import sys
import threading
from typing import Any

from casenote.bench.faults.embedder import HashEmbedder
from casenote.bench.faults.ledger import Change, Ledger
from casenote.errors import StoreError
from casenote.memory import Memory

CRASHED = "a writer crashed"
_WORDS = ["harbour", "invoice", "Lisbon", "garden", "refund", "violin", "Okafor", "winter", "ticket", "recipe"]


class Writer:
    """`name` must be new to the store. It also seeds what is written."""

    def __init__(self, location: str, scope: str, name: str) -> None:
        self._scope = scope
        self._lines: list[tuple[str, Any]] = []
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, scope, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        assert self._process.stdin
        with self._process.stdin as stdin:
            stdin.write(location)  # An argument would show a password to every user of the machine.
        self._heard = threading.Condition()
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()

    def wait_for(self, event: str, seconds: float = 60) -> bool:
        """Wait until the writer next says `event`."""
        with self._heard:
            start = len(self._lines) if event == "done" else 0
            return self._heard.wait_for(lambda: any(said == event for said, _ in self._lines[start:]), seconds)

    def kill(self, ledger: Ledger) -> list[str]:
        """Send SIGKILL, enter the writes in the ledger, and return the errors that the writer met."""
        errors = [] if self._process.poll() is None else [f"{CRASHED} with status {self._process.returncode}"]
        self._process.kill()
        self._process.wait()
        self._listener.join()
        self._lines.append(("killed", None))
        for (event, value), (next_event, _) in itertools.pairwise(self._lines):
            if event == "will":
                (ledger.acknowledge if next_event == "done" else ledger.doubt)(self._scope, value)
            elif event == "failed":
                errors.append(value)
        return errors

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stdout:
            for line in stdout:
                if line.endswith("\n"):
                    with self._heard:
                        self._lines.append(json.loads(line))
                        self._heard.notify_all()


def _write_for_ever(location: str, scope: str, name: str) -> None:
    chance = random.Random(name)
    own: list[str] = []
    _say("opening")
    memory = Memory(location, scope=scope, embedder=HashEmbedder())
    for step in itertools.count():
        action = chance.choice(["add", "add", "add many", "update", "delete"] if own else ["add"])
        count = chance.randint(2, 20) if action == "add many" else 1
        ids = [own.pop()] if action in ("update", "delete") else [f"{name}-{step}-{n}" for n in range(count)]
        change: Change = {
            id: None if action == "delete" else " ".join([scope, id, *chance.choices(_WORDS, k=12)]) for id in ids
        }
        _say("will", change)
        try:
            if action == "delete":
                memory.delete(ids[0])
            elif action == "update":
                memory.update(ids[0], change[ids[0]])
            else:
                memory.add_many([{"id": id, "text": text} for id, text in change.items()])
        except StoreError as error:
            _say("failed", str(error))
        else:
            _say("done")
            own += [id for id, text in change.items() if text]


def _say(event: str, value: object = None) -> None:
    print(json.dumps([event, value]), flush=True)


if __name__ == "__main__":
    _write_for_ever(sys.stdin.read(), *sys.argv[1:])
