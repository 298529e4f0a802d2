"""The file in hand, wherever it lies: its bytes, its text, and how to name a place in it."""

import codecs
import hashlib
import io
import json
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from casenote.errors import InputError
from casenote.files.json_values import read_values

FORMATS = ("jsonl", "json", "csv", "tsv", "markdown", "text")
MAX_FILE_BYTES = 2_000_000_000

_log = logging.getLogger("casenote")
_BLOCK_BYTES = 4_000_000
_OPENING_VALUES = 20


@dataclass(frozen=True, slots=True)
class Options:
    """What the caller said about the input."""

    format: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    text_column: str | None = None

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise InputError(f"unknown format {self.format!r:.40}; choose from {', '.join(FORMATS)}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"the date order must be dmy or mdy, not {self.date_order!r:.40}")


class Source:
    """A file on disk, or standard input if `path` is None. Either its text or its values are read, once."""

    def __init__(self, path: Path | None, options: Options | None = None) -> None:
        self.path, self.options = path, options or Options()
        self.name = str(path) if path else "standard input"

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ""

    @property
    def position(self) -> str:
        """The same for one file however its path is spelled, and different for its namesakes."""
        return digest(str(self.path.resolve()) if self.path else "")

    def line(self, number: int) -> str:
        return f"{self.name}, line {number}"

    def data(self, limit: int) -> bytes:
        return b"".join(self._blocks(limit))

    @property
    def head(self) -> str:
        """The start of the text, to tell its format by."""
        return self._started[0]

    def text(self, limit: int = MAX_FILE_BYTES) -> str:
        self._refuse_larger(self._size(), limit)
        return "".join(chain([self.head], self._started[1]))

    @property
    def opening(self) -> list[Any]:
        """The first JSON values, to tell their format by."""
        return [value for value, _ in self._parsed[0]]

    def values(self) -> Iterator[tuple[Any, str]]:
        """Each JSON value with its origin. Only one at a time is in memory."""
        return chain(*self._parsed)

    @cached_property
    def _started(self) -> tuple[str, Iterator[str]]:
        blocks = _decode(self._blocks(MAX_FILE_BYTES), self.name, self.options.encoding)
        return next(blocks, ""), blocks

    @cached_property
    def _parsed(self) -> tuple[list[tuple[Any, str]], Iterator[tuple[Any, str]]]:
        values = read_values(chain([self.head], self._started[1]), self.name)
        return list(islice(values, _OPENING_VALUES)), values

    def _size(self) -> int:
        with _reading(self.name):
            return self.path.stat().st_size if self.path else 0

    def _open(self) -> IO[bytes] | nullcontext[IO[bytes]]:
        return self.path.open("rb") if self.path else nullcontext(sys.stdin.buffer)

    def _blocks(self, limit: int) -> Iterator[bytes]:
        self._refuse_larger(self._size(), limit)
        size = 0
        with _reading(self.name), self._open() as stream:
            while block := stream.read(_BLOCK_BYTES):
                self._refuse_larger(size := size + len(block), limit)
                yield block

    def _refuse_larger(self, size: int, limit: int) -> None:
        if size > limit:
            raise InputError(f"{self.name} is larger than the limit of {limit:,} bytes; split it")


class Upload(Source):
    """Bytes that were sent to a server."""

    def __init__(self, content: bytes, options: Options) -> None:
        super().__init__(None, options)
        self.name, self._content = "body", content

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self._content)


def decode_text(data: bytes, name: str, declared: str | None = None) -> str:
    """Text with "\\n" line ends and no byte-order mark. `declared` is what a web server says the encoding is."""
    return "".join(_decode([data], name, _encoding_of(data, name, declared)))


def _decode(blocks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    blocks = iter(blocks)
    first, line = next(blocks, b""), 1
    encoding = encoding or _encoding_of(first, name)
    try:
        " ".encode(encoding)  # Only a text encoding can do this.
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        for block, following in _with_next(chain([first], blocks)):
            text = decoder.decode(block, final=following is None)
            text = text.lstrip("\ufeff") if block is first else text
            yield text.removesuffix("\x1a") if following is None else text
            line += text.count("\n")
    except UnicodeError as error:
        line += error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        raise InputError(
            f"{name}, line {line}: this is not valid {encoding}; if it is not a binary file, give the right --encoding"
        ) from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252, shift_jis or gbk") from None


def _with_next(blocks: Iterator[bytes]) -> Iterator[tuple[bytes, bytes | None]]:
    block = next(blocks, None)
    while block is not None:
        following = next(blocks, None)
        yield block, following
        block = following


def _encoding_of(data: bytes, name: str, declared: str | None = None) -> str:
    import chardet

    # The encodings left out are spelled in ASCII, so plain text could be taken for them.
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.ALL if declared else chardet.EncodingEra.MODERN_WEB,
        include_encodings=("ascii", "utf-8", "utf-8-sig", declared) if declared else None,
        exclude_encodings=("utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr"),
        max_bytes=len(data) + 1,
    )["encoding"]
    if found in (None, "ascii"):
        return "utf-8"
    if not (declared or found.lower().startswith("utf")):
        _log.warning("%s is not UTF-8, so it was read as %s; --encoding overrides that", name, found)
    return found


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:12]


@contextmanager
def located(origin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
