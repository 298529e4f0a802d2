"""`casenote bench faults`."""

from pathlib import Path
from typing import Any

import click

from casenote.cli.common import json_option
from casenote.cli.output import print_json, say

_FAULTS = ("kills", "upgrade", "servers", "restart", "disk", "read-only", "truncated", "foreign")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_FAULTS))
@click.option("--postgres", metavar="URL", help="A throwaway server. Each fault gets a schema, dropped afterwards.")
@click.option("--restart", metavar="COMMAND", help="A command that restarts that server.")
@click.option(
    "--small-disk",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder on a throwaway file system of at most 1 GB, which will be filled.",
)
@click.option(
    "--kills", type=click.IntRange(1, 10_000), default=200, show_default=True, help="A quarter as many hit upgrades."
)
@click.option("--seconds", type=click.IntRange(1, 3_600), default=300, show_default=True, help="For the servers.")
@json_option
def faults(names: tuple[str, ...], as_json: bool, **setup: Any) -> int:
    """Break throwaway stores in every way, or in those named, and check that no acknowledged write is lost."""
    from casenote.bench.faults.run import Setup, run_faults

    results = []
    for result in run_faults(names or _FAULTS, Setup(**setup)):
        results.append(result)
        outcome = result.outcome
        writes = f"; {outcome.acknowledged:,} writes acknowledged" if outcome.acknowledged else ""
        say(f"{result.status:8}{result.fault:11}{result.database:12}{outcome.detail}{writes}", err=as_json)
        for line in (*outcome.problems, *outcome.messages):
            say(f"        {line}", err=as_json)
    if as_json:
        print_json(results)
    return int(any(result.status == "failed" for result in results))
