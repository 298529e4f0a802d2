"""The benchmark of the prompt hook."""

import click

from casenote.cli.common import json_option
from casenote.cli.output import report


@click.command()
@click.option("--notes", type=click.IntRange(min=2), default=1_000, show_default=True, help="In the project's scope.")
@click.option("--runs", type=click.IntRange(min=1), default=15, show_default=True, help="Of each process.")
@json_option
def hook(notes: int, runs: int, as_json: bool) -> None:
    """A coding agent's prompt hook, beside a process that only loads the embedder and embeds the prompt."""
    from casenote.bench.hook import measure_hook

    cost = measure_hook(notes, runs)
    in_cpu = "" if cost.cpu_ratio is None else f", and {cost.cpu_ratio:.2f} times its CPU time"
    summary = f"The hook takes {cost.hook_s:.2f} s: {cost.ratio:.2f} times the floor's {cost.floor_s:.2f} s{in_cpu}."
    report(cost, as_json, summary)
