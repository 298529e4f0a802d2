"""Find the files of an input, which may be a folder or a service's zip, and hand each to its reader."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from fnmatch import fnmatchcase
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self
from zipfile import ZipFile

from casenote.errors import CasenoteError, InputError
from casenote.files.archive import MAX_ARCHIVE_DEPTH, Allowance, Member, TooLargeError, sources_in
from casenote.files.findings import Findings
from casenote.files.readers import READERS, Reader, pages, tables
from casenote.files.rows import NOTE_TYPES, Row
from casenote.files.source import MAX_FILE_BYTES, SHAPE_ERRORS, Options, Source, Stream, expanded, reading_errors

_KIND_OF_FORMAT = {"jsonl": "json", "csv": "table", "tsv": "table"}
_FORMAT_OF_SUFFIX = {
    ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv",
    ".md": "markdown", ".markdown": "markdown", ".txt": "text", ".text": "text", ".rst": "text",
    ".xlsx": "workbook", ".zip": "zip",
    **dict.fromkeys((".pdf", ".docx", ".pptx", ".html", ".htm", ".xml"), "document"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".webp"), "image"),
}  # fmt: skip
# What these hold cannot be read, and would otherwise be blamed on the encoding.
_UNREADABLE = {
    **dict.fromkeys((".zst", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar", ".tar"), "is packed; unpack it first"),
    **dict.fromkeys((".heic", ".heif", ".avif", ".tif", ".tiff", ".bmp"), "is an image; save it as PNG or JPEG"),
}
_KIND_OF_START = {b"PK\x03\x04": "zip", b"\x89PNG": "image", b"\xff\xd8\xff": "image"}
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*(\{|"|\]\s*$|\[\s*[\[{"]))')
_SPOOLED_BYTES = 8_000_000


def read_rows(path: str | os.PathLike[str], **options: Any) -> list[Row]:
    """Every row of a file, a folder or "-" (standard input), all in memory."""
    with Input(path, Options(**options)) as given:
        return list(given.rows())


class Input:
    """A path, "-" for standard input, or the bytes of an upload. It keeps its archives open until it is closed."""

    def __init__(self, given: str | os.PathLike[str] | bytes, options: Options, *, keep_scopes: bool = True) -> None:
        self.options, self._keep_scopes, self._open = options, keep_scopes, ExitStack()
        self._is_upload = isinstance(given, bytes)
        if isinstance(given, bytes):
            self._root: Source = Stream(BytesIO(given), "body", options)
        elif not given:
            raise InputError("the path is empty; name a file or a folder, or - for standard input")
        elif given == "-" or _is_pipe(expanded(given)):
            name = "standard input" if given == "-" else str(given)
            with reading_errors(name), ExitStack() as pipe:
                stream = sys.stdin.buffer if given == "-" else pipe.enter_context(Path(given).open("rb"))
                self._root = Stream(self._copy(stream, name), name, options)
        else:
            self._root = Source(expanded(given), options)
        self.findings, self.name = self._root.findings, self._root.name
        self.is_folder = bool(self._root.path and self._root.path.is_dir())
        self.has_export = False
        self._allowance: Allowance | None = None
        self._reading = ""  # the format in hand
        self._bulky: list[tuple[Reader, Source]] = []
        self._ids: dict[tuple[str | None, str], tuple[int, str]] = {}  # a hash of the note, and its origin
        self._mostly_unread: dict[str, Counter[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def rows(self) -> Iterator[Row]:
        """A fault in a file that was named raises InputError. In a folder it is a warning, and the rest is read."""
        held: list[pages.Page] = []
        is_empty = True
        with reading_errors(self.name):
            for row in self._folder(self._files(self._root.path)) if self.is_folder else self._file(self._root):
                is_empty = False
                if isinstance(row, pages.Page):
                    held.append(row)
                else:
                    yield from self._admitted(row)
        for row in pages.settled(held, self._root):
            yield from self._admitted(row)
        self._warn_of_unread()
        if is_empty and not self.has_export:
            raise self.empty()

    def bulky_rows(self) -> Iterator[Row]:
        """The bulky ones among `rows`, read a second time."""
        findings = Findings(quiet=True)
        for reader, source in self._bulky:
            self._reading = reader.name
            for row in _guarded(reader, source.again(findings)):
                yield from self._admitted(row) if row.is_bulky else ()

    @property
    def is_sifted(self) -> bool:
        """Whether its rows are in the form of casenote's own export."""
        return self._reading == "casenote"

    @property
    def is_tolerant(self) -> bool:
        """Whether a faulty row is only a warning."""
        return self.is_folder or self.has_export

    def empty(self) -> InputError:
        reasons = [*self.findings.warnings[:1], *(f"{what} were left out" for what in self.findings.skipped)]
        return InputError("; ".join([f"{self.name} is empty: it holds nothing to import", *reasons[:3]]))

    def _admitted(self, row: Row) -> Iterator[Row]:
        """The row, unless it is an upload's token, or a note that would silently replace an earlier one."""
        if self._is_upload and row.type == "token":
            return
        row = row if self._keep_scopes else replace(row, scope=None)
        if row.type in ("note", "page") and isinstance(note_id := row.fields.get("id"), str):
            content = hash(json.dumps(row.fields, sort_keys=True, default=str))
            first, first_origin = self._ids.setdefault((row.scope, note_id), (content, row.origin))
            if first != content:
                problem = f"{row.origin}: the id {note_id!r:.60} belongs to a different note at {first_origin}"
                if not self.is_tolerant:
                    raise InputError(f"{problem}; give each note its own id")
                self.findings.warn(f"{problem}; it was left out")
                return
        yield row

    def _files(self, folder: Path | None) -> Iterator[Source]:
        assert folder
        for path in sorted(folder.iterdir()):
            if path.name.startswith((".", "~$")) or path.name in ("node_modules", "__MACOSX"):
                continue
            if not path.is_dir() or path.is_symlink():
                yield Source(path, self.options, self.findings)
            elif os.access(path, os.R_OK | os.X_OK):
                yield from self._files(path)
            else:
                self.findings.warn(f"cannot read the folder {path}; it was left out")

    def _file(self, source: Source, depth: int = 0) -> Iterator[Row]:
        if _kind_of(source) == "zip":
            yield from self._zip(source, depth)
            return
        reader = _reader_of(source)
        if self._is_upload and reader.kind in ("text", "table") and not (reader.is_export or source.options.format):
            reader = _first_reader("json", source)  # A damaged upload must not become one note.
        yield from self._read(reader, source)

    def _folder(self, sources: Iterator[Source], depth: int = 0, *, only_exports: bool = False) -> Iterator[Row]:
        """Exports go first, since they tell which of the other files are theirs."""
        others, unknown, theirs = [], [], []
        found = False
        for source in sources:
            source.in_folder = True
            if not _is_wanted(source):
                unknown.append(source)
            elif _FORMAT_OF_SUFFIX[source.suffix] == "zip" and only_exports:
                before = self.findings.formats.total()
                yield from self._tolerantly(self._zip(source, depth, only_exports=True))
                if self.findings.formats.total() > before:
                    found = True
                else:
                    unknown.append(source)
            elif reader := _export_reader(probe := source.again()):
                found = True
                yield from self._read(reader, probe)
            else:
                others.append(source)
        if only_exports and not found:
            return
        for source in others:
            if self._is_companion(source):
                theirs.append(source)
            else:
                yield from self._tolerantly(self._file(source.again(), depth))
        theirs += [source for source in unknown if self._is_companion(source)]
        unknown = [source for source in unknown if not self._is_companion(source)]
        theirs = [source for source in theirs if source.path and source.path.absolute() not in self.findings.attached]
        if theirs:
            self.findings.skipped[f"other files of the export, such as {theirs[0].file_name}"] += len(theirs)
        if unknown:
            kinds = f"{len(unknown):,} file(s) of other kinds, such as {unknown[0].file_name!r}"
            self.findings.warn(f"{self.name}: skipped {kinds}")

    def _zip(self, source: Source, depth: int, *, only_exports: bool = False) -> Iterator[Row]:
        """A service's zip is read as a folder. Any other is one document."""
        if depth >= MAX_ARCHIVE_DEPTH:
            raise TooLargeError(f"{source.name} is nested more than {MAX_ARCHIVE_DEPTH} archives deep; unpack it first")
        with reading_errors(source.name):
            file = self._open.enter_context(source.open())
            # An archive is read by jumping about, which a compressed stream does very slowly.
            archive = ZipFile(self._copy(file, source.name) if isinstance(source, Member) else file)
        if not (depth and self._allowance):
            self._allowance = Allowance.of_export(0 if self._is_upload else source.size())
        self._allowance.admit(archive, source.name)
        before = self.findings.formats.total()
        yield from self._folder(iter(sources_in(archive, source)), depth + 1, only_exports=True)
        if self.findings.formats.total() > before or only_exports:
            return
        if self._is_upload:
            raise InputError(f"{source.name} is a zip that holds no known export")
        if source.suffix == ".zip":
            self.findings.warn(f"{source.name} holds no known export, so it is one note; unpack it for a note a file")
        yield from self._read(_first_reader("document", source), source)

    def _read(self, reader: Reader, source: Source) -> Iterator[Row]:
        chars, is_bulky, self._reading = 0, False, reader.name
        self.has_export |= reader.is_service
        for row in _guarded(reader, source):
            is_bulky |= row.is_bulky
            chars += len(str(row.fields.get("text"))) if row.type in NOTE_TYPES else 1_000
            yield row
        self.findings.formats[reader.name] += 1
        if is_bulky:
            self._bulky.append((reader, source.again()))
        if source.unread.total() > chars:
            self._mostly_unread[source.name] = +source.unread

    def _tolerantly(self, rows: Iterator[Row]) -> Iterator[Row]:
        try:
            yield from rows
        except CasenoteError as error:
            self.findings.warn(f"{error}; the file was left out")

    def _is_companion(self, source: Source) -> bool:
        assert source.path
        path, patterns = source.path.absolute(), self.findings.companions
        return path in self.findings.attached or any(
            fnmatchcase(path.relative_to(folder).as_posix(), pattern)
            for folder in path.parents
            for pattern in patterns.get(folder, ())
        )

    def _warn_of_unread(self) -> None:
        if names := list(self._mostly_unread):
            unread = sum(self._mostly_unread.values(), Counter[str]())
            parts = ", ".join(f"{what} ({chars:,} characters)" for what, chars in unread.most_common(5))
            others = f" and of {len(names) - 1:,} more file(s)" * (len(names) > 1)
            self.findings.warn(f"most of the text of {names[0]}{others} will not be found by search: {parts}")

    def _copy(self, stream: IO[bytes], name: str) -> IO[bytes]:
        file = self._open.enter_context(SpooledTemporaryFile(_SPOOLED_BYTES))  # noqa: SIM115
        while block := stream.read(_SPOOLED_BYTES):
            file.write(block)
            if file.tell() > MAX_FILE_BYTES:
                raise InputError(f"{name} is larger than the limit of {MAX_FILE_BYTES:,} bytes; save it as a file")
        return file


