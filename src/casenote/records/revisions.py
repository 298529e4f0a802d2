"""One step in the history of a note or a case."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any


@dataclass(frozen=True, slots=True)
class Revision:
    """`changes` maps each field to its value before and after. `cause` is the note that prompted the change."""

    id: str
    item_id: str
    action: str
    time: datetime
    changes: dict[str, tuple[Any, ...]]
    actor: str = "user"
    reason: str | None = None
    cause: str | None = None
    undone: bool = False
