"""A safe subset of Python, for machines where bubblewrap does not work."""

import tempfile
from pathlib import Path

from casenote.agent.tools.processes import MAX_FILE_BYTES, MAX_MEMORY_BYTES, MAX_OUTPUT_BYTES
from casenote.agent.tools.tool import ToolResult
from casenote.agent.tools.workspace import FILES_MOUNT, WORKSPACE_MOUNT, Workspace


async def monty_works() -> bool:
    """Its worker is a separate program, which can be absent although the module imports."""
    try:
        from pydantic_monty import AsyncMonty, MontyError
    except ImportError:
        return False
    try:
        async with AsyncMonty() as pool, pool.checkout() as session:
            return bool(await session.feed_run("6 * 7 == 42"))
    except (OSError, RuntimeError, MontyError):
        return False


async def run_in_monty(code: str, workspace: Workspace, seconds: float) -> ToolResult:
    from pydantic_monty import AsyncMonty, CollectString, MontyError, MountDir, ResourceLimits

    limits = ResourceLimits(max_feed_duration_secs=seconds, max_total_sleep_secs=seconds, max_memory=MAX_MEMORY_BYTES)
    printed = CollectString(MAX_OUTPUT_BYTES)
    with tempfile.TemporaryDirectory(prefix="casenote-") as copies:
        for name in workspace.files:  # Monty mounts only folders, and these files' folders are private.
            (Path(copies) / name).write_bytes(workspace.read(f"{FILES_MOUNT}/{name}"))
        with (
            MountDir(host_path=copies, virtual_path=FILES_MOUNT, mode="read-only") as files,
            MountDir(
                host_path=workspace.root,
                virtual_path=WORKSPACE_MOUNT,
                mode="read-write",
                write_bytes_limit=MAX_FILE_BYTES,
            ) as folder,
        ):
            try:
                async with AsyncMonty() as pool, pool.checkout(limits=limits) as session:
                    value = await session.feed_run(
                        code, print_callback=printed, mount=[folder, files], cwd=WORKSPACE_MOUNT
                    )
            except MontyError as error:
                return ToolResult(f"{printed.output}{error}", True)
    return ToolResult(printed.output + ("" if value is None else str(value)))
