"""The benchmark in which a real model learns from outcomes."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import click

from casenote.bench import stream as protocol
from casenote.bench.recording import RecordedModel
from casenote.cli.common import chosen, json_option, store_options
from casenote.cli.output import progress_bar, report, table
from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
from casenote.errors import InputError
from casenote.llm import resolve_model

_FILE = click.Path(dir_okay=False, path_type=Path)
_ARM_HELP = "May be repeated. In `lessons`, casenote also has the model write them.  [default: the others]"


@click.command("stream")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--intents", default="report", show_default=True, help="report, tune, all, or names with commas between.")
@click.option("--each", default=10, show_default=True, type=click.IntRange(1), help="Requests of each intent.")
@click.option("--seed", default=0, show_default=True, help="Draws and shuffles the requests.")
@click.option("--arm", "arms", multiple=True, type=click.Choice(protocol.ARMS), help=_ARM_HELP)
@click.option("--threshold", default=protocol.THRESHOLD, show_default=True, help="The baseline's least cosine.")
@click.option("--replies", type=_FILE, default="stream.replies.jsonl", show_default=True, help="Kept, to resume from.")
@click.option("--plot", type=_FILE, default="stream.svg", show_default=True, help="Gets the learning curves.")
@json_option
@store_options
def stream(
    data: Path,
    intents: str,
    each: int,
    seed: int,
    arms: tuple[str, ...],
    threshold: float,
    replies: Path,
    plot: Path,
    as_json: bool,
) -> None:
    """A model routes Banking77's requests: with no memory, with the nearest success, and with casenote."""
    requests = protocol.read_requests(data)
    named = protocol.INTENTS | {"all": sorted({intent for _, intent in requests})}
    names = named.get(intents, list(dict.fromkeys(filter(None, map(str.strip, intents.split(","))))))
    if len(names) < 2:
        raise InputError("--intents must be report, tune, all, or at least two names with commas between")
    if not plot.parent.is_dir():
        raise InputError(f"the folder of --plot, {plot.parent}, does not exist")
    drawn = protocol.draw_stream(requests, names, each, seed)
    model = RecordedModel(resolve_model(chosen("model")), replies, ignoring=protocol.CASE_ID)
    route, embedder = protocol.model_router(model, names), load_embedder(chosen("embedder") or DEFAULT_EMBEDDER)
    wanted, done = [arm for arm in protocol.ARMS if arm in (arms or protocol.USUAL_ARMS)], count(1)
    with progress_bar("Routing", "requests") as progress:
        results = [
            protocol.run_arm(
                arm, drawn, route, embedder, threshold, model, lambda: progress(next(done), len(wanted) * len(drawn))
            )
            for arm in wanted
        ]
    gains = protocol.gains(results)
    plot.write_text(protocol.curves(results, model.name), encoding="utf-8")
    summary = {"model": model.name, "intents": names, "arms": results, "gains": gains, "plot": str(plot)}
    report(summary, as_json, [*_lines(results, gains), f"Plot: {plot}"])


def _lines(arms: Sequence[protocol.Arm], gains: Sequence[protocol.Gain]) -> Iterator[str]:
    rows = [(arm.name, arm.accuracy, f"{sum(arm.right)} of {len(arm.right)}", sum(arm.shown)) for arm in arms]
    yield from table([("Arm", "Accuracy", "Right", "Prompts with memory"), *rows])
    for one in gains:
        yield f"{one.arm} - {one.over}: {one.gain:+.3f} (paired 95% interval {one.low:+.3f} to {one.high:+.3f})"
