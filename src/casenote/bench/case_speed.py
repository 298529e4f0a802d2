"""How long recall takes over a large bank."""

import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casenote.bench.impact import EFFECT, Progress
from casenote.bench.simulation import TASKS, CachedEmbedder, World
from casenote.cases.editing import Try, add_tries
from casenote.context import Context
from casenote.embedding.base import Embedder
from casenote.memory import Memory
from casenote.store.cases import CaseFields

_BATCH = 2_000


@dataclass(frozen=True, slots=True)
class RecallSpeed:
    cases: int
    recall_ms: float
    floor_ms: float


class _Filler(CachedEmbedder):
    """Gives "TEXT #N" the real vector of TEXT with noise, so that a large bank is cheap to make."""

    def embed(self, texts: list[str]) -> NDArray[Any]:
        vectors = super().embed([text.split(" #")[0] for text in texts])
        noise = np.random.default_rng(list(texts[0].encode())).normal(0, 0.7 / self.dim**0.5, vectors.shape)
        return np.where([[" #" in text] for text in texts], vectors + noise, vectors)


def measure_recall_speed(embedder: Embedder, cases: int, progress: Progress) -> RecallSpeed:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "cases.db"
        _fill(path, embedder, cases, progress)
        recalls, floors = [], []
        with Memory(path, embedder=embedder) as memory:
            for task in TASKS * 2:
                start = time.perf_counter()
                embedder.embed([task])
                middle = time.perf_counter()
                memory.recall(task)
                floors.append(middle - start)
                recalls.append(time.perf_counter() - middle)
    return RecallSpeed(cases, 1000 * median(recalls), 1000 * median(floors))


def _fill(path: Path, embedder: Embedder, cases: int, progress: Progress) -> None:
    context = Context.open(path, embedder=_Filler(embedder))
    with Memory(context) as memory:
        list(World(memory, 0, EFFECT).run(20, explore=0.5))
        memory.rollback(memory.train().checkpoint)  # Only its cost matters here, so it is used whatever its merit.
        for start in range(0, cases, _BATCH):
            numbers = range(start, min(cases, start + _BATCH))
            rows = (CaseFields(f"{TASKS[n % len(TASKS)]} #{n}", f"Check, then act #{n}", n % 2) for n in numbers)
            add_tries(context, [Try(row) for row in rows])
            progress(numbers.stop, cases)
