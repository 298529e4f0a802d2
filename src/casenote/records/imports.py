"""What an import did."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ImportReport:
    """`read` counts the file's rows by type. `new_notes` leaves out those that were already stored."""

    read: dict[str, int]
    new_notes: int
    scopes: tuple[str, ...]
