"""`casenote bench import` and `casenote bench images`."""

import click

from casenote.cli.common import json_option
from casenote.cli.output import progress_bar, report, table


@click.command("import")
@click.option(
    "--megabytes", "sizes", type=click.IntRange(1, 1_900), multiple=True, default=(50, 500), show_default=True
)
@json_option
def import_size(sizes: tuple[int, ...], as_json: bool) -> None:
    """Import generated ChatGPT exports with a stand-in embedder, interrupted halfway and then resumed."""
    from casenote.bench.importing import measure

    runs = list(measure(sizes))
    rows = [
        (run.megabytes, run.notes, run.stored_at_interrupt, run.stored_by_second_run, round(run.seconds))
        + (run.seconds / run.megabytes, run.peak_megabytes)
        for run in runs
    ]
    heading = ("MB", "notes", "at Ctrl-C", "added after", "CPU s", "s per MB", "peak MB")
    report(runs, as_json, table([heading, *rows]))


@click.command()
@click.option("--count", type=click.IntRange(1, 108), default=100, show_default=True)
@json_option
def images(count: int, as_json: bool) -> None:
    """Add generated screenshots with no caption, and count those that come first for a question about their text."""
    from casenote.bench.screenshots import measure

    with progress_bar("Reading", "images") as progress:
        run = measure(count, progress=progress)
    rows = [
        *((kind, run.first[kind], total) for kind, total in run.total.items()),
        ("all", sum(run.first.values()), count),
    ]
    report(run, as_json, [*table([("kind", "first", "of"), *rows]), f"{run.seconds_per_image} s of CPU an image"])
