"""Who may use a store, and how much a scope holds."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Token:
    """A server's bearer token. Its secret is not stored."""

    id: str
    scope: str
    name: str | None
    read_only: bool
    created: datetime


@dataclass(frozen=True, slots=True)
class Stats:
    """How much one scope holds. Retired notes are not counted."""

    notes: int
    cases: int
    runs: int
