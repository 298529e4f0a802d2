"""A record on its way between a file and the store."""

from dataclasses import dataclass
from typing import Any

# These all become notes. A message is imported once; a page replaces all that its earlier version gave.
NOTE_TYPES = ("note", "message", "page")


@dataclass(frozen=True, slots=True)
class Row:
    """`type` is one of NOTE_TYPES, "case", or another type that export writes. `origin` is like "notes.csv, line 7".

    `scope` is set only when the file itself names one.
    """

    type: str
    fields: dict[str, Any]
    origin: str
    scope: str | None = None
    in_large_file: bool = False

    @property
    def is_bulky(self) -> bool:
        """There may be more of these than memory holds, so their file is read twice: to check, and to store."""
        # A link needs both its notes, and an exported note comes with links.
        stands_alone = self.type == "note" and self.fields.keys().isdisjoint(("links", "created"))
        return self.type in ("message", "image") or (self.in_large_file and stands_alone)
