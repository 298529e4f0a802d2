"""Who may use a store, and how much a scope holds."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Token:
    """A server's bearer token. Its secret is not stored.

    A service token has a `prefix`, and its `scope` is only the one for requests that name none.
    """

    id: str
    scope: str
    name: str | None
    read_only: bool
    created: datetime
    prefix: str | None = None

    def covers(self, scope: str) -> bool:
        """Whether it opens this scope."""
        return scope == self.scope if self.prefix is None else scope.startswith(self.prefix)


@dataclass(frozen=True, slots=True)
class Stats:
    """How much one scope holds. Retired notes are not counted."""

    notes: int
    cases: int
    runs: int
    recalls: int = 0
