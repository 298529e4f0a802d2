"""The file in hand, wherever it lies: its bytes, its text, and how to name a place in it."""

import codecs
import copy
import hashlib
import io
import json
import os
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self, TypeVar
from zipfile import BadZipFile

from casenote.errors import InputError
from casenote.files.findings import Findings, prose_chars
from casenote.files.json_values import read_values
from casenote.limits import check_optional
from casenote.times import parse_time

T = TypeVar("T")

FORMATS = ("jsonl", "json", "csv", "tsv", "markdown", "text")
MAX_FILE_BYTES = 2_000_000_000
# What a reader raises when a record has another shape than its format's.
SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)

_BLOCK_BYTES = 4_000_000
_NOT_ASCII = bytes(range(128, 256))
_OPENING_VALUES = 20
_HAS_ZONE = re.compile(r"UTC|Z$|[+-]\d\d:\d\d$")


@dataclass(frozen=True, slots=True)
class Options:
    """What the caller said about the input."""

    format: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    text_column: str | None = None
    me: str | None = None
    scrub: bool = False
    zone: tzinfo = UTC
    scope_was_named: bool = False

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise InputError(f"unknown format {self.format!r:.40}; choose from {', '.join(FORMATS)}")
        for name in ("encoding", "text_column", "me"):
            check_optional(getattr(self, name), name)
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"the date order must be dmy or mdy, not {self.date_order!r:.40}")

    def is_me(self, author: str) -> bool:
        """Phones write names with decomposed accents and unbreakable spaces, which nobody types."""
        names = {unicodedata.normalize("NFKC", name).strip().casefold() for name in (author, self.me or "")}
        return bool(self.me) and len(names) == 1


class Source:
    """A file on disk. Its text or its values can be read once; `again` starts over."""

    def __init__(self, path: Path | None, options: Options | None = None, findings: Findings | None = None) -> None:
        self.path, self.options, self.findings = path, options or Options(), findings or Findings()
        self.name = str(path)
        self.in_folder = False  # Then a fault costs only its page or its field, and not the import.
        self.unread: Counter[str] = Counter()  # characters of text, by what held them

    def again(self, findings: Findings | None = None) -> Self:
        other = copy.copy(self)
        other.findings, other.unread = findings or self.findings, Counter()
        for cached in ("_started", "_parsed"):
            vars(other).pop(cached, None)
        return other

    # Where it is

    @property
    def file_name(self) -> str:
        return self.path.name.encode(errors="replace").decode() if self.path else ""

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ""

    @property
    def position(self) -> str:
        """The same for one file however its path is spelled, and different for its namesakes."""
        return digest(str(self.path.resolve()) if self.path else "")

    def line(self, number: int) -> str:
        return f"{self.name}, line {number}"

    # What it holds

    def open(self) -> AbstractContextManager[IO[bytes]]:
        assert self.path
        return self.path.open("rb")

    def size(self) -> int:
        with reading_errors(self.name):
            return self.path.stat().st_size if self.path else 0

    @cached_property
    def first_bytes(self) -> bytes:
        with reading_errors(self.name), self.open() as stream:
            return stream.read(16)

    def data(self, limit: int) -> bytes:
        return b"".join(self._blocks(limit))

    @property
    def head(self) -> str:
        """The start of the text, to tell its format by."""
        return self._started[0]

    def text(self, limit: int = MAX_FILE_BYTES) -> str:
        self._refuse_larger(self.size(), limit)
        return "".join(chain([self.head], self._started[1]))

    def pieces(self) -> Iterator[str]:
        """The text from its start, in pieces that are whole lines."""
        unfinished: list[str] = []
        for block in self._texts():
            lines, line_end, tail = block.rpartition("\n")
            if line_end:
                yield "".join([*unfinished, lines, line_end])
                unfinished = []
            unfinished.append(tail)
        yield "".join(unfinished)

    @property
    def opening(self) -> list[Any]:
        """The first JSON values, to tell their format by."""
        return [value for value, _ in self._parsed[0] if not isinstance(value, InputError)]

    def values(self, *, past_faults: bool = False) -> Iterator[tuple[Any, str]]:
        """Each JSON value with its origin, one at a time. With `past_faults`, a damaged line is only a warning."""
        for value, origin in chain(*self._parsed):
            if not isinstance(value, InputError):
                yield value, origin
            elif past_faults:
                self.findings.warn(f"{value}; it was left out")
            else:
                raise value

    def local(self, written: datetime | str, date_order: str | None = None) -> datetime:
        """A time that a device wrote in its own zone, unless it names another."""
        time = parse_time(written, date_order=date_order)
        return time if _HAS_ZONE.search(str(written)) else time.replace(tzinfo=self.options.zone)

    # What was left out of it

    def skip(self, what: str, content: object = None, *, unless_empty: bool = False) -> None:
        chars = prose_chars(content)
        if chars or not unless_empty:
            self.findings.skipped[what] += 1
            self.unread[what] += chars

    @contextmanager
    def record(self, origin: str, content: object) -> Iterator[None]:
        """Nobody can mend a service's export, so a record that cannot be read is a warning, and the rest goes on."""
        try:
            yield
        except SHAPE_ERRORS as error:
            problem = error if isinstance(error, InputError) else f"it has an unknown shape ({error!r:.100})"
            self.findings.warn(f"{origin}: {problem}; it was left out")
            self.skip("unreadable records", content)

    # The files around it. `up` counts folders above its own.

    def beside(self, relative: str) -> "Source | None":
        """A file that this one names. It cannot name one outside its folder."""
        parts = PurePosixPath(relative.replace("\\", "/")).parts
        if not (self.path and parts) or "/" in parts or ".." in parts or ":" in parts[0]:
            return None
        return self._neighbour(self.path.parent.joinpath(*parts))

    def glob(self, *patterns: str, up: int = 0) -> list["Source"]:
        folder = self._folder(up)
        paths = sorted(path for pattern in patterns for path in self._matching(folder, pattern)) if folder else []
        return [found for path in paths if (found := self._neighbour(path, folder))]

    def accompanied_by(self, patterns: Iterable[str], *, up: int = 0) -> None:
        """Name the other files of this export, so that they are not taken for notes."""
        if folder := self._folder(up):
            self.findings.companions.setdefault(folder, set()).update(patterns)

    def shared(self, name: str, make: Callable[[], T], *, up: int = 0) -> T:
        """What `make` gives, made once for all the files under a folder."""
        if (key := (name, self._folder(up))) not in self.findings.shared:
            self.findings.shared[key] = make()
        made: T = self.findings.shared[key]
        return made

    def _folder(self, up: int) -> Path | None:
        parents = self.path.absolute().parents if self.path else ()
        return parents[up] if up < len(parents) else None

    def _matching(self, folder: Path, pattern: str) -> Iterable[Path]:
        return folder.glob(pattern)

    def _neighbour(self, path: Path, folder: Path | None = None) -> "Source | None":
        folder = folder or self._folder(0)
        try:
            is_inside = folder and path.is_file() and path.resolve().is_relative_to(folder.resolve())
        except (OSError, ValueError):
            return None
        return Source(path.absolute(), self.options, self.findings) if is_inside else None

    @cached_property
    def _started(self) -> tuple[str, Iterator[str]]:
        texts = self._texts()
        return next(texts, ""), texts

    def _texts(self) -> Iterator[str]:
        blocks = self._blocks(MAX_FILE_BYTES)
        first = next(blocks, b"")
        # A block may end inside a character, which would rule UTF-8 out.
        whole = first.rstrip(_NOT_ASCII) or first if len(first) == _BLOCK_BYTES else first
        encoding = self.options.encoding or _encoding_of(whole)
        if not (self.options.encoding or encoding.lower().startswith("utf")):
            self.findings.warn(f"{self.name} is not UTF-8, so it was read as {encoding}; --encoding overrides that")
        return _decode(chain([first], blocks), self.name, encoding)

    @cached_property
    def _parsed(self) -> tuple[list[tuple[Any, str]], Iterator[tuple[Any, str]]]:
        values = read_values(chain([self.head], self._started[1]), self.name)
        return list(islice(values, _OPENING_VALUES)), values

    def _blocks(self, limit: int) -> Iterator[bytes]:
        self._refuse_larger(self.size(), limit)
        size = 0
        with reading_errors(self.name), self.open() as stream:
            while block := stream.read(_BLOCK_BYTES):
                self._refuse_larger(size := size + len(block), limit)
                yield block

    def _refuse_larger(self, size: int, limit: int) -> None:
        if size > limit:
            raise InputError(f"{self.name} is larger than the limit of {limit:,} bytes; split it")


