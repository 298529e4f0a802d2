"""The public names, arguments, flags, routes and MCP tools are those in surface.txt.

Nothing may leave that file. After adding to the surface, rewrite it with: python tests/release/test_surface.py
"""

import asyncio
import dataclasses
import inspect
import sys
from pathlib import Path

import click
import mcp

import casenote
import casenote.compat.amem
import casenote.testing
import casenote.tools
from casenote.cli import casenote as root_command
from casenote.server.app import create_app

PINNED = Path(__file__).with_name("surface.txt")


def arguments(function):
    """Positional ones carry their place, required ones a "!"."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    for place, p in enumerate(parameters, 1):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            yield "*" if p.kind is p.VAR_POSITIONAL else "**"
        else:
            yield f"{place}:" * (p.kind is not p.KEYWORD_ONLY) + p.name + "!" * (p.default is p.empty)


def python_names():
    for module in (casenote, casenote.testing, casenote.compat.amem, casenote.tools):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(value):
                yield f"{path}()", arguments(value)
                continue
            if issubclass(value, Exception):
                yield path, [base.__name__ for base in value.__bases__]
                continue
            members = {name: member for name, member in inspect.getmembers(value) if not name.startswith("_")}
            methods = {name: member for name, member in members.items() if inspect.isroutine(member)}
            fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
            yield path, sorted({*fields, *members} - set(methods))
            if not fields and not getattr(value, "_is_protocol", False):
                yield f"{path}()", arguments(value)
            yield from ((f"{path}.{name}()", arguments(method)) for name, method in methods.items())


def commands(command=root_command, path="casenote"):
    places = [f"{place}:{p.name.upper()}" for place, p in enumerate(command.params, 1) if isinstance(p, click.Argument)]
    flags = [flag for p in command.params if isinstance(p, click.Option) for flag in (*p.opts, *p.secondary_opts)]
    yield path, places + flags
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def properties(schema):
    return [name + "!" * (name in schema.get("required", ())) for name in schema.get("properties", ())]


def routes():
    with casenote.Memory(":memory:") as memory:
        description = create_app(memory).openapi()
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            query = [f"?{p['name']}" for p in operation.get("parameters", ()) if p["in"] == "query"]
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            names = [part["$ref"].rpartition("/")[2] for part in body.get("anyOf", [body]) if "$ref" in part]
            fields = [field for name in names for field in properties(description["components"]["schemas"][name])]
            yield f"{method.upper()} {path}", query + fields


async def mcp_tools():
    server = mcp.StdioServerParameters(command=sys.executable, args=["-m", "casenote", "mcp", "--db", ":memory:"])
    async with mcp.Client(server) as client:
        return [(f"MCP {tool.name}", properties(tool.input_schema)) for tool in (await client.list_tools()).tools]


def surface():
    entries = [*python_names(), *commands(), *routes(), *asyncio.run(mcp_tools())]
    return [f"{owner} | {' '.join(parts)}".rstrip() for owner, parts in entries]


def atoms(lines):
    owned = (line.partition(" |") for line in lines)
    return {f"{owner} {part}".rstrip() for owner, _, parts in owned for part in ("", *parts.split())}


def test_the_surface_is_the_pinned_one():
    pinned, present = atoms(PINNED.read_text().splitlines()), atoms(surface())
    assert sorted(pinned - present) == [], "programs written against a release rely on these"
    assert sorted(present - pinned) == [], "make these private, or pin them"


def test_every_command_and_flag_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
    rows = {line.split("`")[1]: line for line in manual.splitlines() if line.startswith("| `")}
    shared = {"--db", "--url", "--token", "--scope", "--project", "--model", "--embedder", "--json", "--k"}
    for path, parts in commands():
        name = path.removeprefix("casenote ")
        if name not in ("casenote", "bench", "token"):
            row = next((row for usage, row in rows.items() if f"{usage} ".startswith(f"{name} ")), None)
            assert row, f"{path} is not in docs/cli.md"
            assert [flag for flag in parts if flag.startswith("-") and flag not in shared and flag not in row] == []


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n")
