"""Many clients on ordinary work against one server: alone, and then beside one client that does its worst."""

import itertools
import json
import random
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from casenote.bench.faults.command import request, serving, started
from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.errors import CasenoteError
from casenote.memory import Memory

_PAUSE_SECONDS = 2.0  # between one client's requests, on average
_FIRST_NOTES = 25
_MIX = {"search": 45, "recall": 15, "add": 20, "messages": 10, "delete": 5, "health": 5}
_PEOPLE = ["Ana", "Okafor", "Mei", "Tomas", "Priya", "Lars"]
_DEEDS = ["booked a train to", "sent the invoice from", "found a flat in", "wants to run a marathon in", "studied in"]
_PLACES = ["Lisbon", "Osaka", "Nairobi", "Lyon", "Quito", "Tartu", "Perth"]
_HOSTILE = "hostile"


@dataclass
class Phase:
    """What the ordinary clients saw. `hostile_s` is the longest that each hostile act took."""

    seconds: float
    requests: int
    p50_ms: float
    p99_ms: float
    errors: dict[str, int]
    hostile_s: dict[str, float] = field(default_factory=dict)


def measure_load(location: str, clients: int, seconds: float, long_note_chars: int) -> tuple[Phase, Phase]:
    """The second phase lasts until the hostile client has done everything at least once."""
    with Memory(location, embedder=DEFAULT_EMBEDDER) as memory:
        tokens = [memory.scoped(scope).tokens.create()[1] for scope in (_HOSTILE, *map(str, range(clients)))]
    with serving(location) as port:
        ordinary = [_Ordinary(partial(request, port, token), seed) for seed, token in enumerate(tokens[1:])]
        hostile = _Hostile(partial(request, port, tokens[0]), location, long_note_chars)
        return _phase(ordinary, lambda: time.sleep(seconds)), _phase(ordinary, partial(hostile.work, seconds))


def _phase(clients: "list[_Ordinary]", meanwhile: Callable[[], dict[str, float] | None]) -> Phase:
    stop, start = threading.Event(), time.monotonic()
    with ThreadPoolExecutor(len(clients)) as threads:
        working = [threads.submit(list, client.work(stop)) for client in clients]
        try:
            hostile = meanwhile()
        finally:
            stop.set()
    results: list[tuple[float, str | None]] = [result for client in working for result in client.result()]
    p50, p99 = np.percentile([1000 * seconds for seconds, _ in results] or [0.0], [50, 99]).tolist()
    errors = Counter(error for _, error in results if error)
    return Phase(time.monotonic() - start, len(results), p50, p99, dict(errors.most_common(10)), hostile or {})


class _Ordinary:
    def __init__(self, send: Callable[..., str], seed: int) -> None:
        self._send, self._chance = send, random.Random(seed)
        self._history: list[dict[str, str]] = []
        self._ids = [f"first-{number}" for number in range(_FIRST_NOTES)]
        send("POST", "/v1/notes/batch", {"notes": [{"id": id, "text": self._fact()} for id in self._ids]})
        self._act("search")

    def work(self, stop: threading.Event) -> Iterator[tuple[float, str | None]]:
        """Yields each request's seconds and error."""
        while not stop.wait(self._chance.uniform(0, 2 * _PAUSE_SECONDS)):
            start, failure = time.perf_counter(), None
            try:
                self._act(self._chance.choices(list(_MIX), list(_MIX.values()))[0])
            except CasenoteError as error:
                failure = str(error)
            yield time.perf_counter() - start, failure

    def _act(self, action: str) -> None:
        question = f"What did {self._chance.choice(_PEOPLE)} do in {self._chance.choice(_PLACES)}?"
        if action == "search":
            self._send("POST", "/v1/search", {"query": question})
        elif action == "recall":
            self._send("POST", "/v1/recall", {"task": question})
        elif action == "messages":
            self._history += [{"role": "user", "content": question}, {"role": "assistant", "content": self._fact()}]
            self._send("POST", "/v1/messages", {"messages": self._history, "thread": "chat"})
        elif action == "health":
            self._send("GET", "/health")
        elif action == "delete" and self._ids:
            self._send("DELETE", f"/v1/notes/{self._ids.pop(0)}")
        else:
            self._ids.append(json.loads(self._send("POST", "/v1/notes", {"text": self._fact()}))["id"])

    def _fact(self) -> str:
        who, what, where = map(self._chance.choice, (_PEOPLE, _DEEDS, _PLACES))
        return f"{who} {what} {where} in week {self._chance.randrange(1, 53)}."


class _Hostile:
    def __init__(self, send: Callable[..., str], location: str, long_note_chars: int) -> None:
        self._send, self._location = send, location
        chance = random.Random(0)
        # Made beforehand, or the ordinary clients in this process would wait for it.
        self._unknown_keys = json.dumps({"text": "x", **{f"k{n:07}": 0 for n in range(1_000_000)}}).encode()
        self._long_note = json.dumps(
            {"text": "".join(chr(chance.randrange(0x4E00, 0x9FA0)) for _ in range(long_note_chars))}
        ).encode()

    def work(self, seconds: float) -> dict[str, float]:
        acts: dict[str, Callable[[], object]] = {
            "recall a note of 8,000 line breaks": self._recall_line_breaks,
            "delete beside a paused export": self._delete_beside_paused_export,
            "send a million unknown keys": partial(self._send, "POST", "/v1/notes", self._unknown_keys, expect=422),
            "search for 20,000 combining marks": partial(self._search, "\u0301\u0316" * 10_000),
            "add a long Chinese note and search": self._add_long_note,
            "erase the scope": partial(self._send, "DELETE", f"/v1/scope?confirm={_HOSTILE}"),
        }
        longest: dict[str, float] = {}
        deadline = time.monotonic() + seconds
        for name, act in itertools.cycle(acts.items()):
            if (start := time.monotonic()) > deadline and len(longest) == len(acts):
                break
            act()
            longest[name] = max(longest.get(name, 0), time.monotonic() - start)
        return longest

    def _search(self, query: str) -> None:
        self._send("POST", "/v1/search", {"query": query})

    def _recall_line_breaks(self) -> None:
        self._send("POST", "/v1/notes", {"text": "pressure must be <" + "\n" * 8_000 + "2 bar"})
        self._send("POST", "/v1/recall", {"task": "What must the pressure be?"})

    def _delete_beside_paused_export(self) -> None:
        # More than a pipe holds, so the export stops half-way, as it does under a pager.
        notes = [{"id": f"wide-{n}", "text": f"wide {n}", "metadata": {"pad": "x" * 90_000}} for n in range(5)]
        self._send("POST", "/v1/notes/batch", {"notes": notes})
        with started(self._location, ["export", "--scope", _HOSTILE], stdout=subprocess.PIPE) as export:
            assert export.stdout
            export.stdout.read(20_000)
            self._send("DELETE", "/v1/notes/wide-0")

    def _add_long_note(self) -> None:
        self._send("POST", "/v1/notes", self._long_note)
        self._search("会議はいつですか")
