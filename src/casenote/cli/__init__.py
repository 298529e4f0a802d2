"""The `casenote` command. Each group of commands is imported only when it is used."""

import importlib
import io
import logging
import os
import sys
from typing import NoReturn

import click

from casenote.cli.common import store_options
from casenote.cli.output import LogFormatter, printable
from casenote.errors import CasenoteError

_MODULES = {
    "demo": "demo",
    "add": "notes",
    "import": "files",
    "export": "files",
    "search": "notes",
    "profile": "profile",
    "list": "notes",
    "show": "show",
    "edit": "notes",
    "delete": "notes",
    "forget": "forget",
    "history": "notes",
    "undo": "notes",
    "enrich": "upkeep",
    "tidy": "upkeep",
    "recall": "cases",
    "feedback": "cases",
    "train": "cases",
    "impact": "cases",
    "blame": "cases",
    "lessons": "cases",
    "ask": "ask",
    "run": "run",
    "bench": "bench",
    "mcp": "serving",
    "connect": "coding",
    "hook": "coding",
    "serve": "serving",
    "token": "serving",
    "doctor": "upkeep",
    "backup": "upkeep",
    "reembed": "upkeep",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"casenote.cli.{_MODULES[cmd_name]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="casenote")
@store_options
def casenote() -> None:
    """Memory for LLM agents that learns what helped."""


def main() -> NoReturn:
    log = logging.StreamHandler()
    log.setFormatter(LogFormatter())
    logging.basicConfig(handlers=[log])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if _command_name(sys.argv[1:]) == "hook":
        from casenote.cli.coding import HookGuard

        HookGuard().run(casenote)
    try:
        # On Windows click would otherwise expand $VAR, ~ and * in a note's text.
        status = casenote.main(prog_name="casenote", standalone_mode=False, windows_expand_args=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except CasenoteError as error:
        _fail(str(error), 1)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", 130)
    except BrokenPipeError:
        # The reader has gone, as after `| head`. Keep Python from complaining at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    sys.exit(status if isinstance(status, int) else 0)


def _command_name(arguments: list[str]) -> str | None:
    """Found without click, which refuses bad usage before it knows the command."""
    valued = {name for option in casenote.params if not option.to_info_dict().get("is_flag") for name in option.opts}
    pairs = zip(["", *arguments], arguments, strict=False)
    return next((word for before, word in pairs if word in _MODULES and before not in valued), None)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"casenote: {printable(' '.join(message.split()))}", err=True)
    sys.exit(status)
