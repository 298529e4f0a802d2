"""Python and shell tools: in bubblewrap, else in Monty, and on the host only when asked."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence

from casenote.agent.tools.monty import monty_works, run_in_monty
from casenote.agent.tools.processes import limited, run_command
from casenote.agent.tools.tool import Tool, ToolResult
from casenote.agent.tools.workspace import FILES_MOUNT, WORKSPACE_MOUNT, Workspace
from casenote.errors import InputError, missing_extra

SANDBOXES = ("auto", "bubblewrap", "monty", "host", "off")
MAX_CODE_BYTES = 100_000
PROBE_SECONDS = 20
ISOLATION = ("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
SYSTEM_PATHS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
FENCED = re.compile(r"\s*```\w*\n(.*?)```\s*", re.S)

# Shows the last expression's value, as a notebook does, since models often leave out print().
PYTHON_RUNNER = """
import ast, sys, traceback
try:
    body = ast.parse(sys.argv.pop(), "code").body
    last = body.pop().value if body and isinstance(body[-1], ast.Expr) else ast.parse("None").body[0].value
    names = {"__name__": "__main__"}
    exec(compile(ast.Module(body, []), "code", "exec"), names)
    if (value := eval(compile(ast.Expression(last), "code", "eval"), names)) is not None:
        print(value)
except Exception as error:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "code"]
    sys.exit(f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else ""))
"""


async def code_tools(sandbox: str, workspace: Workspace, seconds: float) -> list[Tool]:
    sandbox = await _choose(sandbox, workspace)

    async def run(command: Sequence[str]) -> ToolResult:
        if sandbox == "host":
            return await run_command(limited(command, own_user_namespace=False), workspace.root, seconds)
        return await _run_in_bubblewrap(command, workspace, seconds)

    async def python(code: str) -> ToolResult:
        """Run Python code and show what it prints."""
        if sandbox == "monty":
            return await run_in_monty(_checked(code), workspace, seconds)
        return await run([sys.executable, "-c", PYTHON_RUNNER, _checked(code)])

    async def shell(command: str) -> ToolResult:
        """Run a shell command."""
        program = shutil.which("bash", path=os.defpath) or "/bin/sh"
        return await run([program, "-c", _checked(command)])

    if sandbox == "off":
        return []
    return [Tool.from_function(python)] + ([] if sandbox == "monty" else [Tool.from_function(shell)])


async def _choose(sandbox: str, workspace: Workspace) -> str:
    if sandbox not in SANDBOXES:
        raise InputError(f"the sandbox must be one of {', '.join(SANDBOXES)}, not {sandbox!r}")
    if sandbox in ("auto", "bubblewrap"):
        fault = await bubblewrap_fault(workspace)
        if fault is None:
            return "bubblewrap"
        if sandbox == "bubblewrap":
            raise InputError(f"bubblewrap cannot be used: {fault}")
        return "monty" if await monty_works() else "off"
    if sandbox == "monty" and not await monty_works():
        raise missing_extra("The monty sandbox", "agent")
    if sandbox == "host" and os.name != "posix":
        raise InputError("the host sandbox needs Linux or macOS; use monty")
    return sandbox


async def bubblewrap_fault(workspace: Workspace) -> str | None:
    """Why bubblewrap does not work, if so. Containers often have it but forbid its namespaces."""
    if not shutil.which("bwrap"):
        return "bwrap is not installed"
    result = await _run_in_bubblewrap([sys.executable, "-S", "-c", "print(6 * 7)"], workspace, PROBE_SECONDS)
    return None if result == ToolResult("42") else " ".join(result.text.split()) or "it ran nothing"


async def _run_in_bubblewrap(command: Sequence[str], workspace: Workspace, seconds: float) -> ToolResult:
    # Only these parts of Python's folders: a virtualenv can share its folder with private files.
    python = [
        f"{prefix}/{part}"
        for prefix in dict.fromkeys([sys.base_prefix, sys.prefix])
        for part in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    # Scratch space is on disk, since a tmpfs would be memory that no limit counts.
    with tempfile.TemporaryDirectory(prefix="casenote-", ignore_cleanup_errors=True) as scratch:
        line = [shutil.which("bwrap") or "bwrap", *ISOLATION, "--proc", "/proc", "--dev", "/dev"]
        line += ["--bind", scratch, "/tmp", "--bind", scratch, "/dev/shm", "--setenv", "HOME", "/tmp"]
        for path in (*SYSTEM_PATHS, *python):
            line += ["--ro-bind-try", path, path]
        line += ["--bind", str(workspace.root), WORKSPACE_MOUNT, "--chdir", WORKSPACE_MOUNT]
        for name, file in workspace.files.items():
            if file.resolve() == file:  # Earlier code may have put a symlink in the place of a workspace file.
                line += ["--ro-bind-try", str(file), f"{FILES_MOUNT}/{name}"]
        line += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]
        return await run_command([*line, *limited(command, own_user_namespace=True)], workspace.root, seconds)


def _checked(code: str) -> str:
    if len(code.encode()) > MAX_CODE_BYTES:
        raise InputError(f"The code is longer than {MAX_CODE_BYTES:,} bytes.")
    return fenced[1] if (fenced := FENCED.fullmatch(code)) else code
