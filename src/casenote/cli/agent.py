"""Commands that run the agent."""

import asyncio
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casenote.agent.limits import Limits
from casenote.agent.runs import rate_run
from casenote.cli.common import Command, chosen, json_option, open_memory, store_options
from casenote.cli.output import print_json, progress_bar, report, say, table
from casenote.cli.trace import step_lines, usage_line
from casenote.errors import CasenoteError, InputError, ModelError
from casenote.formats.tasks import read_tasks
from casenote.llm import Model, require_model, resolve_model
from casenote.records.notes import Note
from casenote.records.plain import to_plain
from casenote.records.runs import Run, Step
from casenote.settings import setting

if TYPE_CHECKING:
    from casenote.agent.agent import Agent
    from casenote.agent.comparison import Difference, Score

_FILE = click.Path(dir_okay=False, path_type=Path)
_LIMITS = [field.name for field in fields(Limits)]
_CHAT_HELP = "Ask a question. /good or /bad [LESSON] rates the last answer, /keep saves its facts, /quit leaves."


def _agent_options(command: Command) -> Command:
    options = [
        click.option("--planner", help="The planner's model.  [env: META_MODEL; default: --model]"),
        click.option("--executor", help="The executor's model.  [env: EXEC_MODEL; default: --model]"),
        click.option("--mcp", type=_FILE, help="A file of mcpServers JSON, whose tools join the built-in ones."),
        click.option("--tools", metavar="NAME,...", help="Offer only these tools."),
        click.option("--workspace", help="The folder that tools may read and write.  [default: a temporary one]"),
        click.option("--max", "maxima", multiple=True, metavar="NAME=N", help=f"A limit: {', '.join(_LIMITS)}."),
        json_option,
        store_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("question", required=False)
@click.option("--file", "files", multiple=True, type=_FILE, help="A file that tools may read; repeat for more.")
@click.option("--keep", is_flag=True, help="Store the facts that tools found as notes.")
@click.option("--rate", type=(str, float), metavar="RUN_ID REWARD", help="Instead rate a run from 0 to 1, as a case.")
@_agent_options
def ask(
    question: str | None,
    files: tuple[Path, ...],
    keep: bool,
    rate: tuple[str, float] | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Answer a question with memory and tools. With no question, hold a conversation."""
    if rate:
        if question is not None:
            raise InputError("give either a question or --rate")
        rated = rate_run(open_memory()._context, *rate)
        report(rated, as_json, _rating_line(rated))
        return 0
    agent = _agent(_show_step, **options)
    if question is None:
        _converse(agent, files, keep, as_json)
        return 0
    result = agent.ask(question, files=files)
    _print_run(agent, result, keep, as_json)
    if result.status == "failed" or not result.answer:
        raise ModelError(f"run {result.id} {result.status}: {result.error}")
    say(f"Rate it from 0 to 1 with: casenote ask --rate {result.id} 1", err=True)
    return 0


@click.command()
@click.argument("tasks", type=_FILE)
@click.option("-o", "--output", type=_FILE, help="The results, to write or resume.  [default: TASKS.results.jsonl]")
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
@_agent_options
def run(tasks: Path, output: Path | None, limit: int | None, as_json: bool, **options: Any) -> None:
    """Answer and judge each task of a file, learning from one to the next."""
    from casenote.agent import comparison
    from casenote.agent.learning import LearningRun, Options, failure
    from casenote.agent.results import is_settled

    if options["compare"] and options["explore"]:
        raise InputError("--explore would blur what --compare measures; give only one of them")
    chosen_tasks = read_tasks(tasks)[:limit]
    output = output or Path(f"{tasks.stem}.results.jsonl")
    own = {field.name: options.pop(field.name) for field in fields(Options)}
    judge_model = options.pop("judge_model")
    agent = _agent(None, **options)
    own["judge"] = _judge(own["judge"], judge_model, agent._planner)
    learning = LearningRun(agent, chosen_tasks, output, Options(**own))
    with progress_bar("Answering", "tasks") as progress:
        asyncio.run(learning.run(progress))
    rows, plot = learning.rows, None
    scores, differences = comparison.scores(rows), comparison.differences(rows)
    if differences:
        plot = output.with_name(f"{output.name.removesuffix('.jsonl')}.svg")
        plot.write_text(comparison.curve(rows), encoding="utf-8")
    summary = {"results": str(output), "plot": plot and str(plot), "scores": scores, "differences": differences}
    report(
        summary, as_json, [*_summary_lines(scores, differences), f"Results: {output}", *[f"Plot: {plot}"] * bool(plot)]
    )
    if failed := [row for row in rows if not is_settled(row)]:
        raise ModelError(f"the same command retries what was left unjudged. The last failure: {failure(failed[-1])}")


def _agent(
    on_step: Callable[[Step], object] | None,
    planner: str | None,
    executor: str | None,
    mcp: Path | None,
    tools: str | None,
    workspace: str | None,
    maxima: Sequence[str],
) -> "Agent":
    from casenote.agent.agent import Agent

    limits = _limits(maxima)
    return Agent(
        open_memory(),
        model=chosen("model"),
        planner=planner,
        executor=executor,
        mcp_servers=mcp,
        only=None if tools is None else tools.replace(",", " ").split(),
        workspace=workspace,
        limits=limits,
        on_step=on_step,
    )


def _limits(maxima: Sequence[str]) -> Limits:
    values = {}
    for given in (part for text in maxima for part in text.split(",")):
        name, _, number = given.strip().replace("-", "_").partition("=")
        if name not in _LIMITS or not number.isdecimal():
            raise InputError(f"--max takes NAME=N with a whole number, not {given!r}; NAME is {', '.join(_LIMITS)}")
        values[name] = int(number)
    return Limits(**values)


def _judge(method: str | None, model: str | None, planner: Model) -> str | Model:
    if model and method not in (None, "llm"):
        raise InputError(f"--judge {method} uses no model; leave out --judge-model")
    if method != "llm" and not model:
        return method or "exact"
    name = setting("JUDGE_MODEL", model)
    return require_model(resolve_model(name)) if name else planner


def _show_step(step: Step) -> None:
    if step.kind != "answer":
        for line in step_lines(step, whole=False):
            say(line, err=True)


def _print_run(agent: "Agent", result: Run, keep: bool, as_json: bool) -> None:
    if result.answer and not as_json:
        say(result.answer)
    kept: list[Note] = []
    try:
        if keep and result.status != "failed":
            kept = _keep(agent, result)
    finally:
        if as_json:
            print_json(to_plain(result) | ({"kept": kept} if keep else {}))
    say(usage_line(result), err=True)


def _keep(agent: "Agent", result: Run) -> list[Note]:
    notes = agent.keep(result.id)
    for line in [f"Kept {note.id}: {note.text} ({note.source})" for note in notes] or ["No facts to keep."]:
        say(line, err=True)
    return notes


def _converse(agent: "Agent", files: Sequence[Path], keep: bool, as_json: bool) -> None:
    earlier: list[Run] = []
    resources = AsyncExitStack()
    # One loop for all questions keeps the MCP servers up, and input stays on the thread that gets Ctrl-C.
    with asyncio.Runner() as loop:
        loop.run(resources.enter_async_context(agent))
        try:
            for line in _typed_lines():
                try:
                    if line.startswith("/"):
                        _obey(agent, line, earlier)
                    else:
                        earlier.append(loop.run(agent.ask_async(line, files=files, after=earlier)))
                        _print_run(agent, earlier[-1], keep, as_json)
                except CasenoteError as error:
                    say(f"casenote: {error}", err=True)
        finally:
            loop.run(resources.aclose())


def _typed_lines() -> Iterator[str]:
    at_terminal = sys.stdin.isatty()
    if at_terminal:
        say(_CHAT_HELP, err=True)
    while True:
        click.echo("> " * at_terminal, nl=False, err=True)
        if not (line := sys.stdin.readline()) or line.strip().lower() in ("/quit", "/exit", "quit", "exit"):
            return
        if line.strip():
            yield line.strip()


def _obey(agent: "Agent", line: str, earlier: Sequence[Run]) -> None:
    command, _, lesson = line.partition(" ")
    if command not in ("/good", "/bad", "/keep") or not earlier:
        say(_CHAT_HELP, err=True)
    elif command == "/keep":
        _keep(agent, earlier[-1])
    else:
        say(_rating_line(agent.rate(earlier[-1].id, float(command == "/good"), lesson)), err=True)


def _rating_line(rated: Run) -> str:
    return f"Rated {rated.reward:g}. " + (f"It is case {rated.case}." if rated.case else "It has no plan to keep.")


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
