"""What hooks keep between runs, outside the store: each session's place, and the latest faults. It holds no turn."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from casenote.scrubbing import scrub
from casenote.times import now

ANY_EVENT = "any"


@dataclass
class Session:
    """The transcript is stored up to `offset`, and before that was up to `previous`."""

    offset: int = 0
    previous: int = 0
    shown: list[str] = field(default_factory=list)  # ids that the agent has in its context
    compacted: bool = False
    answer: str = ""  # a digest of the last one that was stored
    is_ahead: bool = False  # whether that was stored before the transcript had it

    @classmethod
    def load(cls, *key: str) -> "Session":
        return cls(**_read(_session_file(key)))

    def save(self, *key: str) -> None:
        _write(_session_file(key), asdict(self))


@dataclass(frozen=True)
class Fault:
    """`store` is a digest, since a URL can hold a password. `mended` means that the hook has worked since."""

    store: str
    event: str
    time: str
    message: str
    mended: bool = False


def record_fault(store: str, event: str, message: str) -> None:
    fault = Fault(digest(store), event, now().isoformat(timespec="seconds"), scrub(message)[:500])
    with suppress(OSError):
        _write(_fault_file(store, event), asdict(fault))


def record_success(store: str, event: str) -> None:
    for file in (_fault_file(store, event), _fault_file(store, ANY_EVENT)):
        if (fault := _read(file)) and not fault["mended"]:
            _write(file, fault | {"mended": True})


def faults() -> list[Fault]:
    """The latest fault of each hook on each store, the newest first."""
    found = [Fault(**fault) for file in _folder().glob("fault-*.json") if (fault := _read(file))]
    return sorted(found, key=lambda fault: fault.time, reverse=True)


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def _folder() -> Path:
    return platformdirs.user_state_path("casenote") / "hooks"


def _session_file(key: tuple[str, ...]) -> Path:
    return _folder() / f"session-{digest(*key)}.json"


def _fault_file(store: str, event: str) -> Path:
    return _folder() / f"fault-{digest(store, event)}.json"


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _write(file: Path, value: dict[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(value))
    draft.replace(file)
