"""The benchmark of statements."""

import click

from casenote.bench.statements import measure_statements
from casenote.cli.common import chosen, json_option, store_options
from casenote.cli.output import progress_bar, report, table
from casenote.memory import Memory


@click.command()
@json_option
@store_options
def statements(as_json: bool) -> None:
    """Changed facts, idle remarks and standing instructions, on model-labelled chats."""
    # Only an explicit --db is used, in scopes that are deleted afterwards; never the user's own store.
    with (
        Memory(chosen("db") or ":memory:", embedder=chosen("embedder")) as store,
        progress_bar("Measuring", "items") as progress,
    ):
        result = measure_statements(store, progress)
    splits = list(next(iter(result.shares.values())))
    rows = [
        [measure, *(f"{shares[split]:.1%} of {result.items[measure][split]}" for split in splits)]
        for measure, shares in result.shares.items()
    ]
    report(result, as_json, table([["", *splits], *rows]))
