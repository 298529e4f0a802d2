"""Name the holder of a claim so that another process can tell when it has died."""

import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

from casenote.store.values import digest, new_id


def new_worker() -> str:
    return f"{_machine()}:{os.getpid()}:{new_id()}"


def has_died(worker: str) -> bool:
    """False where it cannot be told. The claim then comes back when its lease lapses."""
    machine, _, rest = worker.partition(":")
    process = rest.partition(":")[0]
    # On Windows, signal 0 is not a probe.
    if os.name != "posix" or machine != _machine() or not process.isdecimal():
        return False
    try:
        os.kill(int(process), 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return False


@cache
def _machine() -> str:
    """Containers may share a host name and yet number their processes apart."""
    marks: list[object] = [platform.node()]
    with suppress(OSError):
        marks += [Path("/proc/self/ns/pid").stat().st_ino, Path("/proc/sys/kernel/random/boot_id").read_text()]
    return f"{digest(*marks) % 2**48:012x}"
