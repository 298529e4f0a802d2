"""The time and memory that importing a large ChatGPT export takes. Run as a module, this is the importing process."""

import json
import random
import resource
import subprocess
import sys
import time
import uuid
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote.errors import CasenoteError
from casenote.memory import Memory

_VOCABULARY = 30_000
_TOLD = ("I work at {} on the {} team.", "My {} is called {}.", "We use {} for our {} project.", "I prefer {} to {}.")
_ASKED = (
    "What is the difference between {} and {}?", "Can you explain how {} works when the {} is large?",
    "Why does {} fail after the {} step?", "Which is better for {}, {} or {}?", "How would you test a {} like that?",
)  # fmt: skip
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "u", "an", "er")]


@dataclass(frozen=True, slots=True)
class ImportRun:
    """The first process gets a Ctrl-C halfway, and a second one finishes. Seconds are of CPU, both added."""

    megabytes: int
    notes: int
    stored_at_interrupt: int
    stored_by_second_run: int
    text_megabytes: float
    seconds: float
    peak_megabytes: int


@dataclass(frozen=True)
class _StandIn:
    """Vectors of the default model's size, at almost no cost."""

    name: str = "stand-in"
    dim: int = 384

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        seeds = np.array([zlib.crc32(text.encode()) % 10**6 + 1 for text in texts], np.float64)
        vectors = np.sin(np.outer(seeds, np.sqrt(np.arange(2, self.dim + 2)))).astype(np.float32)
        units: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return units


def measure(sizes: Sequence[int]) -> Iterator[ImportRun]:
    for megabytes in sizes:
        with TemporaryDirectory() as folder:
            export, store = Path(folder, "conversations.json"), Path(folder, "memory.db")
            chars = write_export(export, megabytes * 10**6)
            first, second = (_process(export, store, stop_at) for stop_at in (0.5, 2.0))
            yield ImportRun(
                megabytes,
                second["stored"],
                first["stored"],
                second["new"],
                round(chars / 10**6, 1),
                round(first["seconds"] + second["seconds"], 1),
                max(first["peak"], second["peak"]),
            )


def write_export(path: Path, size: int) -> int:
    """Seeded conversations with a real export's bookkeeping, searches and thinking. Returns the characters said."""
    writer = _Writer()
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        while file.tell() < size:
            file.write(", " * (file.tell() > 1) + json.dumps(writer.conversation()))
        file.write("]")
    return writer.said


class _Writer:
    def __init__(self) -> None:
        self.chance, self.said, self.time = random.Random(0), 0, 1.7e9
        words = ["".join(self.chance.choices(_SYLLABLES, k=self.chance.randint(1, 3))) for _ in range(_VOCABULARY)]
        self.words, self.weights = words, list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))

    def conversation(self) -> dict[str, Any]:
        messages = [self.message("system", {"content_type": "text", "parts": [""]})]
        for _ in range(self.chance.randint(1, 9)):
            # Most turns only ask. One in five also tells something, which is then compared with what was told before.
            told = [self.chance.choice(_TOLD)] * (self.chance.random() < 0.2)
            question = " ".join([*told, *self.chance.sample(_ASKED, self.chance.randint(1, 2))])
            question = question.format(*self.chance.choices(self.words, k=question.count("{}")))
            answer = self.prose(self.chance.randint(4, 24))
            self.said += len(question) + len(answer)
            messages.append(self.message("user", {"content_type": "text", "parts": [question]}))
            if self.chance.random() < 0.3:
                thoughts = [{"summary": self.prose(1), "content": self.prose(6)}]
                messages.append(self.message("assistant", {"content_type": "thoughts", "thoughts": thoughts}))
            messages.append(self.message("assistant", {"content_type": "text", "parts": [answer]}))
            if self.chance.random() < 0.3:
                pages = [{"url": f"https://example.com/{self.id()}", "snippet": self.prose(3)} for _ in range(20)]
                messages[-1]["metadata"]["search_result_groups"] = [{"type": "search_result_group", "entries": pages}]
        ids = [None, *(message["id"] for message in messages), None]
        nodes = {
            own: {"id": own, "message": message, "parent": parent, "children": [child] if child else []}
            for parent, own, child, message in zip(ids, ids[1:], ids[2:], messages, strict=False)
        }
        about = {"title": self.prose(1)[:40], "create_time": self.time, "conversation_id": self.id()}
        return about | {"mapping": nodes, "current_node": ids[-2]}

    def message(self, role: str, content: dict[str, Any]) -> dict[str, Any]:
        self.time += self.chance.uniform(1, 600)
        about = {"request_id": self.id(), "parent_id": self.id(), "turn_exchange_id": self.id(), "citations": []}
        about |= {"finish_details": {"type": "stop", "stop_tokens": [200002]}, "content_references": []}  # type: ignore[dict-item]
        return {
            "id": self.id(), "author": {"role": role, "name": None, "metadata": {}}, "create_time": self.time,
            "update_time": None, "content": content, "status": "finished_successfully", "end_turn": True,
            "weight": 1.0, "metadata": about, "recipient": "all", "channel": None,
        }  # fmt: skip

    def prose(self, sentences: int) -> str:
        drawn = (self.chance.choices(self.words, cum_weights=self.weights, k=14) for _ in range(sentences))
        return " ".join(" ".join(words).capitalize() + "." for words in drawn)

    def id(self) -> str:
        return str(uuid.UUID(int=self.chance.getrandbits(128)))


def _process(export: Path, store: Path, stop_at: float) -> Any:
    command = [sys.executable, "-m", __name__, str(export), str(store), str(stop_at)]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise CasenoteError(f"the importing process failed: {finished.stderr[-500:]}")
    return json.loads(finished.stdout)


def _import(export: str, store: str, stop_at: str) -> None:
    def progress(done: int, total: int) -> None:
        if done and done >= float(stop_at) * total:
            raise KeyboardInterrupt

    new = None
    with Memory(store, embedder=_StandIn()) as memory:
        try:
            new = memory.import_file(export, progress=progress).new_notes
        except KeyboardInterrupt:
            new = 0
        stored = memory.count()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"stored": stored, "new": new, "seconds": time.process_time(), "peak": round(peak / 10**6)}))


if __name__ == "__main__":
    _import(*sys.argv[1:])
