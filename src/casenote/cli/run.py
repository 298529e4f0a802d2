"""The command that has the agent learn from a file of tasks."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casenote.agent.tasks import read_tasks
from casenote.cases.blame import MAX_RERUNS
from casenote.cli.agent import FILE, agent_options, open_agent
from casenote.cli.common import settings
from casenote.cli.output import progress_bar, report, table
from casenote.errors import InputError, ModelError
from casenote.llm import Model, require_model, resolve_model

if TYPE_CHECKING:
    from casenote.agent.comparison import Difference, Score


@click.command()
@click.argument("tasks", type=FILE)
@click.option("-o", "--output", type=FILE, help="The results, to write or resume.  [default: TASKS.results.jsonl]")
@click.option("--judge", type=click.Choice(["exact", "f1", "llm"]), help="What gives the reward.  [default: exact]")
@click.option("--judge-model", help="The LLM judge.  [env: JUDGE_MODEL; default: the planner's model]")
@click.option("--limit", type=click.IntRange(1), help="Take only the first that many tasks.")
@click.option("--passes", type=click.IntRange(1, 1000), default=1, help="How many times to go through the tasks.")
@click.option("--concurrency", type=click.IntRange(1, 64), default=1, help="How many tasks to work on at once.")
@click.option("--frozen", is_flag=True, help="Use memory, but teach it nothing.")
@click.option("--compare", is_flag=True, help="Try each task with no cases, by similarity and by trained retriever.")
@click.option("--own-cases", is_flag=True, help="Let a task see cases made from its own earlier tries.")
@click.option("-k", "--k", type=int, help="How many cases to recall.  [env: MEMORY_TOP_K; default: 4]")
@click.option("--explore", default=0.0, help="The chance that each memory is withheld, to measure its impact.")
@click.option("--train-every", type=click.IntRange(0), default=50, help="Judged tasks between trainings; 0 for none.")
@click.option(
    "--blame",
    metavar="RERUNS",
    type=click.IntRange(2, MAX_RERUNS),
    help="Run each task that went wrong this many more times, to find which memory caused that. 40 is good.",
)
@agent_options
def run(tasks: Path, output: Path | None, limit: int | None, as_json: bool, **options: Any) -> None:
    """Answer and judge each task of a file, learning from one to the next."""
    from casenote.agent import comparison
    from casenote.agent.learning import LearningRun, Options, failure
    from casenote.agent.results import is_settled

    if options["compare"] and options["explore"]:
        raise InputError("--explore would blur what --compare measures; give only one of them")
    if options["blame"] and options["frozen"]:
        raise InputError("--blame needs the recalls that --frozen does not log; give only one of them")
    chosen_tasks = read_tasks(tasks)[:limit]
    output = output or Path(f"{tasks.stem}.results.jsonl")
    own = {field.name: options.pop(field.name) for field in fields(Options)}
    judge_model = options.pop("judge_model")
    agent = open_agent(None, **options)
    own["judge"] = _judge(own["judge"], judge_model)
    learning = LearningRun(agent, chosen_tasks, output, Options(**own))
    with progress_bar("Answering", "tasks") as progress:
        asyncio.run(learning.run(progress))
    rows, plot = learning.rows, None
    scores, differences = comparison.scores(rows), comparison.differences(rows)
    if differences:
        plot = output.with_name(f"{output.name.removesuffix('.jsonl')}.svg")
        plot.write_text(comparison.curve(rows), encoding="utf-8")
    summary = {"results": str(output), "plot": plot and str(plot), "scores": scores, "differences": differences}
    lines = [*_summary_lines(scores, differences), *_blame_lines(rows), f"Results: {output}"]
    report(summary, as_json, lines + [f"Plot: {plot}"] * bool(plot))
    if failed := [row for row in rows if not is_settled(row)]:
        raise ModelError(f"the same command retries what was left unjudged. The last failure: {failure(failed[-1])}")


def _judge(method: str | None, model: str | None) -> str | Model:
    if model and method not in (None, "llm"):
        raise InputError(f"--judge {method} uses no model; leave out --judge-model")
    if method != "llm" and not model:
        return method or "exact"
    name = settings().judge_model if model is None else model
    return require_model(resolve_model(name, settings())) if name else "llm"


def _blame_lines(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    for row in rows:
        if blame := row.get("blame"):
            causes = [f"{one['kind']} {one['id']}" for one in blame.get("memories", ()) if one["verdict"] == "harms"]
            found = f"was caused by {', '.join(causes)}" if causes else "was not traced to a memory"
            yield f"The failure of task {row['task_id']} {found}" + f": {blame.get('error')}" * ("error" in blame)


def _summary_lines(scores: Sequence["Score"], differences: Sequence["Difference"]) -> Iterator[str]:
    rows = [
        (s.arm, s.pass_number, s.tasks, s.judged, *("" if mean is None else mean for mean in (s.reward, s.exact, s.f1)))
        for s in scores
    ]
    compared = len({score.arm for score in scores}) > 1
    header = ("Arm", "Pass", "Tasks", "Judged", "Reward", "Exact", "F1")
    yield from table([row if compared else row[1:] for row in (header, *rows)])
    for one in differences:
        yield (
            f"{one.arm} - {one.baseline}: {one.difference:+.3f} (95% interval {one.low:+.3f} to {one.high:+.3f}); "
            f"they were shown different memories on {one.differing} of {one.tasks} tasks"
        )
