"""Evidence for impact and for the trained retriever."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from casenote.agent.chart import Line
from casenote.bench.simulation import KINDS, SeededMemory, World
from casenote.cases.estimation import Z_95
from casenote.cases.training import train
from casenote.context import Context
from casenote.embedding.base import Embedder
from casenote.embedding.loading import EmbedderChoice
from casenote.memory import Memory
from casenote.records.training import TrainReport

Progress = Callable[[int, int], object]

EFFECT = 0.3

_CURVE_K = 2  # of four look-alikes, so that there is a choice to make
_CURVE_POINTS = 10
_TRAIN_EVERY = 100


@dataclass
class Detection:
    """Counts over all runs. `covered` counts the runs whose overall interval held zero."""

    runs: int = 0
    planted: int = 0
    found: int = 0
    neutral: int = 0
    misjudged: int = 0
    harmful: int = 0
    stopped: int = 0
    covered: int = 0


def measure_detection(
    embedder: Embedder, seeds: range, per_kind: int, explore: float, effect: float, progress: Progress
) -> Detection:
    total = Detection()
    for seed in seeds:
        with _world(embedder, seed, effect) as world:
            for _ in world.run(per_kind, explore=explore):
                pass
            impact, served = world.memory.impact(), world.served()
        verdicts = {one.id: one.verdict for one in impact.memories}
        for case_id, planted in world.effects.items():
            verdict = verdicts.get(case_id, "unclear")
            if planted:
                total.planted += 1
                total.found += verdict == ("helps" if planted > 0 else "harms")
                total.harmful += planted < 0
                total.stopped += planted < 0 and case_id not in served
            else:
                total.neutral += 1
                total.misjudged += verdict != "unclear"
        total.covered += impact.overall.low <= 0 <= impact.overall.high
        total.runs += 1
        progress(total.runs, len(seeds))
    return total


def measure_curves(embedder: Embedder, seeds: range, per_kind: int, explore: float, progress: Progress) -> list[Line]:
    """The rewards that each set-up really got, the cost of exploring included. All meet the same tasks and luck."""
    setups = {
        "No memory": (0, 0.0, 0),
        "Similarity": (_CURVE_K, 0.0, 0),
        "Trained": (_CURVE_K, explore, _TRAIN_EVERY),
        "Blocking alone": (_CURVE_K, explore, 0),
    }
    parts = np.array_split(np.arange(per_kind * KINDS), _CURVE_POINTS)
    lines: list[Line] = []
    for name, (k, chance, every) in setups.items():
        runs: list[list[float]] = []
        for seed in seeds:
            with _world(embedder, seed, EFFECT) as world:
                world.memory.train(every=every)
                rewards = np.array(list(world.run(per_kind, k=k, explore=chance)))
            runs.append([rewards[part].mean() for part in parts])
            progress(len(lines) * len(seeds) + len(runs), len(setups) * len(seeds))
        mean, reach = np.mean(runs, axis=0), Z_95 * np.std(runs, axis=0, ddof=1) / len(runs) ** 0.5
        ends = [int(part[-1]) + 1 for part in parts]
        lines.append(Line(name, ends, mean.tolist(), (mean - reach).tolist(), (mean + reach).tolist()))
    return lines


def measure_retriever(rows: Path, embedder: EmbedderChoice | None, seeds: range) -> list[TrainReport]:
    """Train on a file of training rows, once for each way of dealing its queries into folds."""
    context = Context.open(":memory:", embedder=embedder)
    with Memory(context) as memory:
        memory.import_file(rows)
        return [train(context, seed) for seed in seeds]


@contextmanager
def _world(embedder: Embedder, seed: int, effect: float) -> Iterator[World]:
    with SeededMemory(":memory:", embedder=embedder) as memory:
        yield World(memory.seeded(seed), seed, effect)
