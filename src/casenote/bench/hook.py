"""What a prompt hook costs, beside a process that only loads the embedder and embeds the prompt."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from casenote.coding.project import project_scope
from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.embedding.model_files import find_model_files
from casenote.errors import CasenoteError
from casenote.memory import Memory

_PROMPT = "Why did we change the timeout of the invoice worker? It fails again since this morning."
_PARTS = ("invoice", "login", "search", "upload", "email", "report", "cart", "admin", "export", "billing")
_KINDS = ("worker", "page", "endpoint", "table", "cache", "test suite", "client", "migration", "queue", "script")
_TOPICS = ("timeout", "retry limit", "log level", "batch size", "index", "schema", "owner", "port", "flag", "format")


@dataclass(frozen=True)
class HookCost:
    """Medians. The two processes take turns, so that both meet the same load."""

    notes: int
    hook_s: float
    floor_s: float
    ratio: float
    cpu_ratio: float | None  # None where children's CPU time is not told


def measure_hook(notes: int, runs: int) -> HookCost:
    files = find_model_files(DEFAULT_EMBEDDER)
    script = Path(__file__).with_name("speed") / "floor.py"
    floor: list[str | Path] = [sys.executable, script, files.weights, files.tokenizer, _PROMPT]
    with TemporaryDirectory() as folder:
        store = Path(folder, "memory.db")
        with Memory(store, scope=project_scope(folder), llm="", embedder=DEFAULT_EMBEDDER) as memory:
            memory.add_many(islice(_turns(), notes))
            for part in _PARTS:
                memory.add_case(f"Restart the {part} worker", f"make restart-{part}", 1)
        hook = [sys.executable, "-m", "casenote", "hook", "--db", str(store)]
        pairs = [(_timed(hook, folder, run), _timed(floor, folder, run)) for run in range(runs + 1)][1:]
    wall, cpu = ([median(pair[side][clock] for pair in pairs) for side in (0, 1)] for clock in (0, 1))
    return HookCost(notes, wall[0], wall[1], wall[0] / wall[1], cpu[0] / cpu[1] if cpu[1] else None)


def _turns() -> Iterator[dict[str, object]]:
    subjects = (subject for _ in count() for subject in product(_TOPICS, _KINDS, _PARTS))
    for number, (topic, kind, part) in enumerate(subjects):
        session = f"session {number // 10}"
        said = {"thread": session, "metadata": {"session": session}}
        yield said | {"role": "user", "text": f"Look into the {topic} of the {part} {kind}, ticket {number}."}
        yield said | {"role": "assistant", "text": f"I changed the {topic} of the {part} {kind} to {number + 5}."}


def _timed(command: Sequence[str | Path], folder: str, run: int) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": f"new {run}", "cwd": folder, "prompt": _PROMPT}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CASENOTE_")}
    # The first run, which is not counted, compiles the source, as installing does.
    environment |= {"XDG_STATE_HOME": folder, "PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
    started, before = time.perf_counter(), os.times()
    result = subprocess.run(command, input=json.dumps(event), env=environment, capture_output=True, text=True)
    if not result.stdout:  # A hook that fails is quick.
        raise CasenoteError(f"the measured process printed nothing: {result.stderr.strip()[-300:]}")
    return time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
