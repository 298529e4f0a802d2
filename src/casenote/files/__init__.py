"""Import and export."""

from casenote.files.reading import read_rows
from casenote.files.source import FORMATS

__all__ = ["FORMATS", "read_rows"]
