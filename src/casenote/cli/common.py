"""Options that commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from casenote.memory import Memory
from casenote.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])

_STORE_OPTIONS = {
    "db": "A SQLite file or a postgresql:// URL.  [env: CASENOTE_DB]",
    "scope": "Whose memory to use.  [env: CASENOTE_SCOPE]",
    "model": "The LLM to use; without one, none is called.  [env: CASENOTE_MODEL]",
    "embedder": "An embedding model's name or folder.  [env: CASENOTE_EMBEDDER]",
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def store_options(command: Command) -> Command:
    """Accept the store's options, before or after the command's name. Read them with `chosen`."""

    def remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
        if value is not None:
            context.meta[f"casenote.{option.name}"] = value

    for name, description in reversed(_STORE_OPTIONS.items()):
        command = click.option(f"--{name}", help=description, expose_value=False, callback=remember)(command)
    return command


def chosen(option: str) -> str | None:
    value: str | None = click.get_current_context().meta.get(f"casenote.{option}")
    return value


def settings() -> Settings:
    """Read once for the command."""
    meta = click.get_current_context().meta
    if "casenote.settings" not in meta:
        meta["casenote.settings"] = Settings.read()
    read: Settings = meta["casenote.settings"]
    return read


def open_memory() -> Memory:
    """The memory that the options name. It is closed when the command ends."""
    memory = Memory(chosen("db"), scope=chosen("scope"), llm=chosen("model"), embedder=chosen("embedder"))
    return click.get_current_context().with_resource(memory)
