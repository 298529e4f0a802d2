"""Take one measurement in a fresh process, and print it as JSON.

Usage: python worker.py JOB.json MEASUREMENT SYSTEM LOCATION

It runs as a script, so that the peers' Python can run it without casenote installed.
"""

import json
import resource
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, cycle
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from casenote.bench.speed import floor, systems
else:
    import floor
    import systems

_SINGLE_ADDS = 200
_CHANGES = 60
_WARM_UP = 30
_BLOCK = 25
_SETTLE_SECONDS = 0.1  # The last action's worker threads go on spinning for a moment.


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def medians_ms(actions: dict[str, Callable[[str], object]], queries: Sequence[str]) -> dict[str, float]:
    """The actions take turns in blocks, so that a change in the machine's load falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for action in actions.values():
        for query in queries[:_WARM_UP]:
            action(query)
    for start in range(_WARM_UP, len(queries), _BLOCK):
        for name, action in actions.items():
            time.sleep(_SETTLE_SECONDS)
            times[name] += [seconds(action, query) for query in queries[start : start + _BLOCK]]
    return {name: 1000 * median(values) for name, values in times.items()}


def measure_writes(system: systems.System, model: floor.BareModel, job: dict[str, Any]) -> dict[str, float]:
    first, single, bulk = job["turns"][0], job["turns"][1:_SINGLE_ADDS], job["turns"][_SINGLE_ADDS:]
    system.add(first)
    adds = len(single) / sum(seconds(system.add, turn) for turn in single)
    floor_adds = len(single) / sum(seconds(model.embed, [turn["text"]]) for turn in single)
    time.sleep(_SETTLE_SECONDS)
    return {
        "adds_per_second": adds,
        "adds_floor_per_second": floor_adds,
        "bulk_ms_per_note": 1000 * seconds(system.add_many, bulk) / len(bulk),
        "bulk_floor_ms_per_note": 1000 * seconds(model.embed, [turn["text"] for turn in bulk]) / len(bulk),
    }


def measure_searches(system: systems.System, model: floor.BareModel, job: dict[str, Any]) -> dict[str, float]:
    if len(system.search(job["queries"][0])) != systems.K:
        raise RuntimeError(f"{type(system).__name__} did not return {systems.K} results")
    actions: dict[str, Callable[[str], object]] = {
        "floor_ms": lambda query: model.embed([query]),
        "search_ms": system.search,
    }
    if isinstance(system, systems.Casenote):
        actions["without_embedding_ms"] = _without_embedding(system, job["queries"], job["other_queries"])
    return {**medians_ms(actions, job["queries"]), "peak_mb": peak_megabytes()}


def measure_filters(system: systems.Casenote, job: dict[str, Any]) -> dict[str, float]:
    """Each filter passes about half of the notes. The last is new to the process every time."""
    from casenote.bench.speed.filler import COMMON_AUTHOR, COMMON_TAG

    search, bounds = partial(system.memory.search, k=systems.K), count(500, 0.001)
    middle = system.memory.list(limit=1, offset=min(system.memory.count() // 2, 5_000))[0].time
    actions: dict[str, Callable[[str], object]] = {
        "unfiltered_ms": search,
        "filter by tag": partial(search, tags=[COMMON_TAG]),
        "filter by author": partial(search, author=COMMON_AUTHOR),
        "filter by where": partial(search, where={"kind": "a"}),
        "filter by as_of": partial(search, as_of=middle),
        "filter by a new range": lambda query: search(query, where={"n": {"$gte": next(bounds)}}),
    }
    return medians_ms(actions, job["queries"][: _WARM_UP + 4 * _BLOCK])


def measure_changes(system: systems.Casenote, job: dict[str, Any]) -> dict[str, float]:
    memory = system.memory
    for query in job["other_queries"][:_WARM_UP]:
        system.search(query)
    pairs = zip(job["turns"][:_CHANGES], job["queries"], strict=False)
    both = [seconds(system.add, turn) + seconds(system.search, query) for turn, query in pairs]
    offsets = range(0, memory.count(), memory.count() // _CHANGES + 1)
    deletes = [seconds(memory.delete, id) for id in [memory.list(limit=1, offset=n)[0].id for n in offsets]]
    return {"add_then_search_ms": 1000 * median(both), "delete_ms": 1000 * median(deletes)}


def measure_scopes(system: systems.Casenote, job: dict[str, Any]) -> dict[str, float]:
    """Visit every scope, so that an unbounded cache would show, and then search one."""
    for scope in system.memory.scopes():
        system.memory.scoped(scope).search(job["queries"][0])
    return {**medians_ms({"search_ms": system.search}, job["queries"]), "peak_mb": peak_megabytes()}


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would count the parent's peak too.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _without_embedding(system: systems.Casenote, queries: list[str], others: list[str]) -> Callable[[str], object]:
    from casenote.search.searching import search
    from casenote.store.filters import Filters

    context = system.context
    instead = dict(zip(queries, cycle(others)))
    encodings = {query: context.encode([other])[0] for query, other in instead.items()}
    return lambda query: search(context, instead[query], systems.K, Filters(), encoding=encodings[query])


def main(job_file: str, measurement: str, name: str, location: str) -> object:
    job = json.loads(Path(job_file).read_bytes())
    if own := {"scopes": measure_scopes, "filters": measure_filters, "changes": measure_changes}.get(measurement):
        return own(systems.Casenote(Path(location)), job)
    model = floor.BareModel(*job["model"])
    peers: dict[str, Callable[[Path, Any], systems.System]] = {"mem0": systems.Mem0, "chromadb": systems.Chroma}
    system: systems.System = peers[name](Path(location), model) if name in peers else systems.Casenote(Path(location))
    if measurement == "first":
        return {"results": len(system.search(job["queries"][0]))}
    return {"writes": measure_writes, "searches": measure_searches}[measurement](system, model, job)


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
