"""Commands for coding agents: set one up, and answer its hooks."""

import gc
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from casenote.cli.common import (
    choose,
    chosen,
    env_file_option,
    ignore_project_env_file,
    open_memory,
    server_url,
    settings,
    store_name,
    store_options,
)
from casenote.cli.output import say
from casenote.coding import state
from casenote.coding.clients import AGENTS, ALIASES, CLAUDE_CODE, Call
from casenote.errors import CasenoteError
from casenote.settings import Settings

_PATIENCE = 8.0  # seconds that a hook may go without progress


@click.command()
@click.argument("client", type=click.Choice([*AGENTS, *ALIASES]), metavar="CLIENT")
@click.option("--remove", is_flag=True, help="Take casenote out again. What it stored stays.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@store_options
def connect(client: str, remove: bool, yes: bool) -> None:
    """Give claude-code, codex, cursor or gemini-cli a memory for each project. Shows the change first."""
    from casenote.cli.serving import has_server_extra
    from casenote.coding.connecting import connection, removal

    agent = AGENTS[ALIASES.get(client, client)]
    changes = removal(agent) if remove else connection(agent, *_carried_options(), mcp=has_server_extra())
    for change in changes:
        for line in change.diff():
            say(line)
    if not remove and not has_server_extra():
        say("This adds only the hooks. For the MCP tools, install the 'server' extra and run it again.", err=True)
    if not changes:
        say(f"Nothing to change: {agent.title} is {'not' if remove else 'already'} connected.", err=True)
        return
    if not (yes or _confirmed()):
        raise click.ClickException("nothing was changed; --yes makes the change without asking")
    for change in changes:
        change.apply()
    say(f"Disconnected {agent.title}." if remove else f"Connected {agent.title}. {agent.afterwards}", err=True)
    if not remove:
        _rehearse()


def _confirmed() -> bool:
    try:
        return click.confirm("Make this change?", default=sys.stdin.isatty(), err=True)
    except click.Abort:
        return False


def _carried_options() -> tuple[list[str], dict[str, str]]:
    """This command's settings, for a client that does not see this shell: options, and what must be no option."""
    store = store_name()
    named = {"scope": chosen("scope"), "model": chosen("model"), "embedder": chosen("embedder") or settings().embedder}
    secrets = {"CASENOTE_TOKEN": chosen("token") or settings().token} if server_url() else {}
    if "://" in store and ("@" in store or "password" in store):
        secrets["CASENOTE_URL" if server_url() else "CASENOTE_DB"] = store
    else:
        named["url" if server_url() else "db"] = store
    if named["embedder"] and Path(named["embedder"]).is_dir():
        named["embedder"] = str(Path(named["embedder"]).resolve())
    if named["model"] or (named["embedder"] or "").startswith("openai:"):
        secrets |= settings().provider_variables()
    options = [word for name, value in named.items() if value for word in (f"--{name}", value)]
    return options, {name: value for name, value in secrets.items() if value}


def _rehearse() -> None:
    """A hook has no time to download the embedder, and no way to complain."""
    try:
        open_memory().recall("a first prompt", log=False)
    except CasenoteError as error:
        say(f"casenote: the hooks will do nothing until this is mended: {error}", err=True)


@click.command()
@click.argument("client", type=click.Choice(list(AGENTS)), default=CLAUDE_CODE.name, metavar="[CLIENT]")
@env_file_option
@store_options
def hook(client: str) -> None:
    """Answer a coding agent's hook, whose JSON is on standard input. It always exits 0; doctor shows any fault."""
    guard = click.get_current_context().ensure_object(HookGuard)
    guard.store = store_name()
    call = Call.parse(AGENTS[client], sys.stdin.buffer.read())
    if call.moment is None:
        return
    guard.event = call.event
    if call.moment != "start" and not server_url():
        _start_loading_embedder()
    from casenote.coding.hooks import answer

    choose("project", call.folder)
    output = answer(call, open_memory(), guard.store, guard.renew)
    state.record_success(guard.store, call.event)
    guard.finish(output)


def _start_loading_embedder() -> None:
    """The store is not open yet, so unless another is named, the default one is the best guess."""
    from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
    from casenote.embedding.onnx import OnnxEmbedder

    if isinstance(
        embedder := load_embedder(chosen("embedder") or settings().embedder or DEFAULT_EMBEDDER), OnnxEmbedder
    ):
        embedder.load_in_background()


class HookGuard:
    """Whatever goes wrong or hangs, the process ends with status 0, and the fault is kept for `doctor`."""

    def __init__(self) -> None:
        self.store: str | None = None
        self.event = state.ANY_EVENT
        self._progress = threading.Event()
        self._ending = threading.Lock()

    def run(self, program: click.Command) -> NoReturn:
        gc.disable()  # The process is short, and most of it is imports.
        ignore_project_env_file()
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            program.main(prog_name="casenote", standalone_mode=False, windows_expand_args=False, obj=self)
        except click.ClickException as error:
            self._fail(error.format_message())
        except BaseException as error:  # noqa: BLE001 - status 2 would block the user's prompt
            self._fail(str(error) if isinstance(error, CasenoteError | OSError) else f"{type(error).__name__}: {error}")
        self.finish("")

    def renew(self) -> None:
        self._progress.set()

    def finish(self, output: str) -> NoReturn:
        """At once: every write is already durable, and the agent is waiting."""
        with self._ending, suppress(BaseException):
            if output:
                print(output)
            sys.stdout.flush()
        os._exit(0)

    def _watch(self) -> None:
        while self._progress.wait(_PATIENCE):
            self._progress.clear()
        self._fail(f"it gave up after {_PATIENCE:g} seconds; the store may be locked, or its server slow")

    def _fail(self, message: str) -> NoReturn:
        with self._ending, suppress(BaseException):
            state.record_fault(self.store or _usual_store(), self.event, message)
            say(f"casenote: the hook did nothing: {message}", err=True)
        os._exit(0)


def _usual_store() -> str:
    """Bad usage leaves the options unread."""
    read = Settings.read()
    return read.url or read.database_location()
