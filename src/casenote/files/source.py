"""What every reader knows about the file in hand, and how it names a fault's place."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from casenote.errors import InputError


@dataclass(frozen=True, slots=True)
class Source:
    """`path` is None for standard input. The other fields are the caller's options."""

    path: Path | None
    encoding: str | None = None
    date_order: str | None = None
    text_column: str | None = None

    @property
    def name(self) -> str:
        return str(self.path) if self.path else "standard input"

    @property
    def position(self) -> str:
        """The same for one file however its path is spelled, and different for its namesakes."""
        return digest(str(self.path.resolve()) if self.path else "")

    def line(self, number: int) -> str:
        return f"{self.name}, line {number}"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:12]


@contextmanager
def located(origin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
