"""`casenote bench load`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from casenote.cli.common import json_option
from casenote.cli.output import report, say, table

if TYPE_CHECKING:
    from casenote.bench.load import Phase


@click.command()
@click.option("--postgres", metavar="URL", help="Also on this throwaway server, in a schema that is then dropped.")
@click.option("--clients", type=click.IntRange(1, 500), default=40, show_default=True)
@click.option("--seconds", type=click.IntRange(1, 3_600), default=40, show_default=True, help="For each phase.")
@click.option(
    "--long-note", type=click.IntRange(1, 1_000_000), default=1_000_000, help="Characters in the hostile long note."
)
@json_option
def load(postgres: str | None, clients: int, seconds: int, long_note: int, as_json: bool) -> int:
    """Time ordinary clients of a server, alone and beside a hostile one. Fails if they see an error."""
    from casenote.bench.faults.run import POSTGRES, SQLITE, throwaway_store
    from casenote.bench.load import measure_load

    results = {}
    for database in (SQLITE, POSTGRES) if postgres else (SQLITE,):
        say(f"Loading a server on {database}", err=True)
        with throwaway_store(database, postgres) as location:
            calm, hostile = measure_load(location, clients, seconds, long_note)
        results[database] = {"alone": calm, "beside hostile": hostile}
    report(results, as_json, (line for pair in results.items() for line in _lines(*pair)))
    return int(any(phase.errors for phases in results.values() for phase in phases.values()))


def _lines(database: str, phases: "dict[str, Phase]") -> Iterator[str]:
    rows = [
        [name, round(phase.seconds), phase.requests, sum(phase.errors.values()), phase.p50_ms, phase.p99_ms]
        for name, phase in phases.items()
    ]
    yield from table([[database, "seconds", "requests", "errors", "p50 ms", "p99 ms"], *rows])
    calm, hostile = phases.values()
    yield f"p99 is {hostile.p99_ms / max(calm.p99_ms, 1e-9):.1f} times as long beside the hostile client, which took:"
    yield from (f"  {seconds:6.2f} s to {name}" for name, seconds in hostile.hostile_s.items())
    yield from (f"{error} ({count:,} times)" for phase in phases.values() for error, count in phase.errors.items())
    yield ""
