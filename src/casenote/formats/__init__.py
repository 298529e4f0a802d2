"""Files to records and back. Nothing here touches a store."""

from casenote.formats.reader import FORMATS, read_rows

__all__ = ["FORMATS", "read_rows"]