class Stream(Source):
    """Bytes that have no path, such as an upload."""

    def __init__(self, file: IO[bytes], name: str, options: Options) -> None:
        super().__init__(None, options)
        self.name, self._file, self._size = name, file, file.seek(0, os.SEEK_END)

    def size(self) -> int:
        return self._size

    def open(self) -> AbstractContextManager[IO[bytes]]:
        self._file.seek(0)
        return nullcontext(self._file)


def decode_text(data: bytes, name: str, declared: str | None = None) -> str:
    """Text with "\\n" line ends and no byte-order mark. `declared` is what a web server says the encoding is."""
    return "".join(_decode([data], name, _encoding_of(data, declared)))


def _decode(blocks: Iterable[bytes], name: str, encoding: str) -> Iterator[str]:
    line = 1
    try:
        " ".encode(encoding)  # Only a text encoding can do this.
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        for number, (block, following) in enumerate(pairwise(chain(blocks, [b""]))):
            text = decoder.decode(block, final=not following)
            text = text if number else text.lstrip("\ufeff")
            yield text if following else text.removesuffix("\x1a")
            line += text.count("\n")
    except UnicodeError as error:
        line += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        raise InputError(
            f"{name}, line {line}: this is not valid {encoding}; if it is not a binary file, give the right --encoding"
        ) from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252, shift_jis or gbk") from None


def _encoding_of(data: bytes, declared: str | None = None) -> str:
    import chardet

    # The encodings left out are spelled in ASCII, so plain text could be taken for them.
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.ALL if declared else chardet.EncodingEra.MODERN_WEB,
        include_encodings=("ascii", "utf-8", "utf-8-sig", declared) if declared else None,
        exclude_encodings=("utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr"),
        max_bytes=len(data) + 1,
    )["encoding"]
    return "utf-8" if found in (None, "ascii") else found


def expanded(path: str | os.PathLike[str]) -> Path:
    """`Path.expanduser` raises on a name that only starts with a tilde, such as "~draft.md"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def digest(*parts: object, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:length]


@contextmanager
def located(origin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
    except (BadZipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is corrupt ({error!s:.120}); download it again") from None
