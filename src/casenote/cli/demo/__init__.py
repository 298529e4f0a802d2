"""The command that shows casenote at work on a small sample."""

import sys

import click

from casenote.cli.common import chosen, json_option
from casenote.cli.demo.sample import open_sample
from casenote.cli.demo.tour import take_tour, tour_lines
from casenote.cli.output import progress_bar, report, say
from casenote.cli.serving import port_option, require_server_extra
from casenote.errors import InputError


@click.command()
@click.option("--serve", is_flag=True, help="Open the inspector on the sample, with simulated outcomes.")
@port_option
@json_option
def demo(serve: bool, port: int, as_json: bool) -> None:
    """Show messages, recall, feedback and search on a sample. Your own store is not touched."""
    if serve and as_json:
        raise InputError("give only one of --serve and --json")
    if serve:
        _serve(port)
        return
    with open_sample("demo", chosen("embedder")) as memory:
        tour = take_tour(memory)
    report(tour, as_json, tour_lines(tour))


def _serve(port: int) -> None:
    require_server_extra("casenote demo --serve")
    from casenote.cli.demo.simulation import OUTCOMES, simulate
    from casenote.server import running

    def ready(url: str) -> None:
        say(f"The inspector is at {url}  (Ctrl-C stops, and discards the sample)")
        say(f"Its notes are made up, and its runs and {OUTCOMES} outcomes are simulated.")
        if sys.stdout.isatty():
            click.launch(url)

    with open_sample("demo, simulated outcomes", chosen("embedder")) as memory:
        with progress_bar("Simulating", "outcomes") as progress:
            simulate(memory, progress)
        running.serve(memory, "127.0.0.1", port, ready)
