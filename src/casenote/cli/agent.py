"""The options of `ask` and `run`, and the agent that they describe."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

import click

from casenote.agent.limits import Limits
from casenote.cli.common import Command, chosen, json_option, open_memory, store_options
from casenote.errors import InputError
from casenote.records.runs import Step

if TYPE_CHECKING:
    from casenote.agent.learning import Learner

FILE = click.Path(dir_okay=False, path_type=Path)
_LIMITS = [field.name for field in fields(Limits)]


def agent_options(command: Command) -> Command:
    options = [
        click.option("--planner", help="The planner's model.  [env: META_MODEL; default: --model]"),
        click.option("--executor", help="The executor's model.  [env: EXEC_MODEL; default: --model]"),
        click.option("--mcp", type=FILE, help="A file of mcpServers JSON, whose tools join the built-in ones."),
        click.option("--tools", metavar="NAME,...", help="Offer only these tools."),
        click.option("--workspace", help="The folder that tools may read and write.  [default: a temporary one]"),
        click.option("--max", "maxima", multiple=True, metavar="NAME=N", help=f"A limit: {', '.join(_LIMITS)}."),
        json_option,
        store_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def open_agent(
    on_step: Callable[[Step], object] | None,
    planner: str | None,
    executor: str | None,
    mcp: Path | None,
    tools: str | None,
    workspace: str | None,
    maxima: Sequence[str],
) -> "Learner":
    from casenote.agent.learning import Learner

    limits = _limits(maxima)
    return Learner(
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
