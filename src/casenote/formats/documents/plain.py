"""Text that is already in memory, such as a download or an archive's member."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from casenote.errors import InputError
from casenote.formats.decoding import read_text
from casenote.formats.source import Source


@dataclass(frozen=True, slots=True)
class _Copy(Source):
    original: str = ""

    @property
    def name(self) -> str:
        return self.original


def decode_text(data: bytes, name: str) -> str:
    """Decode as the importer does, whose decoder reads only files."""
    with tempfile.TemporaryDirectory(prefix="casenote-") as folder:
        copy = Path(folder) / "text"
        copy.write_bytes(data)
        try:
            return read_text(_Copy(copy, original=name))
        except InputError as error:
            cause, _, advice = str(error).rpartition("; ")
            if "--encoding" in advice:  # Documents have no such option.
                raise InputError(f"{cause}; save it as UTF-8") from None
            raise