def _guarded(reader: Reader, source: Source) -> Iterator[Row]:
    """In a folder, a fault ends only this file."""
    count = 0
    try:
        for count, row in enumerate(reader.read(source), 1):  # noqa: B007
            yield row
        return
    except CasenoteError as error:
        fault = error
    except SHAPE_ERRORS as error:
        fault = InputError(f"{source.name} cannot be read as {reader.name} ({error!r:.100})")
    if not source.in_folder:
        raise fault
    source.findings.warn(f"{fault}; {'the rest of ' * bool(count)}the file was left out")


def _is_pipe(path: Path) -> bool:
    with reading_errors(str(path)):
        return path.is_fifo()


def _is_wanted(source: Source) -> bool:
    wanted, format = source.options.format, _FORMAT_OF_SUFFIX.get(source.suffix)
    is_file = isinstance(source, Member) or bool(source.path and source.path.is_file())
    return bool(format) and is_file and (wanted in (None, format) or (wanted, format) == ("text", "markdown"))


def _export_reader(source: Source) -> Reader | None:
    try:
        kind = _kind_of(source)
        return next((one for one in READERS if one.is_export and one.kind == kind and one.recognises(source)), None)
    except InputError:  # It is read again as an ordinary file, and then the fault is reported.
        return None


def _reader_of(source: Source) -> Reader:
    return _first_reader(_kind_of(source), source)


def _first_reader(kind: str, source: Source) -> Reader:
    return next(reader for reader in READERS if reader.kind == kind and reader.recognises(source))


def _kind_of(source: Source) -> str:
    # Spreadsheets save their tables as .txt too, so its content decides.
    if named := source.options.format or (None if source.suffix == ".txt" else _FORMAT_OF_SUFFIX.get(source.suffix)):
        return _KIND_OF_FORMAT.get(named, named)
    if problem := _UNREADABLE.get(source.suffix):
        raise InputError(f"{source.name} {problem}")
    if kind := next((kind for start, kind in _KIND_OF_START.items() if source.first_bytes.startswith(start)), None):
        return kind
    if _JSON_START.match(source.head):
        return "json"
    return "table" if tables.recognises(source) else "text"
