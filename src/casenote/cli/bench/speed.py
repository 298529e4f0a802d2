"""The speed benchmark."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from casenote.cli.common import json_option
from casenote.cli.output import report, say, table

if TYPE_CHECKING:
    from casenote.bench.speed.run import Figures, SpeedReport

_LABELS = {
    "start_s": "process start to result, s",
    "search_ms": "search p50, ms",
    "floor_ms": "  the floor, ms",
    "without_embedding_ms": "  without embedding, ms",
    "adds_per_second": "single adds a second",
    "adds_floor_per_second": "  the floor, a second",
    "bulk_ms_per_note": "bulk add, ms a note",
    "bulk_floor_ms_per_note": "  the floor, ms a note",
    "add_then_search_ms": "add, then search, ms",
    "delete_ms": "delete, ms",
    "kb_per_note": "disk, KB a note",
    "agreement": "agreement with an exact scan",
    "peak_mb": "peak memory, MB",
}


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--peers", type=click.Path(exists=True, path_type=Path), help="A Python that has mem0ai and chromadb.")
@click.option("--size", "sizes", type=click.IntRange(min=100), multiple=True, help="Also measure this many notes.")
@click.option("--scopes", type=click.IntRange(min=0), default=0, help="Also measure this many small scopes.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Keep the stores here, for reuse.")
@json_option
def speed(
    data: Path, peers: Path | None, sizes: tuple[int, ...], scopes: int, keep: Path | None, as_json: bool
) -> None:
    """Speed and size, beside the bare embedding model. DATA is locomo10.json or its folder."""
    from casenote.bench.speed.run import measure_speed

    with TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        result = measure_speed(data, folder, peers=peers, sizes=sizes, scopes=scopes, tell=lambda s: say(s, err=True))
    report(result, as_json, _lines(result))


def _lines(result: "SpeedReport") -> Iterator[str]:
    yield f"A bare script loads the model and embeds a query in {result.floor_start_s:.2f} s."
    for title, columns in (("1,000 real turns", result.systems), ("notes", result.sizes), ("scopes", result.scopes)):
        if columns:
            yield ""
            yield from table([[title, *columns], *_rows(list(columns.values()))])
    yield ""
    yield from table([["ratio", ""], *([name, ratio] for name, ratio in result.ratios.items())])


def _rows(columns: "list[Figures]") -> Iterator[list[object]]:
    for name, label in _LABELS.items():
        if any(name in figures for figures in columns):
            yield [label, *(figures.get(name, "") for figures in columns)]
