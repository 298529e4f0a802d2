"""How much a document may hold."""

from collections.abc import Iterable

from casenote.errors import InputError

MAX_FILE_BYTES = 50_000_000
MAX_EXPANDED_BYTES = 200_000_000
MAX_MEMBERS = 5_000
MAX_ARCHIVE_DEPTH = 3
MAX_DOCUMENT_CHARS = 20_000_000
MAX_CELLS = 5_000_000


class TooLargeError(InputError):
    """A cap was passed. Unlike other faults, it ends the reading of a whole archive."""


def join_capped(parts: Iterable[str], name: str, separator: str = "\n\n") -> str:
    """Join the parts that are not blank, and stop as soon as they are too long."""
    kept, size = [], 0
    for part in parts:
        size += len(part)
        if size > MAX_DOCUMENT_CHARS:
            raise TooLargeError(f"{name} holds more than {MAX_DOCUMENT_CHARS:,} characters of text; split it")
        if part.strip():
            kept.append(part)
    return separator.join(kept)
