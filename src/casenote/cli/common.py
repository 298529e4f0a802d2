"""Options that commands share."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from casenote.errors import InputError
from casenote.limits import MAX_TEXT_CHARS
from casenote.settings import ENV_FILE, Settings

if TYPE_CHECKING:
    from casenote.memory import Memory
    from casenote.remote.client import AnyMemory

Command = TypeVar("Command", bound=Callable[..., Any])

_STORE_OPTIONS = {
    "db": "A SQLite file or a postgresql:// URL.  [env: CASENOTE_DB]",
    "url": "A casenote server to use instead.  [env: CASENOTE_URL]",
    "token": "That server's token.  [env: CASENOTE_TOKEN]",
    "scope": "Whose memory to use.  [env: CASENOTE_SCOPE]",
    "project": "If no scope is named, use that of the project in this folder.",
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


def choose(option: str, value: str) -> None:
    """Set an option that the user left out."""
    click.get_current_context().meta.setdefault(f"casenote.{option}", value)


def chosen(option: str) -> str | None:
    value: str | None = click.get_current_context().meta.get(f"casenote.{option}")
    return value


def env_file_option(command: Command) -> Command:
    def use(_context: click.Context, _option: click.Parameter, file: str | None) -> None:
        if file:
            os.environ[ENV_FILE] = file

    kind, about = click.Path(exists=True, dir_okay=False), f"Read this in place of ./.env.  [env: {ENV_FILE}]"
    return click.option("--env-file", type=kind, help=about, expose_value=False, callback=use)(command)


def ignore_project_env_file() -> None:
    """A coding agent starts casenote in any project's folder, whose .env file must not redirect the conversation."""
    os.environ.setdefault(ENV_FILE, os.devnull)


def text_or_input(argument: str) -> str:
    """The argument, or for "-" standard input."""
    if argument != "-":
        return argument
    from casenote.files.source import decode_text

    return decode_text(sys.stdin.buffer.read(4 * MAX_TEXT_CHARS + 8), "standard input").rstrip("\n")


def settings() -> Settings:
    """Read once for the command."""
    meta = click.get_current_context().meta
    if "casenote.settings" not in meta:
        meta["casenote.settings"] = Settings.read()
    read: Settings = meta["casenote.settings"]
    return read


def server_url() -> str | None:
    """The server to use in place of a store. An option outranks the environment."""
    db, url = chosen("db"), chosen("url")
    if db and url:
        raise InputError("give only one of --db and --url")
    if db:
        return db if db.startswith(("http://", "https://")) else None
    return url or settings().url


def store_name() -> str:
    """The server or the store, spelled the same from any folder."""
    location = server_url() or settings().database_location(chosen("db"))
    return location if "://" in location or location == ":memory:" else str(Path(location).expanduser().resolve())


def store_location() -> str:
    """For a command that needs the store itself. It must not act on a local one that the user did not mean."""
    if server_url() and (chosen("url") or chosen("db") or not settings().db):
        raise InputError("this command needs the store itself, not a server's URL; run it with --db where the store is")
    return settings().database_location(chosen("db"))


def _scope() -> str | None:
    if chosen("scope") is None and (folder := chosen("project")) is not None and not settings().scope:
        from casenote.coding.project import project_scope

        return project_scope(folder)
    return chosen("scope")


def open_memory() -> "AnyMemory":
    """The memory or the server that the options name. It is closed when the command ends."""
    if url := server_url():
        from casenote.remote.client import Client

        return click.get_current_context().with_resource(Client(url, token=chosen("token"), scope=_scope()))
    return open_local()


def open_local() -> "Memory":
    from casenote.memory import Memory

    if chosen("token") and not server_url():
        raise InputError("--token is for a server; name one with --url")
    memory = Memory(store_location(), scope=_scope(), llm=chosen("model"), embedder=chosen("embedder"))
    return click.get_current_context().with_resource(memory)
