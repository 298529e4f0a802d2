"""One step in the history of a note or a case, and what its last step, deletion, would take."""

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


@dataclass(frozen=True, slots=True)
class Consequences:
    """The ids of what a deletion would take beside the item itself. A blanked run keeps its task and loses its trace.

    `restored` are retired notes that would be served again.
    """

    notes: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    runs_deleted: tuple[str, ...] = ()
    runs_blanked: tuple[str, ...] = ()
    restored: tuple[str, ...] = ()
