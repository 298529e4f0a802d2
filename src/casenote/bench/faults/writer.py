"""A process that writes until it is killed, and says what it is about to do and what it has done."""

import itertools
import multiprocessing
import os
import random
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any
from unittest.mock import patch

from casenote.bench.faults.embedder import HashEmbedder
from casenote.bench.faults.ledger import Change, Ledger, picture_of
from casenote.errors import StoreError
from casenote.memory import Memory

CRASHED = "a writer crashed"
OPENING = "opening"
_WORDS = ["harbour", "invoice", "Lisbon", "garden", "refund", "violin", "Okafor", "winter", "ticket", "recipe"]
_SETTINGS = {"CASENOTE_OCR": "0", "CASENOTE_MODEL": "", "CASENOTE_ENV_FILE": os.devnull}
_ADDS, _CHANGES = ["add", "add many", "messages", "image"], ["update", "delete", "forget"]


class Writer:
    """`name` must be new to the store, and one word. It also seeds what is written."""

    def __init__(self, location: str, scope: str, name: str) -> None:
        self._scope = scope
        self._lines: list[tuple[str, Any]] = []
        self.killed_in: str | None = OPENING
        # Forked from a process that has done each kind of write once, so that it is writing within milliseconds.
        processes: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
        processes.set_forkserver_preload([f"{__package__}.warm", "casenote.store.postgres.database"])
        self._pipe, theirs = processes.Pipe(duplex=False)
        self._process = processes.Process(target=_write_for_ever, args=(theirs, location, scope, name), daemon=True)
        with theirs:
            self._process.start()
        self._heard = threading.Condition()
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()

    def wait_for(self, event: str, seconds: float = 60, *, again: bool = False) -> bool:
        """Wait until the writer has said `event`, or with `again` until it next does."""
        with self._heard:
            start = len(self._lines) * again
            return self._heard.wait_for(lambda: any(said == event for said, _ in self._lines[start:]), seconds)

    def kill(self, ledger: Ledger) -> list[str]:
        """Send SIGKILL, enter the writes in the ledger, and return the errors that the writer met."""
        errors = [] if self._process.is_alive() else [f"{CRASHED} with status {self._process.exitcode}"]
        self._process.kill()
        self._process.join()
        self._listener.join()
        self._lines.append(("killed", None))
        for (event, value), (next_event, _) in itertools.pairwise(self._lines):
            if event == "will":
                (ledger.acknowledge if next_event == "done" else ledger.doubt)(self._scope, value[1])
            elif event == "failed":
                errors.append(value)
            self.killed_in = value[0] if event == "will" else OPENING if event == OPENING else None
        return errors

    def _listen(self) -> None:
        with self._pipe, suppress(EOFError, OSError):
            while True:
                line = self._pipe.recv()
                with self._heard:
                    self._lines.append(line)
                    self._heard.notify_all()


def rehearse() -> None:
    with patch.dict(os.environ, _SETTINGS), Memory(":memory:", embedder=HashEmbedder()) as memory:
        script, unplayed = _Script(memory, "w"), {*_ADDS, *_CHANGES}
        while unplayed:
            action, change, write = script.next()
            write()
            script.done(action, change)
            unplayed.discard(action)


def _write_for_ever(pipe: Connection, location: str, scope: str, name: str) -> None:
    os.environ |= _SETTINGS
    pipe.send((OPENING, None))
    memory = Memory(location, scope=scope, embedder=HashEmbedder())
    memory.stats()  # An old store is upgraded here.
    script = _Script(memory, name)
    while True:
        action, change, write = script.next()
        pipe.send(("will", (action, change)))
        try:
            write()
        except StoreError as error:
            pipe.send(("failed", str(error)))
        else:
            pipe.send(("done", None))
            script.done(action, change)


class _Script:
    """What one writer does. Each note holds its own id, a word that is nowhere else."""

    def __init__(self, memory: Memory, name: str) -> None:
        self._memory, self._name = memory, name
        self._chance = random.Random(name)
        self._ids = (f"{name}n{number}x" for number in itertools.count())
        self._own: list[str] = []
        self._said: list[str] = []

    def next(self) -> tuple[str, Change, Callable[[], object]]:
        memory, action = self._memory, self._chance.choice(_ADDS + _CHANGES * bool(self._own))
        if action in _CHANGES:
            id = self._own.pop()
            if action == "update":
                return action, {id: (text := self._text(id))}, partial(memory.update, id, text)
            forget = partial(memory.forget, id, apply=True)
            return action, {id: None}, forget if action == "forget" else partial(memory.delete, id)
        count = self._chance.randint(2, 12) if action == "add many" else 2 if action == "messages" else 1
        texts = {id: self._text(id) for id in itertools.islice(self._ids, count)}
        if action == "messages":
            said = zip(itertools.cycle(("user", "assistant")), [*self._said, *texts.values()])
            history = [{"role": role, "content": text} for role, text in said]
            return action, {text: text for text in texts.values()}, partial(self._send, history)
        pictured = action == "image"
        notes = [{"id": id, "text": text, "image": picture_of(id) if pictured else None} for id, text in texts.items()]
        return action, texts, partial(memory.add_many, [note | {"tags": ["image"] * pictured} for note in notes])

    def done(self, action: str, change: Change) -> None:
        (self._said if action == "messages" else self._own).extend(id for id, text in change.items() if text)

    def _send(self, history: list[dict[str, str]]) -> None:
        self._memory.add_messages(history, thread=self._name)

    def _text(self, id: str) -> str:
        return " ".join([self._memory.scope, id, *self._chance.choices(_WORDS, k=12)])
