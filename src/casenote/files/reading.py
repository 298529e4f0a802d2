"""Find the files of an input, and hand each to its reader."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from casenote.errors import InputError
from casenote.files.fields import settle_times
from casenote.files.readers import READERS, Reader, tables
from casenote.files.readers.pages import Page, link_pages
from casenote.files.source import Options, Source, Upload
from casenote.records.rows import Row

_log = logging.getLogger("casenote")
_KIND_OF_FORMAT = {"jsonl": "json", "csv": "table", "tsv": "table", "xlsx": "workbook"}
_FORMAT_OF_SUFFIX = {
    ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv",
    ".md": "markdown", ".markdown": "markdown", ".txt": "text", ".text": "text", ".rst": "text", ".xlsx": "xlsx",
} | dict.fromkeys((".pdf", ".docx", ".pptx", ".html", ".htm", ".xml", ".zip"), "document")  # fmt: skip
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*(\{|"|\]\s*$|\[\s*[\[{"]))')


def read_rows(path: str | os.PathLike[str], **options: str | None) -> list[Row]:
    """Every row of a file, a folder or "-" (standard input). The first fault raises InputError."""
    if not os.fspath(path):
        raise InputError("the path is empty; name a file or a folder, or - for standard input")
    return _read(Source(None if path == "-" else Path(path).expanduser(), Options(**options)))


def read_upload(
    content: bytes, *, tabular: bool, keep_scopes: bool, date_order: str | None, text_column: str | None
) -> list[Row]:
    """JSON or a table that was sent. Its rows hold no token, and name no scope unless they keep them."""
    rows = _read(Upload(content, Options("csv" if tabular else "json", None, date_order, text_column)))
    rows = [row if keep_scopes else replace(row, scope=None) for row in rows if row.type != "token"]
    _refuse_clashing_ids(rows)
    return rows


def _read(root: Source) -> list[Row]:
    try:
        rows = [row for source in _sources(root) for row in _reader_of(source).read(source)]
    except OSError as error:
        raise InputError(f"cannot read {error.filename or root.name}: {error.strerror or error}") from None
    if not rows:
        raise InputError(f"{root.name} is empty: it holds nothing to import")
    pages = [row for row in rows if isinstance(row, Page)]
    # A page has one date, so the pages of a folder settle the order together.
    settle_times(pages, root.options.date_order)
    link_pages(pages)
    _refuse_clashing_ids(rows)
    return rows


def _sources(root: Source) -> Iterator[Source]:
    if root.path is None or not root.path.is_dir():
        yield root
        return
    skipped, wanted = [], root.options.format
    for path in _files(root.path):
        format = _FORMAT_OF_SUFFIX.get(path.suffix.lower())
        if format and path.is_file() and (wanted in (None, format) or (wanted, format) == ("text", "markdown")):
            yield Source(path, root.options)
        else:
            skipped.append(path.name)
    if skipped:
        _log.warning("%s: skipped %d file(s) of other kinds, such as %r", root.name, len(skipped), skipped[0])


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.name in ("node_modules", "__MACOSX"):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        else:
            yield path


def _reader_of(source: Source) -> Reader:
    # Spreadsheets save their tables as .txt too, so its content decides.
    named = source.options.format or (None if source.suffix == ".txt" else _FORMAT_OF_SUFFIX.get(source.suffix))
    kind = _KIND_OF_FORMAT.get(named, named) if named else _kind_of_text(source)
    return next(reader for reader in READERS if reader.kind == kind and reader.recognises(source))


def _kind_of_text(source: Source) -> str:
    if _JSON_START.match(source.head):
        return "json"
    if tables.recognises(source):
        return "table"
    return "text" if source.path else "markdown"


def _refuse_clashing_ids(rows: list[Row]) -> None:
    """The later note would silently replace the earlier."""
    seen: dict[tuple[str | None, str], Row] = {}
    for row in rows:
        if row.type == "note" and isinstance(note_id := row.fields.get("id"), str):
            first = seen.setdefault((row.scope, note_id), row)
            if first is not row and first.fields != row.fields:
                raise InputError(
                    f"{row.origin}: the id {note_id!r:.60} belongs to a different note at {first.origin}; "
                    "give each note its own id"
                )
