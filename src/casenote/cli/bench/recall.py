"""Benchmarks of recall."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import click

from casenote.bench.recall import BEAM_KINDS, Corpus, measure_recall, read_beam, read_hotpotqa, read_locomo
from casenote.bench.relevance import measure_relevance, read_small_stores
from casenote.cli.common import chosen, json_option, store_options
from casenote.cli.output import progress_bar, report, table
from casenote.context import Context
from casenote.memory import Memory

_data = click.argument("data", type=click.Path(exists=True, path_type=Path))
_ablations = click.option("--ablations/--no-ablations", default=True, help="Also leave out each group of signals.")


@click.command()
@_data
@_ablations
@json_option
@store_options
def locomo(data: Path, ablations: bool, as_json: bool) -> None:
    """Recall@10 of evidence turns. DATA is locomo10.json or its folder."""
    columns = ("last five", "first five", "all", "multi-hop", "temporal", "open-domain", "single-hop")
    _run(read_locomo(data), 10, columns, ablations, as_json)


@click.command()
@_data
@_ablations
@json_option
@store_options
def hotpotqa(data: Path, ablations: bool, as_json: bool) -> None:
    """Recall@5 of supporting paragraphs. DATA holds corpus.json and questions.json."""
    _run(read_hotpotqa(data), 5, ("all", "first half", "second half"), ablations, as_json)


@click.command()
@_data
@_ablations
@json_option
@store_options
def beam(data: Path, ablations: bool, as_json: bool) -> None:
    """Recall@10 in chats between a user and an assistant. DATA holds a numbered folder for each chat."""
    _run(read_beam(data), 10, ("chats 7-10", "chats 1-6", "all", *BEAM_KINDS.values()), ablations, as_json)


@click.command()
@json_option
@store_options
def relevance(as_json: bool) -> None:
    """Whether recall keeps the evidence, and is silent on what was never said, in small model-labelled stores."""
    with (
        Memory(chosen("db") or ":memory:", embedder=chosen("embedder")) as store,
        progress_bar("Measuring", "stores") as progress,
    ):
        result = measure_relevance(store, read_small_stores(), progress)
    heading = ["stores", "answerable", "first", "kept", "others", "never said", "silent", "calibration error"]
    report(result, as_json, table([heading, *([subset, *astuple(own)] for subset, own in result.items())]))


def _run(corpora: list[Corpus], k: int, columns: Sequence[str], ablations: bool, as_json: bool) -> None:
    # Only an explicit --db is used, in scopes that are deleted afterwards; never the user's own store.
    context = Context.open(chosen("db") or ":memory:", embedder=chosen("embedder"))
    with (
        Memory(context) as store,
        progress_bar("Measuring", "questions") as progress,
    ):
        result = measure_recall(store, context, corpora, k, ablations=ablations, progress=progress)
    columns = [column for column in columns if column in result.questions]
    rows = [[method, *(values[column] for column in columns)] for method, values in result.recall.items()]
    counts = ["questions", *(result.questions[column] for column in columns)]
    errors = ["calibration error", *(result.calibration_error[column] for column in columns)]
    report(result, as_json, table([[f"recall@{k}", *columns], *rows, errors, counts]))
