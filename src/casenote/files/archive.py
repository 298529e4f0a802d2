"""ZIP files and what they expand to, kept within an allowance. Nothing is unpacked under its own name."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from casenote.errors import InputError
from casenote.files.source import Source

MAX_EXPANDED_BYTES = 200_000_000
MAX_MEMBERS = 5_000
MAX_ARCHIVE_DEPTH = 3
# A service's export is read piece by piece, so it may be far larger than a document.
MAX_EXPORT_BYTES = 20_000_000_000
MAX_EXPORT_MEMBERS = 200_000
MAX_EXPORT_RATIO = 100
MAX_DOCUMENT_CHARS = 20_000_000
ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800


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

    most_bytes: int = MAX_EXPANDED_BYTES
    most_members: int = MAX_MEMBERS
    size: int = 0
    members: int = 0

    @classmethod
    def of_export(cls, zipped_bytes: int) -> "Allowance":
        return cls(min(max(MAX_EXPANDED_BYTES, MAX_EXPORT_RATIO * zipped_bytes), MAX_EXPORT_BYTES), MAX_EXPORT_MEMBERS)

    def admit(self, archive: ZipFile, name: str) -> None:
        """Judge by what the archive says of itself, which takes no unpacking."""
        entries = archive.infolist()
        self.members += len(entries)
        self.size += sum(entry.file_size for entry in entries)
        if self.members > self.most_members:
            raise TooLargeError(f"{name} holds more than {self.most_members:,} files; split it")
        if self.size > self.most_bytes:
            raise TooLargeError(f"{name} expands to more than {self.most_bytes:,} bytes; split it")
        if any(entry.flag_bits & ENCRYPTED_FLAG for entry in entries):
            raise InputError(f"{name} is encrypted; save a copy without the password")
        # zipfile puts no bound on what one block of bzip2 or LZMA expands to.
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise InputError(f"{name} uses a compression other than Deflate; unpack it first")


class Member(Source):
    """A file in an archive. Its path goes on from the archive's, as if that were a folder."""

    def __init__(self, path: Path, archive: ZipFile, entries: dict[Path, ZipInfo], outer: Source) -> None:
        super().__init__(path, outer.options, outer.findings)
        self._archive, self._entries, self._entry = archive, entries, entries[path]
        self._outer = outer
        self.name = f"{outer.name}/{self._entry.filename}"

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return self._archive.open(self._entry)

    def size(self) -> int:
        return self._entry.file_size

    def _matching(self, folder: Path, pattern: str) -> Iterable[Path]:
        depth = len(folder.parts) + pattern.count("/") + 1
        paths = (path for path in self._entries if len(path.parts) == depth)
        return [path for path in paths if path.match(pattern) and path.is_relative_to(folder)]

    def _neighbour(self, path: Path, folder: Path | None = None) -> Source | None:
        found = Member(path, self._archive, self._entries, self._outer) if path in self._entries else None
        return found and found.again(self.findings)


def sources_in(archive: ZipFile, outer: Source) -> list[Source]:
    root = (outer.path or Path("/upload.zip")).absolute()
    entries = {root / _path_of(entry): entry for entry in _files(archive)}
    return [Member(path, archive, entries, outer) for path in sorted(entries)]


def _path_of(entry: ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:  # Slack and macOS write UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").lstrip("/")


def verify(archive: ZipFile) -> None:
    """Reading in blocks finds a false size by its checksum, before a library reads it all at once."""
    for entry in archive.infolist():
        with archive.open(entry) as member:
            while member.read(1 << 20):
                pass


def members(archive: ZipFile) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file."""
    for entry in _files(archive):
        with archive.open(entry) as member:
            yield entry.filename, member.read(entry.file_size)


def _files(archive: ZipFile) -> Iterator[ZipInfo]:
    """Without the litter that file managers add."""
    for entry in archive.infolist():
        path = PurePosixPath(entry.filename)
        if not (entry.is_dir() or "__MACOSX" in path.parts or path.name in (".DS_Store", "Thumbs.db")):
            yield entry
