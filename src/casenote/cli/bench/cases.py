"""Benchmarks of learning from outcomes."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import click

from casenote.agent.chart import line_chart
from casenote.bench.case_speed import measure_recall_speed
from casenote.bench.following import FOLLOW_WITHIN, OUTCOMES, measure_following
from casenote.bench.impact import EFFECT, Detection, measure_curves, measure_detection, measure_retriever
from casenote.bench.simulation import CachedEmbedder
from casenote.cli.common import chosen, json_option, store_options
from casenote.cli.output import progress_bar, report, table
from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
from casenote.errors import InputError
from casenote.records.training import TrainReport

_seeds_option = click.option("--seeds", default=5, show_default=True, type=click.IntRange(min=2))
_outcomes_option = click.option(
    "--outcomes", default=300, show_default=True, type=click.IntRange(min=2), help="For each kind of task."
)
_explore_option = click.option("--explore", default=0.3, show_default=True, type=click.FloatRange(0, 1))


@click.command("impact")
@_seeds_option
@_outcomes_option
@_explore_option
@click.option("--effect", default=EFFECT, show_default=True, type=click.FloatRange(0, EFFECT), help="0 plants none.")
@json_option
@store_options
def impact(seeds: int, outcomes: int, explore: float, effect: float, as_json: bool) -> None:
    """Simulation: are planted effects found, and neutral cases left alone?"""
    with progress_bar("Simulating", "runs") as progress:
        result = measure_detection(_embedder(), range(seeds), outcomes, explore, effect, progress)
    report(result, as_json, _detection_lines(result))


@click.command("curve")
@_seeds_option
@_outcomes_option
@_explore_option
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Write the curves to this SVG file.")
@json_option
@store_options
def curve(seeds: int, outcomes: int, explore: float, plot: Path | None, as_json: bool) -> None:
    """Simulation: the reward over time with no memory, similarity and the trained retriever."""
    with progress_bar("Simulating", "runs") as progress:
        lines = measure_curves(_embedder(), range(seeds), outcomes, explore, progress)
    rows = zip(lines[0].x, *(line.y for line in lines), strict=True)
    title = f"Simulation: mean of {seeds} seeds"
    report(lines, as_json, [title, *table([("Outcomes", *(line.name for line in lines)), *rows])])
    if plot:
        chart = line_chart(lines, title=f"{title}, ±1.96 standard errors", x_label="Outcomes", y_label="Success rate")
        plot.write_text(chart, encoding="utf-8")


@click.command("plans")
@_seeds_option
@json_option
@store_options
def plans(seeds: int, as_json: bool) -> None:
    """Simulation: how fast does an agent that follows its memory find the best plan?"""
    with progress_bar("Simulating", "runs") as progress:
        result = measure_following(_embedder(), range(seeds), progress)
    rows = [
        (f"Success over outcomes {OUTCOMES // 2 + 1} to {OUTCOMES}; the best plan has 0.90", result.success),
        ("Plans listed, and plans really tried", f"{result.plans:.1f} and {result.tried:.1f}"),
        ("Recalls with one plan to imitate and to avoid", f"{result.contradictions} of {seeds * OUTCOMES}"),
        (f"A new best plan is advised within {FOLLOW_WITHIN} outcomes", f"{result.followed_change} of {seeds}"),
        ("Retrievers promoted", f"{result.promoted} of {seeds}"),
        ("The same, where no plan is better", f"{result.promoted_without_signal} of {seeds}"),
    ]
    report(result, as_json, [f"Simulation, {seeds} seeds", *table(rows)])


@click.command("retriever")
@click.argument("data", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_seeds_option
@json_option
@store_options
def retriever(data: Path, seeds: int, as_json: bool) -> None:
    """The retriever's scores, split by query, on Memento's training_data.jsonl."""
    reports = measure_retriever(data, _embedder(), range(seeds))
    if reports[0].auc is None:
        raise InputError(f"{data} has too few training rows, or only one kind of outcome")
    report(reports, as_json, _retriever_lines(reports))


@click.command("case-speed")
@click.option("--cases", default=100_000, show_default=True, type=click.IntRange(min=0))
@json_option
@store_options
def case_speed(cases: int, as_json: bool) -> None:
    """Time recall with a trained retriever over a large bank, beside the embedder alone."""
    with progress_bar("Filling", "cases") as progress:
        result = measure_recall_speed(load_embedder(chosen("embedder") or DEFAULT_EMBEDDER), cases, progress)
    ratio = result.recall_ms / result.floor_ms
    report(
        result,
        as_json,
        f"Median recall {result.recall_ms:.2f} ms: {ratio:.1f} times the embedder's {result.floor_ms:.2f} ms.",
    )


def _embedder() -> CachedEmbedder:
    return CachedEmbedder(load_embedder(chosen("embedder") or DEFAULT_EMBEDDER))


def _detection_lines(result: Detection) -> Iterator[str]:
    rows = [
        ("Planted effects found", result.found, result.planted),
        ("Harmful cases no longer served", result.stopped, result.harmful),
        ("Neutral cases called helpful or harmful", result.misjudged, result.neutral),
        ("Overall intervals that cover zero", result.covered, 0 if result.planted else result.runs),
    ]
    yield f"Simulation, {result.runs} seeds"
    yield from table([(name, f"{count} of {total}", f"{count / total:.1%}") for name, count, total in rows if total])


def _retriever_lines(reports: list[TrainReport]) -> Iterator[str]:
    rows: list[tuple[object, ...]] = [("", "AUC", "AUC range", "Accuracy", "F1")]
    for name, prefix in (("Trained", ""), ("Similarity", "baseline_"), ("Query only", "query_")):
        auc, accuracy, f1 = ([getattr(one, prefix + score) for one in reports] for score in ("auc", "accuracy", "f1"))
        rows.append((name, mean(auc), f"{min(auc):.3f} to {max(auc):.3f}", mean(accuracy), mean(f1)))
    yield f"{reports[0].rows:,} rows from {reports[0].queries:,} queries, mean of {len(reports)} splits by query"
    yield from table(rows)
    yield f"Promoted in {sum(one.promoted for one in reports)} of {len(reports)}."
