"""Values that are kept for a program, beside the notes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any


@dataclass(frozen=True, slots=True)
class Item:
    """A JSON value, as it was given. It is never indexed; `note` is the id of the note that stands for it in search."""

    key: str
    value: Any
    note: str | None
    created: datetime
    updated: datetime
