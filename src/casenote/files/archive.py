"""ZIP files and what they expand to, kept within an allowance. Nothing is unpacked to disk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from casenote.errors import InputError

MAX_EXPANDED_BYTES = 200_000_000
MAX_MEMBERS = 5_000
MAX_DOCUMENT_CHARS = 20_000_000
ENCRYPTED_FLAG = 0x1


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


@dataclass
class Allowance:
    """What one file may still unpack. Nested archives and Office files draw on the same one."""

    size: int = MAX_EXPANDED_BYTES
    members: int = MAX_MEMBERS

    def admit(self, archive: ZipFile, name: str) -> None:
        entries = archive.infolist()
        self.members -= len(entries)
        self.size -= sum(entry.file_size for entry in entries)
        if self.members < 0:
            raise TooLargeError(f"{name} holds more than {MAX_MEMBERS:,} files; split it")
        if self.size < 0:
            raise TooLargeError(f"{name} expands to more than {MAX_EXPANDED_BYTES:,} bytes; split it")
        if any(entry.flag_bits & ENCRYPTED_FLAG for entry in entries):
            raise InputError(f"{name} is encrypted; save a copy without the password")
        # zipfile puts no bound on what one block of bzip2 or LZMA expands to.
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise InputError(f"{name} uses a compression other than Deflate; unpack it first")
        for entry in entries:
            # Reading in blocks finds a false size by its checksum, before a library reads it all at once.
            with archive.open(entry) as member:
                while member.read(1 << 20):
                    pass


def members(archive: ZipFile) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file, without the litter that file managers add."""
    for entry in archive.infolist():
        path = PurePosixPath(entry.filename)
        if not (entry.is_dir() or "__MACOSX" in path.parts or path.name in (".DS_Store", "Thumbs.db")):
            with archive.open(entry) as member:
                yield entry.filename, member.read(entry.file_size)
