"""A record on its way between a file and the store."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Row:
    """`type` is "note", "case" or another type that export writes. `origin` is like "notes.csv, line 7".

    `scope` is set only when the file itself names one.
    """

    type: str
    fields: dict[str, Any]
    origin: str
    scope: str | None = None
