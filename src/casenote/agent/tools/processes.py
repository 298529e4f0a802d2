"""Run a command under limits, and end everything that it started."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from casenote.agent.tools.tool import ToolResult

MAX_MEMORY_BYTES = 2**30
MAX_FILE_BYTES = 100_000_000
MAX_PROCESSES = 64
MAX_OUTPUT_BYTES = 1_000_000
WATCH_SECONDS = 0.05

# Sets the limits named in its first argument, then becomes the command.
LAUNCHER = """
import json, os, resource, sys
for name, limit in json.loads(sys.argv[1]).items():
    hard = resource.getrlimit(getattr(resource, name))[1]
    limit = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
    resource.setrlimit(getattr(resource, name), (limit, limit))
os.execv(sys.argv[2], sys.argv[2:])
"""


def limited(command: Sequence[str], *, own_user_namespace: bool) -> list[str]:
    limits = {"RLIMIT_FSIZE": MAX_FILE_BYTES, "RLIMIT_CORE": 0}
    if sys.platform == "linux":
        limits["RLIMIT_AS"] = MAX_MEMORY_BYTES
    if own_user_namespace:  # Elsewhere this limit would count all of the user's processes.
        limits["RLIMIT_NPROC"] = MAX_PROCESSES
    return [sys.executable, "-I", "-S", "-c", LAUNCHER, json.dumps(limits), *command]


async def run_command(command: Sequence[str], folder: Path, seconds: float) -> ToolResult:
    environment = {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "HOME": tempfile.gettempdir(),
        "LANG": "C.UTF-8",
        "PYTHONUNBUFFERED": "1",
        "OPENBLAS_NUM_THREADS": "1",  # A thread per core would use up the limits on a large machine.
    }
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            fault = await asyncio.wait_for(_watch(process, output.fileno()), seconds)
        except TimeoutError:
            fault = f"Stopped: it ran for more than {seconds:g} seconds."
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        text = output.read(MAX_OUTPUT_BYTES).decode(errors="replace").rstrip()
    return ToolResult(f"{text}\n{fault}", True) if fault else ToolResult(text)


async def _watch(process: "subprocess.Popen[bytes]", output: int) -> str | None:
    """The kernel's limits count each process alone and spare root, so the totals are checked here."""
    while True:
        code = process.poll()
        if os.fstat(output).st_size > MAX_OUTPUT_BYTES:
            return "Stopped: it printed too much."
        if code is not None:
            return f"Exit code {code}." if code else None
        sizes = _family_memory(process.pid)
        if len(sizes) > MAX_PROCESSES:
            return f"Stopped: it started more than {MAX_PROCESSES} processes."
        if sum(sizes) > MAX_MEMORY_BYTES:
            return "Stopped: it used too much memory."
        await asyncio.sleep(WATCH_SECONDS)


def _family_memory(ancestor: int) -> list[int]:
    """The resident bytes of each process that descends from `ancestor`."""
    children = defaultdict(list)
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # The process has just ended.
            fields = (path / "stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[1])].append((int(path.name), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")))
    family = children.pop(ancestor, [])
    for pid, _ in family:
        family.extend(children.pop(pid, []))
    return [size for _, size in family]
