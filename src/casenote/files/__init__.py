"""Import and export."""

from casenote.files.reader import FORMATS, read_rows

__all__ = ["FORMATS", "read_rows"]
