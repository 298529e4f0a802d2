"""The command that asks the agent one question, or holds a conversation."""

import asyncio
import sys
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casenote.cli.agent import FILE, agent_options, open_agent
from casenote.cli.common import open_memory
from casenote.cli.output import print_json, report, say
from casenote.cli.trace import step_lines, usage_line
from casenote.errors import CasenoteError, InputError, ModelError
from casenote.records.notes import Note
from casenote.records.plain import to_plain
from casenote.records.runs import Run, Step

if TYPE_CHECKING:
    from casenote.agent.agent import Agent

_CHAT_HELP = "Ask a question. /good or /bad [LESSON] rates the last answer, /keep saves its facts, /quit leaves."


@click.command()
@click.argument("question", required=False)
@click.option("--file", "files", multiple=True, type=FILE, help="A file that tools may read; repeat for more.")
@click.option("--keep", is_flag=True, help="Store the facts that tools found as notes.")
@click.option("--rate", type=(str, float), metavar="RUN_ID REWARD", help="Instead rate a run from 0 to 1, as a case.")
@agent_options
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
        rated = open_memory().rate(*rate)
        report(rated, as_json, _rating_line(rated))
        return 0
    agent = open_agent(_show_step, **options)
    if question is None:
        runs = _converse(agent, files, keep, as_json)
        return int(not sys.stdin.isatty() and any(map(_has_failed, runs)))
    result = agent.ask(question, files=files)
    _print_run(agent, result, keep, as_json)
    if _has_failed(result):
        raise ModelError(f"run {result.id} {result.status}: {result.error}")
    say(f"Rate it from 0 to 1 with: casenote ask --rate {result.id} 1", err=True)
    return 0


def _has_failed(run: Run) -> bool:
    return run.status == "failed" or not run.answer


def _show_step(step: Step) -> None:
    if step.kind != "answer":
        for line in step_lines(step, whole=False):
            say(line, err=True)


def _print_run(agent: "Agent", result: Run, keep: bool, as_json: bool) -> None:
    if result.answer and not as_json:
        for line in result.answer.splitlines():
            say(line)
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


def _converse(agent: "Agent", files: Sequence[Path], keep: bool, as_json: bool) -> list[Run]:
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
    return earlier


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
