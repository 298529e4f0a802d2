"""What an import did."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Sample:
    """A note as an import would store it. Without a `time`, it gets that of the import."""

    text: str
    role: str | None
    author: str | None
    time: datetime | None
    thread: str | None


@dataclass(frozen=True, slots=True)
class ImportReport:
    """`read` counts the file's rows by type. `new_notes` leaves out those that were already stored.

    `formats` counts the files by the format found, and `skipped` what was left out of them, by kind.
    A dry run stores nothing, and gives three `samples`.
    """

    read: dict[str, int]
    new_notes: int
    scopes: tuple[str, ...]
    formats: dict[str, int] = field(default_factory=dict, compare=False)
    skipped: dict[str, int] = field(default_factory=dict, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    samples: tuple[Sample, ...] = field(default=(), compare=False)
