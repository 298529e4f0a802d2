"""Commands that serve the memory, and the tokens that guard it."""

from importlib.util import find_spec

import click

from casenote.cli.common import (
    chosen,
    env_file_option,
    ignore_project_env_file,
    json_option,
    open_local,
    open_memory,
    store_options,
)
from casenote.cli.output import report, say, table
from casenote.errors import InputError, missing_extra
from casenote.records.access import Token
from casenote.records.plain import to_plain

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 takes a free port."
)


def has_server_extra() -> bool:
    return all(map(find_spec, ("fastapi", "mcp", "uvicorn")))


def require_server_extra(feature: str) -> None:
    if not has_server_extra():
        raise missing_extra(feature, "server")


@click.command()
@click.option("--tools", is_flag=True, help="Serve the agent's built-in tools instead of the memory's.")
@env_file_option
@store_options
def mcp(tools: bool) -> None:
    """Serve the memory to an MCP client, over stdin and stdout."""
    require_server_extra("casenote mcp")
    if chosen("project"):
        ignore_project_env_file()
    if tools:
        import asyncio

        from casenote.agent.tools import Builtins, Toolbox, serve_stdio

        asyncio.run(serve_stdio(Toolbox(builtins=Builtins(memory=open_memory()))))
    else:
        from casenote.server.mcp import server

        server.serve_stdio(open_memory())


@click.command()
@port_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs a token.")
@store_options
def serve(port: int, host: str) -> None:
    """Serve the REST API, MCP at /mcp, and the inspector."""
    require_server_extra("casenote serve")
    from casenote.server import running

    running.serve(open_local(), host, port, lambda url: say(f"Serving on {url}  (Ctrl-C stops)", err=True))


@click.group()
@store_options
def token() -> None:
    """Create, list and revoke the server's bearer tokens."""


@token.command("create")
@click.option("--read-only", is_flag=True, help="Let it search and read, but change nothing.")
@click.option("--prefix", help="Make a service token, for every scope that starts with this.")
@click.option("--all-scopes", is_flag=True, help="Make a service token for every scope.")
@click.option("--name", help="What it is for, to show in the list.")
@json_option
@store_options
def create_token(read_only: bool, prefix: str | None, all_scopes: bool, name: str | None, as_json: bool) -> None:
    """Print a new token for the current scope. It cannot be shown again.

    From then on, every request for data needs a token.
    """
    if all_scopes and prefix is not None:
        raise InputError("give only one of --prefix and --all-scopes")
    if prefix == "":  # As from a shell variable that was never set.
        raise InputError("--prefix is empty; for every scope, say --all-scopes")
    made, secret = open_local().tokens.create(name, read_only=read_only, prefix="" if all_scopes else prefix)
    report({"token": secret, **to_plain(made)}, as_json, secret)


@token.command("list")
@json_option
@store_options
def list_tokens(as_json: bool) -> None:
    """List the tokens of every scope."""
    found = open_local().tokens.list()
    rows = [
        (one.id, _reach(one), "read" if one.read_only else "read, write", f"{one.created:%Y-%m-%d}", one.name or "")
        for one in found
    ]
    report(found, as_json, table([("id", "scope", "can", "created", "name"), *rows]) if rows else "No tokens.")


@token.command("revoke")
@click.argument("id")
@json_option
@store_options
def revoke_token(id: str, as_json: bool) -> None:
    """Revoke a token, given its id or the token itself. Running servers refuse it at once."""
    tokens = open_local().tokens
    revoked = tokens.revoke(id)
    report(revoked, as_json, f"Revoked {revoked.id} of scope {_reach(revoked)}.")
    if not tokens.exist():
        say("That was the last token. Running servers stay locked; new ones serve loopback without one.", err=True)


def _reach(token: Token) -> str:
    return token.scope if token.prefix is None else f"{token.prefix}* (service)"
