"""Run the speed benchmark's measurements, each in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import median

from casenote.bench.recall import read_locomo
from casenote.bench.speed import stores
from casenote.bench.speed.filler import Filler
from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
from casenote.embedding.model_files import find_model_files
from casenote.errors import CasenoteError
from casenote.records.plain import to_plain

SIDE_BY_SIDE_NOTES = 1_000
_QUERIES = 330
_STARTS = 3
_LARGEST_COPIED = 100_000
_HERE = Path(__file__).parent

Figures = dict[str, float]


@dataclass
class SpeedReport:
    floor_start_s: float = 0.0
    systems: dict[str, Figures] = field(default_factory=dict)
    sizes: dict[str, Figures] = field(default_factory=dict)
    scopes: dict[str, Figures] = field(default_factory=dict)
    ratios: Figures = field(default_factory=dict)


def measure_speed(
    data: Path, folder: Path, *, peers: Path | None, sizes: Sequence[int], scopes: int, tell: Callable[[str], object]
) -> SpeedReport:
    """`peers` is a Python that has mem0ai and chromadb. `folder` holds the stores."""
    bench = _Bench(data, folder)
    report = SpeedReport(floor_start_s=_start_seconds([sys.executable, _HERE / "floor.py", *bench.model, bench.query]))
    pythons = {"casenote": Path(sys.executable)} | ({"mem0": peers, "chromadb": peers} if peers else {})
    for name, python in pythons.items():
        tell(f"Measuring {name} on {SIDE_BY_SIDE_NOTES:,} real turns")
        report.systems[name] = bench.side_by_side(name, python)
    for size in sorted(sizes):
        tell(f"Filling and measuring a store of {size:,} notes")
        report.sizes[f"{size:,}"] = bench.at_size(size)
    for count in (1, scopes) if scopes else ():
        tell(f"Filling and measuring a store of {count:,} small scopes")
        stores.fill_scopes(path := stores.kept_path(folder, f"scopes-{count}"), count, bench.filler)
        report.scopes[f"{count:,}"] = bench.work("scopes", path)
    report.ratios = _ratios(report)
    return report


def _ratios(report: SpeedReport) -> Figures:
    """The figures that hold from one machine to the next."""
    own, ratios = report.systems["casenote"], {}
    for size, figures in {f"{SIDE_BY_SIDE_NOTES:,} real turns": own, **report.sizes}.items():
        ratios[f"search at {size}, to the floor"] = figures["search_ms"] / figures["floor_ms"]
    if "mem0" in report.systems:
        ratios["search, to Chroma's"] = own["search_ms"] / report.systems["chromadb"]["search_ms"]
        ratios["single adds a second, to Mem0's"] = own["adds_per_second"] / report.systems["mem0"]["adds_per_second"]
    changed = [(size, figures) for size, figures in report.sizes.items() if "delete_ms" in figures]
    for size, figures in changed[-1:]:
        for name in figures:
            if name.startswith("filter "):
                ratios[f"{name} at {size}, to no filter"] = figures[name] / figures["unfiltered_ms"]
    for (smaller, before), (size, figures) in pairwise(changed):
        for name, label in (("add_then_search_ms", "add then search"), ("delete_ms", "delete")):
            ratios[f"{label} at {size}, to {smaller}"] = figures[name] / before[name]
    return ratios


class _Bench:
    def __init__(self, data: Path, folder: Path) -> None:
        corpora = read_locomo(data)
        turns = [
            {**turn, "id": None, "thread": f"{n}-{turn['thread']}"} for n, c in enumerate(corpora) for turn in c.notes
        ]
        questions = [question.text for corpus in corpora for question in corpus.questions]
        step = len(questions) // _QUERIES or 1
        self._queries = questions[::step][:_QUERIES]
        self._folder, self._job = folder, folder / "job.json"
        files = find_model_files(DEFAULT_EMBEDDER)
        self.model, self.query = [str(files.weights), str(files.tokenizer)], questions[0]
        self.filler = cache(lambda: Filler(load_embedder(DEFAULT_EMBEDDER), turns))
        job = {"model": self.model, "queries": self._queries, "turns": to_plain(turns[:SIDE_BY_SIDE_NOTES])}
        # Repeating a query would find its pages already read.
        job["other_queries"] = questions[step // 2 :: step][:_QUERIES]
        self._job.write_text(json.dumps(job))

    def side_by_side(self, name: str, python: Path) -> Figures:
        home = self._folder / f"side-by-side-{name}"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        store = home / "store"
        figures = self.work("writes", store, name, python)
        files = [store] if store.is_file() else [path for path in store.rglob("*") if path.is_file()]
        figures["kb_per_note"] = sum(path.stat().st_size for path in files) / 1000 / SIDE_BY_SIDE_NOTES
        start = self._search_command(store) if name == "casenote" else self._worker("first", store, name, python)
        return figures | self.work("searches", store, name, python) | {"start_s": _start_seconds(start)}

    def at_size(self, size: int) -> Figures:
        path = stores.filled(self._folder, size, self.filler)
        _read_through(path)
        figures = self.work("searches", path) | {"start_s": _start_seconds(self._search_command(path))}
        figures["agreement"] = stores.agreement(path, self._queries[:50])
        if size <= _LARGEST_COPIED:
            copy = Path(shutil.copy(path, self._folder / "changed.db"))
            figures |= self.work("filters", copy) | self.work("changes", copy)
            copy.unlink()
        return figures

    def work(self, measurement: str, store: Path, name: str = "casenote", python: Path | None = None) -> Figures:
        figures: Figures = json.loads(_output(self._worker(measurement, store, name, python)).splitlines()[-1])
        return figures

    def _worker(self, measurement: str, store: Path, name: str, python: Path | None) -> list[object]:
        return [python or sys.executable, _HERE / "worker.py", self._job, measurement, name, store]

    def _search_command(self, store: Path) -> list[object]:
        return [sys.executable, "-m", "casenote", "search", self.query, "--db", store, "--scope", "default"]


def _read_through(path: Path) -> None:
    """Bring a file into the system's cache, so that a kept store is measured as one that was just filled."""
    with path.open("rb") as file:
        while file.read(2**20):
            pass


def _start_seconds(command: Sequence[object]) -> float:
    times = []
    for _ in range(_STARTS):
        start = time.perf_counter()
        _output(command)
        times.append(time.perf_counter() - start)
    return median(times)


def _output(command: Sequence[object]) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CASENOTE_")}
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if result.returncode:
        raise CasenoteError(f"a measurement failed: {(result.stderr.strip().splitlines() or ['no message'])[-1]}")
    return result.stdout
